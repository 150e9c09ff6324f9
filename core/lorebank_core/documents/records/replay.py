"""Bringing the index up to the log of revisions.

The index keeps its own cursor, so catching up, a lost volume, a restore and a new model are one and the same.
Any number of processes may do this at once: the worst that a race does is move the cursor back.
"""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.documents.records.points import EVERY_RECORD, changes_for
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.protocol import Change, Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.records.log import RecordLog, new_uid
from lorebank_core.records.queries import IN_LIST
from lorebank_core.values.records import Record

_FEW = 64
"""As many records as a caller waits for, beyond its own."""
_KEYWORD_BATCH = 500
_VECTOR_BATCH = 32
_TURN_SECONDS = 20.0
_OUTAGE_SECONDS = 0.5

_SCOPE = "record-log"
_BOOKKEEPING = Filter(any_of={"scope": [_SCOPE]})
_ORIGIN = point_id(_SCOPE)


class _Cursor(Struct):
    origin: str
    """Made when the replay starts from nothing. A cursor counts only beside its own origin."""
    keywords: int = 0
    vectors: int = 0
    uid: str = ""
    """Of the revision at `keywords`. A restored database has another there, or none."""


class Replay:
    def __init__(self, log: RecordLog, index: Index, embedder: Embedder, language: str = ENGLISH) -> None:
        self._language = language
        self._log = log
        self._index = index
        self._embedder = embedder
        self._lock = threading.Lock()
        self._outage: tuple[float, str] = (0.0, "")
        self.on_backlog: Callable[[], None] = lambda: None
        self.on_loss: Callable[[], None] = lambda: None

    def step(self) -> bool:
        """One batch of the backlog. Returns whether there was any that could be done."""
        if not self._log.head():
            return False
        with self._turn():
            cursor = self._cursor()
            return self._advance_keywords(cursor, _FEW) or self._advance_vectors(cursor, _VECTOR_BATCH)

    def catch_up(self, own: Sequence[Record] = ()) -> bool:
        """Makes the caller's own changes searchable, and a short backlog too. Returns whether all is in."""
        head = self._log.head()
        if not head or (not own and (seen := self._stored()) and seen.vectors >= head):
            return True
        with self._turn():
            cursor, patience = self._cursor(), _FEW + len(own)
            if self._count(cursor.keywords, patience + 1) <= patience:
                self._advance_keywords(cursor, patience)
                if self._count(cursor.vectors, _FEW + 1) <= _FEW:
                    self._advance_vectors(cursor, _FEW)
            elif own:
                self._index.apply(self._with_vectors(own) or self._keywords_only(own))
        if cursor.vectors < head:
            self.on_backlog()
        return cursor.vectors >= head

    def pending(self, scopes: Sequence[str]) -> int:
        """How many records of these scopes cannot be found yet, or by keyword only."""
        cursor = self._stored() if self._log.head() else None
        with self._log.database.read() as connection:
            row = connection.execute(
                "SELECT count(*) FROM records INDEXED BY records_in_log_order"
                f" WHERE seq > ? AND state = 'active' AND kind != 'handoff' AND scope {IN_LIST}",
                (cursor.vectors if cursor else 0, json.dumps(list(scopes))),
            ).fetchone()
        return int(row[0])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=_TURN_SECONDS):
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

    def _stored(self) -> _Cursor | None:
        """None if the index has no records, or those of another history."""
        payloads = {point.id: point.payload for point in self._index.scan(_BOOKKEEPING)}
        if _ORIGIN not in payloads:
            return None
        origin = payloads[_ORIGIN]
        cursor = msgspec.convert(payloads.get(point_id(_SCOPE, origin["origin"]), origin), _Cursor)
        return cursor if cursor.uid == self._log.uid_at(cursor.keywords) else None

    def _cursor(self) -> _Cursor:
        if cursor := self._stored():
            return cursor
        cursor = _Cursor(new_uid())
        origin = Point(_ORIGIN, {"scope": _SCOPE, "origin": cursor.origin})
        self._index.apply([Delete(_BOOKKEEPING), Delete(EVERY_RECORD), Upsert([origin])])
        self.on_loss()
        return cursor

    def _advance_keywords(self, cursor: _Cursor, few: int) -> bool:
        """A few records get their vectors at once; many become searchable first, and get them later."""
        records = self._after(cursor.keywords, max(few + 1, _KEYWORD_BATCH))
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
        records = self._after(cursor.vectors, batch)
        if (changes := self._with_vectors(records, may_be_indexed=True)) is None:
            return False
        cursor.vectors = min(records[-1].seq, cursor.keywords) if records else cursor.keywords
        self._write(changes, cursor)
        return True

    def _write(self, changes: list[Change], cursor: _Cursor) -> None:
        cursor.uid = self._log.uid_at(cursor.keywords)
        mark = Point(point_id(_SCOPE, cursor.origin), {**msgspec.to_builtins(cursor), "scope": _SCOPE})
        self._index.apply([*changes, Upsert([mark])])

    def _after(self, seq: int, limit: int) -> list[Record]:
        return self._log.where("seq > ? ORDER BY seq LIMIT ?", [seq, limit], "seq")

    def _count(self, seq: int, at_most: int) -> int:
        with self._log.database.read() as connection:
            query = "SELECT count(*) FROM (SELECT 1 FROM records WHERE seq > ? LIMIT ?)"
            return int(connection.execute(query, (seq, at_most)).fetchone()[0])

    def _with_vectors(
        self, records: Sequence[Record], *, may_be_indexed: bool = False
    ) -> list[Change] | None:
        """None without the model."""
        try:
            return changes_for(
                records, self._index, self._embedder, self._language, may_be_indexed=may_be_indexed
            )
        except ModelUnavailableError:
            return None

    def _keywords_only(self, records: Sequence[Record]) -> list[Change]:
        return changes_for(records, self._index, None, self._language)
