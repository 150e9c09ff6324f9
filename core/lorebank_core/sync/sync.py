"""Bringing the index up to a log.

Catching up, a lost volume, a restore and a new model are one and the same, and any number of threads and
processes may do it at once. A caller indexes only what it has written or is about to search, and only a
little of that with vectors. The rest is the background's, which no caller waits for.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.protocol import Change, Delete, Filter, Index, Point, Upsert
from lorebank_core.search.points import PointBuilder, PointDraft
from lorebank_core.store.store import Store
from lorebank_core.sync.audit import Audit
from lorebank_core.sync.cursor import Cursor, Cursors
from lorebank_core.sync.log import (
    LOG_FIELD,
    REFUSED_LABEL,
    Coverage,
    Entry,
    Log,
    chunker,
    drafts_of,
    read_entries,
    seq_of,
)
from lorebank_core.system.cancellation import raise_if_cancelled, time_limit
from lorebank_core.system.giving_way import lower_thread_priority
from lorebank_core.system.periodic import PeriodicTask


class _Limit(NamedTuple):
    entries: int
    characters: int

    def holds(self, entries: Sequence[Entry]) -> bool:
        return len(entries) <= self.entries and sum(each.size for each in entries) <= self.characters

    def batches(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        """Runs of entries within the limit. One that is too long for a run has its own."""
        batch: list[Entry] = []
        size = 0
        for entry in entries:
            if batch and (len(batch) == self.entries or size + entry.size > self.characters):
                yield batch
                batch, size = [], 0
            batch.append(entry)
            size += entry.size
        if batch:
            yield batch


_KEYWORD_BATCH = _Limit(256, 64_000)
_VECTOR_BATCH = _Limit(64, 32_000)
"""The limit for a batch with vectors. A search also embeds at most this much."""
_WRITER_BATCH = _Limit(64, 200_000)
"""The most that a writer embeds before it is answered."""

# For how long a writer and a search wait for an embedding endpoint.
_WRITER_SECONDS = 8.0
_READER_SECONDS = 2.0
_READER_PAUSE_SECONDS = 10.0
_IDLE_SECONDS = 5.0
_BETWEEN_BATCHES_SECONDS = 0.002

_THREAD_COUNT = min(os.cpu_count() or 1, 4)
_THREADS = ThreadPoolExecutor(_THREAD_COUNT, "vectors", lower_thread_priority)


class Sync:
    """Indexes the entries that the index does not have yet: keywords first, and vectors after."""

    def __init__(
        self, store: Store, log: Log, index: Index, builder: PointBuilder, on_loss: Callable[[], None]
    ) -> None:
        self.log = log
        self.task = PeriodicTask(f"{log.name}s", self._in_background)
        self._cursors = Cursors(store, log, index, on_loss)
        self.audit = Audit(log, index, builder, self._cursors, self.task.wake)
        self._store = store
        self._index = index
        self._builder = builder
        self._stepping = threading.Lock()
        """This lock only keeps two threads from doing one batch twice. No search or write takes it."""
        self._readers_embed_from = 0.0
        self._unacknowledged: set[int] = set()
        """The positions of the entries whose writers are still indexing them."""

    def embed_ahead(self, text: str) -> None:
        """Lets the model work on a short text while that is being stored."""
        for chunk in chunker(self._builder, with_vectors=True)(text)[:1]:
            self._builder.embed_ahead(chunk)

    def index_written(self, positions: Sequence[int]) -> list[Point] | None:
        """Makes a caller's own changes searchable. Returns the new points; None if they lack vectors."""
        self._unacknowledged.update(positions)
        try:
            # The entries are read after the cursor, for a restore may have come since they were written.
            cursor, entries = self._cursor_for_writer(), self.log.entries(sorted(positions))
            if _WRITER_BATCH.holds(entries):
                with suppress(ModelUnavailableError), time_limit(_WRITER_SECONDS):
                    return self._index_own(cursor, entries, with_vectors=True)
            for batch in _KEYWORD_BATCH.batches(entries):
                raise_if_cancelled()
                cursor, entries = self._cursor_for_writer(), self.log.entries([each.seq for each in batch])
                self._index_own(cursor, entries, with_vectors=False)
        finally:
            self._unacknowledged.difference_update(positions)
        self.task.wake()
        return None

    def had_all(self, cursors: list[Point], scopes: Sequence[str]) -> bool:
        """Whether the index had all of these scopes in full when the cursors were read."""
        if not (head := self.log.head()):
            return True
        position = cursor.vectors if (cursor := self._cursors.among(cursors)) else 0
        if position < head:
            self.task.wake()
        return position >= head or not self.log.searchable(position, 1, scopes)

    def catch_up(self, scopes: Sequence[str] | None = None) -> None:
        """Indexes what these scopes lack, if that is little."""
        head = self.log.head()
        cursor = self._cursors.current_if_quick() if head else None
        if not head or (cursor and cursor.vectors >= head):
            return
        self.task.wake()
        if cursor is None or not (lacking := self._lacking(cursor.vectors, scopes, with_vectors=True)):
            return
        if _VECTOR_BATCH.holds(lacking) and time.monotonic() >= self._readers_embed_from:
            try:
                with time_limit(_READER_SECONDS):
                    self._write(cursor, lacking, with_vectors=True)
                return
            except ModelUnavailableError:
                self._readers_embed_from = time.monotonic() + _READER_PAUSE_SECONDS
        if _KEYWORD_BATCH.holds(batch := next(_KEYWORD_BATCH.batches(lacking))):
            self._write(cursor, batch, with_vectors=False)

    def pending(self, scopes: Sequence[str] | None, *, with_vectors: bool = True) -> int:
        """Counts these scopes' unindexed documents; `with_vectors`, also those with only keywords."""
        if not (cursor := self._cursors.stored() if self.log.head() else None):
            return self.log.count(0, scopes)
        position = cursor.vectors if with_vectors else cursor.keywords
        lacking = self._lacking(position, scopes, with_vectors=with_vectors)
        return (
            self.log.count(position, scopes) if lacking is None else len({each.document for each in lacking})
        )

    def step(self) -> bool:
        """Indexes one batch of the backlog. Returns whether there was any that could be done."""
        if not self.log.head():
            return False
        with self._stepping:
            cursor = self._cursors.current()
            following = self._batch_after(cursor.keywords, _KEYWORD_BATCH)
            # A writer that is still at work moves the cursor itself, unless we get in its way.
            if entries := list(takewhile(lambda each: each.seq not in self._unacknowledged, following)):
                last = entries[-1].seq
                # Keywords alone would replace points whose vectors a slightly changed text can use again.
                is_little = cursor.vectors == cursor.keywords and _VECTOR_BATCH.holds(entries)
                if not (is_little and self._builder.has_model and self._embed(cursor, entries, (last, last))):
                    self._write(cursor, entries, with_vectors=False, move_to=(last, cursor.vectors))
                return True
            if cursor.vectors >= cursor.keywords:
                return False
            following = self._batch_after(cursor.vectors, _VECTOR_BATCH)
            entries = [each for each in following if each.seq <= cursor.keywords]
            return self._embed(
                cursor, entries, (cursor.keywords, entries[-1].seq if entries else cursor.keywords)
            )

    def replaced_among(self, points: list[Point]) -> set[str]:
        """The ids of the points that were made from entries which are no longer current."""
        own = [each for each in points if each.payload.get(LOG_FIELD) == self.log.name]
        current = self.log.current({seq_of(each.payload) for each in own}) if own else set()
        return {each.id for each in own if seq_of(each.payload) not in current}

    def _in_background(self) -> float:
        return _BETWEEN_BATCHES_SECONDS if self.step() or self.audit.step() else _IDLE_SECONDS

    def _cursor_for_writer(self) -> Cursor:
        if cursor := self._cursors.current_if_quick():
            return cursor
        raise IndexUnavailableError("The index is being rebuilt.")

    def _index_own(self, cursor: Cursor, entries: list[Entry], *, with_vectors: bool) -> list[Point]:
        move_to = None
        if entries and self.log.following(cursor.keywords, len(entries)) == [each.seq for each in entries]:
            last = entries[-1].seq
            move_to = (last, last if with_vectors and cursor.vectors == cursor.keywords else cursor.vectors)
        are_new = with_vectors and all(each.is_first for each in entries)
        points = self._write(cursor, entries, with_vectors=with_vectors, move_to=move_to, are_new=are_new)
        if move_to is None:
            self.task.wake()
        return points

    def _embed(self, cursor: Cursor, entries: list[Entry], move_to: tuple[int, int]) -> bool:
        """Indexes a batch in full, on several threads. Returns whether the model could be had."""
        try:
            self._write(cursor, entries, with_vectors=True, move_to=move_to, on_threads=True)
        except ModelUnavailableError:
            return False
        return True

    def _write(
        self,
        cursor: Cursor,
        entries: Sequence[Entry],
        *,
        with_vectors: bool,
        move_to: tuple[int, int] | None = None,
        are_new: bool = False,
        on_threads: bool = False,
    ) -> list[Point]:
        """Indexes the entries that need it. They must have been read after the cursor was."""
        held = Coverage.of(self._index, [] if are_new else entries)
        drafts = [
            draft
            for entry in entries
            if not held.has(entry.seq, with_vectors=with_vectors)
            for draft in drafts_of(self.log, entry, self._builder, with_vectors=with_vectors)
        ]

        def points_for(drafts: list[PointDraft]) -> list[Point]:
            return self._builder.points(drafts, with_vectors=with_vectors, reuse=not are_new)

        shares = [drafts[at::_THREAD_COUNT] for at in range(min(_THREAD_COUNT, len(drafts)))]
        made = _THREADS.map(points_for, shares) if on_threads else [points_for(drafts)]
        points = [point for share in made for point in share]
        for point in points:
            if with_vectors and not point.dense:
                point.payload["labels"] = [*point.payload.get("labels", ()), REFUSED_LABEL]
        changes: list[Change] = [Upsert(points)] if points else []
        if replaced := held.replaced_by(entries, with_vectors=with_vectors):
            changes.append(Delete(Filter(ids=replaced)))
        if move_to:
            changes.append(self._cursors.move(cursor, *move_to))
        if changes:
            self._index.apply(changes)
            self._undo_if_overtaken(cursor, points)
        return points

    def _undo_if_overtaken(self, cursor: Cursor, written: list[Point]) -> None:
        """Undoes a write if an entry, or the whole log, was replaced while it was being embedded."""
        with self._store.read():
            was_restored = not self._cursors.is_of_this_history(cursor)
            overtaken = self.replaced_among(written)
        if was_restored:
            self._cursors.discard()
            self.task.wake()
        elif overtaken:
            self._index.apply([Delete(Filter(ids=list(overtaken)))])

    def _lacking(
        self, position: int, scopes: Sequence[str] | None, *, with_vectors: bool
    ) -> list[Entry] | None:
        """The entries beyond a position that nobody has indexed ahead of the cursor. None for many."""
        positions = self.log.searchable(position, _VECTOR_BATCH.entries + 1, scopes)
        if len(positions) > _VECTOR_BATCH.entries:
            return None
        # Nobody can miss a new document whose writer is still waiting for its answer.
        entries = [
            each
            for each in self.log.entries(positions)
            if not (each.is_first and each.seq in self._unacknowledged)
        ]
        held = Coverage.of(self._index, entries)
        return [each for each in entries if each.size and not held.has(each.seq, with_vectors=with_vectors)]

    def _batch_after(self, position: int, limit: _Limit) -> list[Entry]:
        with self._store.read():
            return next(
                limit.batches(read_entries(self.log, self.log.following(position, limit.entries))), []
            )
