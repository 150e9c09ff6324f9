"""Bringing the index up to the log of revisions.

Catching up, a lost volume, a restore and a new model are one and the same, and any number of threads and
processes may do it at once. A caller indexes only what it has written or is about to search, and only a
little of that with vectors. The rest is the background's, which no caller waits for.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile

from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.protocol import Change, Index, Point, Upsert
from lorebank_core.records.coverage import Coverage
from lorebank_core.records.cursor import Cursor, Cursors
from lorebank_core.records.points import changes_for, chunks_of, is_searchable, removal, version_of
from lorebank_core.search.points import PointBuilder
from lorebank_core.store.store import Store
from lorebank_core.system.cancellation import raise_if_cancelled, time_limit
from lorebank_core.values.records import Body, Record

_FEW = 64
"""As many records as a caller embeds, or looks for in the index."""
_KEYWORD_BATCH = 256
_KEYWORD_BATCH_CHARACTERS = 64_000
_MOST_COUNTED = 2000
_VECTOR_BATCH = 32
_VECTOR_BATCH_CHARACTERS = 32_000

_AHEAD_CHARACTERS = 2000
_WRITER_CHARACTERS = 200_000
"""As much as a writer embeds before it is answered."""
_WRITER_SECONDS = 8.0
_READER_SECONDS = 2.0
"""For how long each waits for an embedding endpoint."""
_READER_PAUSE_SECONDS = 10.0


class Replay:
    """Indexes the revisions that the index does not have yet: keywords first, and vectors after."""

    def __init__(self, store: Store, index: Index, builder: PointBuilder) -> None:
        self.cursors = Cursors(store, index)
        self._store = store
        self._records = store.records
        self._index = index
        self._builder = builder
        # These only keep two threads from doing one batch twice. No search takes them.
        self._keyword_batch = threading.Lock()
        self._vector_batch = threading.Lock()
        self._readers_embed_from = 0.0
        self._unacknowledged: set[int] = set()
        self.on_backlog: Callable[[], None] = lambda: None
        """Called when a caller leaves work for the background."""

    def embed_ahead(self, body: Body) -> None:
        """Lets the model work on a short record while it is being stored."""
        # It has not been checked yet.
        if len(body.text) <= _AHEAD_CHARACTERS and body.text.replace("\n", "").isprintable():
            for chunk in chunks_of(body, self._builder, with_vectors=True)[:1]:
                self._builder.embed_ahead(chunk)

    def index_written(self, written: Sequence[Record]) -> list[Point] | None:
        """Makes a caller's own changes searchable. Returns the new points; None if they lack vectors."""
        points = None
        if len(written) <= _FEW and _size(written) <= _WRITER_CHARACTERS:
            with suppress(ModelUnavailableError), time_limit(_WRITER_SECONDS), self._underway(written):
                points = self._index_own(written, with_vectors=True)
        if points is None:
            for batch in _batches(written, _KEYWORD_BATCH, _KEYWORD_BATCH_CHARACTERS):
                raise_if_cancelled()
                with self._keyword_batch:
                    self._index_own(batch, with_vectors=False)
            self.on_backlog()
        return points

    def has_all(self, bookkeeping: list[Point]) -> bool:
        """Whether the index had every record in full when these points were read."""
        head = self._store.log.head()
        return not head or (
            (cursor := self.cursors.among(bookkeeping)) is not None and cursor.vectors >= head
        )

    def catch_up(self, scopes: Sequence[str] | None = None) -> bool:
        """Indexes what these scopes lack, if that is little. Returns whether they now have all."""
        head = self._store.log.head()
        cursor = self.cursors.current_if_quick() if head else None
        if not head or (cursor and cursor.vectors >= head):
            return True
        self.on_backlog()
        if cursor is None or (lacking := self._lacking(cursor.vectors, scopes, with_vectors=True)) is None:
            return False
        records = next(_batches(self._each_record(lacking), _FEW, _KEYWORD_BATCH_CHARACTERS), [])
        is_all = len(records) == len(lacking)
        if (
            is_all
            and _size(records) <= _VECTOR_BATCH_CHARACTERS
            and time.monotonic() >= self._readers_embed_from
        ):
            try:
                with time_limit(_READER_SECONDS):
                    self._write(cursor, records, with_vectors=True)
                return True
            except ModelUnavailableError:
                self._readers_embed_from = time.monotonic() + _READER_PAUSE_SECONDS
        if _size(records) <= _KEYWORD_BATCH_CHARACTERS:
            self._write(cursor, records, with_vectors=False)
        return not lacking

    def step(self) -> bool:
        """Indexes one batch of the backlog. Returns whether there was any that could be done."""
        if not self._store.log.head():
            return False
        self.cursors.current()  # Starting from nothing may take long, so not under the lock.
        with self._keyword_batch:
            cursor = self.cursors.current()
            following = self._following(cursor.keywords, _KEYWORD_BATCH, _KEYWORD_BATCH_CHARACTERS)
            # A writer that is still at work moves the cursor itself, unless we get in its way.
            if records := list(takewhile(lambda each: each.id not in self._unacknowledged, following)):
                self._write(cursor, records, with_vectors=False, move_to=(records[-1].seq, cursor.vectors))
                return True
        return cursor.vectors < cursor.keywords and self._advance_vectors()

    def pending(self, scopes: Sequence[str], *, with_vectors: bool = True) -> int:
        """How many records of these scopes cannot be found yet; `with_vectors`, or by keyword only."""
        cursor = self.cursors.stored() if self._store.log.head() else None
        if cursor is None:
            return self._records.count_searchable_following(0, scopes)
        position = cursor.vectors if with_vectors else cursor.keywords
        lacking = self._lacking(position, scopes, with_vectors=with_vectors)
        return self._records.count_searchable_following(position, scopes) if lacking is None else len(lacking)

    @contextmanager
    def _underway(self, written: Sequence[Record]) -> Iterator[None]:
        """Spares searches the new records whose writers are still waiting for their answer."""
        new = {record.id for record in written if record.revision == 1}
        self._unacknowledged.update(new)
        try:
            yield
        finally:
            self._unacknowledged.difference_update(new)

    def _index_own(self, written: Sequence[Record], *, with_vectors: bool) -> list[Point]:
        cursor, ids = self.cursors.current_if_quick(), {record.id for record in written}
        if cursor is None:
            raise IndexUnavailableError("The index is being rebuilt.")
        move_to = None
        with self._store.read():
            # They are read again, for a restore may have come since they were written.
            records = self._records.with_ids(ids)
            following = self._records.positions_following(cursor.keywords, len(records))
        if records and following == [record.seq for record in records]:
            last = following[-1]
            move_to = (last, last if with_vectors and cursor.vectors == cursor.keywords else cursor.vectors)
        is_new = with_vectors and all(record.revision == 1 for record in records)
        points = self._write(cursor, records, with_vectors=with_vectors, move_to=move_to, are_new=is_new)
        if move_to is None:
            self.on_backlog()
        return points

    def _advance_vectors(self) -> bool:
        with self._vector_batch:
            cursor = self.cursors.current()
            following = self._following(cursor.vectors, _VECTOR_BATCH, _VECTOR_BATCH_CHARACTERS)
            records = [record for record in following if record.seq <= cursor.keywords]
            try:
                move_to = (cursor.keywords, records[-1].seq if records else cursor.keywords)
                self._write(cursor, records, with_vectors=True, move_to=move_to)
            except ModelUnavailableError:
                return False
        return True

    def _write(
        self,
        cursor: Cursor,
        records: Sequence[Record],
        *,
        with_vectors: bool,
        move_to: tuple[int, int] | None = None,
        are_new: bool = False,
    ) -> list[Point]:
        """Indexes those of the records that need it, which were read after the cursor was."""
        held = Coverage(self._index, [] if are_new else [record.id for record in records])
        outdated = {
            each.id for each in records if held.has_earlier(each.id, each.seq, with_vectors=with_vectors)
        }
        needed = [
            each
            for each in records
            if each.id in outdated
            or (is_searchable(each) and not held.has(each.id, each.seq, with_vectors=with_vectors))
        ]
        changes: list[Change] = []
        if needed:
            indexed = {each.id for each in needed if held.has_any(each.id)}
            changes = changes_for(needed, self._builder, with_vectors=with_vectors, indexed=indexed)
        points = [point for change in changes if isinstance(change, Upsert) for point in change.points]
        if move_to:
            changes.append(self.cursors.move(cursor, *move_to))
        if changes:
            self._index.apply(changes)
            self._undo_if_overtaken(cursor, needed)
        return points

    def _undo_if_overtaken(self, cursor: Cursor, written: Sequence[Record]) -> None:
        """Embedding takes time, in which a record may have changed, or the whole log."""
        with self._store.read():
            was_restored = not self.cursors.is_of_this_history(cursor)
            latest = self._records.positions_of([record.id for record in written])
        if was_restored:
            self.cursors.discard()
            self.on_backlog()
        elif overtaken := [record for record in written if latest.get(record.id) != record.seq]:
            self._index.apply(
                [removal(each.id, version_of(each.seq, with_vectors=True)) for each in overtaken]
            )

    def _lacking(
        self, position: int, scopes: Sequence[str] | None, *, with_vectors: bool
    ) -> list[int] | None:
        """The ids of the records beyond a position that their writers have not indexed. None for many."""
        following = self._records.searchable_following(position, _FEW + 1, scopes)
        if len(following) > _FEW:
            return None
        following = {id_: seq for id_, seq in following.items() if id_ not in self._unacknowledged}
        held = Coverage(self._index, following)
        return [id_ for id_, seq in following.items() if not held.has(id_, seq, with_vectors=with_vectors)]

    def _each_record(self, ids: Iterable[int]) -> Iterator[Record]:
        return (record for id_ in ids for record in self._records.with_ids([id_]))

    def _following(self, position: int, most: int, characters: int) -> list[Record]:
        with self._store.read():
            return next(_batches(self._records.following(position), most, characters), [])


def _size(records: Iterable[Record]) -> int:
    return sum(len(record.body.text) for record in records if is_searchable(record))


def _batches(records: Iterable[Record], most: int, characters: int) -> Iterator[list[Record]]:
    """Runs of records within both limits. One that is too long for a run has its own."""
    batch: list[Record] = []
    size = 0
    for record in records:
        if batch and (len(batch) == most or size + _size([record]) > characters):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += _size([record])
    if batch:
        yield batch
