"""Bringing the index up to the log of revisions.

The index keeps its own cursor, so catching up, a lost volume, a restore and a new model are one and the same.
Any number of processes may do this at once: the worst that a race does is move the cursor back.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from lorebank_core.documents.points import PointBuilder
from lorebank_core.documents.records.points import EVERY_RECORD, changes_for
from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.protocol import Change, Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.store import Store
from lorebank_core.values.records import Record

_FEW = 64
"""As many records as a caller waits for, beyond its own."""
_KEYWORD_BATCH = 500
_VECTOR_BATCH = 32
_LOCK_SECONDS = 20.0
_OUTAGE_SECONDS = 0.5

_SCOPE = "record-log"
_BOOKKEEPING = Filter(any_of={"scope": [_SCOPE]})
_ORIGIN = point_id(_SCOPE)


class _Cursor(Struct):
    """How far the index has come in the log: with keywords, and with vectors."""

    origin: str
    """Made when the replay starts from nothing. A cursor counts only beside its own origin."""
    keywords: int = 0
    vectors: int = 0
    uid: str = ""
    """Of the revision at `keywords`. A restored database has another there, or none."""


class Replay:
    """Indexes the revisions that the index does not have yet: keywords first, and vectors after."""

    def __init__(self, store: Store, index: Index, builder: PointBuilder) -> None:
        self._log = store.log
        self._records = store.records
        self._index = index
        self._builder = builder
        self._lock = threading.Lock()
        self._outage: tuple[float, str] = (0.0, "")
        self.on_backlog: Callable[[], None] = lambda: None
        """Called when a caller leaves work for the background."""
        self.on_loss: Callable[[], None] = lambda: None
        """Called when the index turns out to be new, or of another history."""

    def step(self) -> bool:
        """Indexes one batch of the backlog. Returns whether there was any that could be done."""
        if not self._log.head():
            return False
        with self._locked():
            cursor = self._cursor()
            return self._advance_keywords(cursor, _FEW) or self._advance_vectors(cursor, _VECTOR_BATCH)

    def catch_up(self, own: Sequence[Record] = ()) -> bool:
        """Makes the caller's own changes searchable, and a short backlog too. Returns whether all is in."""
        head = self._log.head()
        if not head or (not own and (seen := self._stored_cursor()) and seen.vectors >= head):
            return True
        with self._locked():
            cursor, most = self._cursor(), _FEW + len(own)
            if self._records.count_following(cursor.keywords, most + 1) <= most:
                self._advance_keywords(cursor, most)
                if self._records.count_following(cursor.vectors, _FEW + 1) <= _FEW:
                    self._advance_vectors(cursor, _FEW)
            elif own:
                self._index.apply(self._with_vectors(own) or self._keywords_only(own))
        if cursor.vectors < head:
            self.on_backlog()
        return cursor.vectors >= head

    def pending(self, scopes: Sequence[str]) -> int:
        """How many records of these scopes cannot be found yet, or by keyword only."""
        cursor = self._stored_cursor() if self._log.head() else None
        return self._records.count_searchable_following(cursor.vectors if cursor else 0, scopes)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=_LOCK_SECONDS):
            raise IndexUnavailableError("The index is busy with other records. Try again in a moment.")
        try:
            # Those who queued behind a time-out need not each sit through their own.
            if time.monotonic() < self._outage[0]:
                raise IndexUnavailableError(self._outage[1])
            try:
                yield
            except IndexUnavailableError as error:
                self._outage = (time.monotonic() + _OUTAGE_SECONDS, str(error))
                raise
        finally:
            self._lock.release()

    def _stored_cursor(self) -> _Cursor | None:
        """The index's cursor; None if the index has no records, or those of another history."""
        payloads = {point.id: point.payload for point in self._index.scan(_BOOKKEEPING)}
        if _ORIGIN not in payloads:
            return None
        origin = payloads[_ORIGIN]
        cursor = msgspec.convert(payloads.get(point_id(_SCOPE, origin["origin"]), origin), _Cursor)
        return cursor if cursor.uid == self._log.uid_at(cursor.keywords) else None

    def _cursor(self) -> _Cursor:
        if cursor := self._stored_cursor():
            return cursor
        cursor = _Cursor(new_uid())
        origin = Point(_ORIGIN, {"scope": _SCOPE, "origin": cursor.origin})
        self._index.apply([Delete(_BOOKKEEPING), Delete(EVERY_RECORD), Upsert([origin])])
        self.on_loss()
        return cursor

    def _advance_keywords(self, cursor: _Cursor, few: int) -> bool:
        """A few records get their vectors at once; many become searchable first, and get them later."""
        records = self._records.following(cursor.keywords, max(few + 1, _KEYWORD_BATCH))
        if not records:
            return False
        changes = self._with_vectors(records) if len(records) <= few else None
        if changes is not None and cursor.vectors == cursor.keywords:
            cursor.vectors = records[-1].seq
        cursor.keywords = records[-1].seq
        self._write(changes or self._keywords_only(records), cursor)
        return True

    def _advance_vectors(self, cursor: _Cursor, batch: int) -> bool:
        if cursor.vectors >= cursor.keywords:
            return False
        records = self._records.following(cursor.vectors, batch)
        if (changes := self._with_vectors(records, may_be_indexed=True)) is None:
            return False
        cursor.vectors = min(records[-1].seq, cursor.keywords) if records else cursor.keywords
        self._write(changes, cursor)
        return True

    def _write(self, changes: list[Change], cursor: _Cursor) -> None:
        cursor.uid = self._log.uid_at(cursor.keywords)
        point = Point(point_id(_SCOPE, cursor.origin), {**msgspec.to_builtins(cursor), "scope": _SCOPE})
        self._index.apply([*changes, Upsert([point])])

    def _with_vectors(
        self, records: Sequence[Record], *, may_be_indexed: bool = False
    ) -> list[Change] | None:
        """The changes for these records; None if they need the model and it cannot be had."""
        try:
            return changes_for(records, self._builder, with_vectors=True, may_be_indexed=may_be_indexed)
        except ModelUnavailableError:
            return None

    def _keywords_only(self, records: Sequence[Record]) -> list[Change]:
        return changes_for(records, self._builder, with_vectors=False)
