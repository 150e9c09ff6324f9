"""How far the index has come in the log of revisions. It is kept in the index, and so is lost with it."""

import threading
from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.index.protocol import Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.records.points import EVERY_RECORD
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.store import Store

_QUICKLY_DROPPED = 1000

_SCOPE = "record-log"
BOOKKEEPING = Filter(any_of={"scope": [_SCOPE]})
_ORIGIN = point_id(_SCOPE)


class Cursor(Struct, frozen=True):
    """The positions up to which every record is indexed: with keywords, and with vectors."""

    origin: str
    """Made when the replay starts from nothing. A cursor counts only beside its own origin."""
    keywords: int = 0
    vectors: int = 0
    uid: str = ""
    """Of the revision at `keywords`. Another database has another there, or none."""
    restore_id: str = ""
    """The store's, when the origin was made."""


class Cursors:
    """Reads and moves the index's cursor. Anybody may: the worst that a race does is move it back."""

    def __init__(self, store: Store, index: Index) -> None:
        self._store = store
        self._index = index
        self._starting_over = threading.Lock()
        self.on_loss: Callable[[], None] = lambda: None
        """Called when the index turns out to be new, or of another history."""

    def stored(self) -> Cursor | None:
        """None if the index has no records, or those of another history."""
        return self.among(self._index.scan(BOOKKEEPING))

    def among(self, bookkeeping: list[Point]) -> Cursor | None:
        """As `stored`, from points that have been read already."""
        payloads = {point.id: point.payload for point in bookkeeping}
        if _ORIGIN not in payloads:
            return None
        origin = payloads[_ORIGIN]
        cursor = msgspec.convert(payloads.get(point_id(_SCOPE, origin["origin"]), origin), Cursor)
        with self._store.read():
            is_in_log = cursor.uid == self._store.log.uid_at(cursor.keywords) and (
                cursor.uid or not cursor.keywords
            )
            return cursor if is_in_log and self.is_of_this_history(cursor) else None

    def current(self) -> Cursor:
        """The stored cursor. If there is none, the index drops its records and starts from nothing."""
        if cursor := self.stored():
            return cursor
        with self._starting_over:
            if cursor := self.stored():
                return cursor
            cursor = Cursor(new_uid(), restore_id=self._store.meta.restore_id())
            origin = Point(_ORIGIN, {**msgspec.to_builtins(cursor), "scope": _SCOPE})
            self._index.apply([Delete(BOOKKEEPING), Delete(EVERY_RECORD), Upsert([origin])])
        self.on_loss()
        return cursor

    def current_if_quick(self) -> Cursor | None:
        """For callers who wait: None where starting from nothing would mean dropping many points."""
        if cursor := self.stored():
            return cursor
        return self.current() if self._index.count(EVERY_RECORD) <= _QUICKLY_DROPPED else None

    def move(self, cursor: Cursor, keywords: int, vectors: int) -> Upsert:
        """The change that moves a cursor. It belongs after the changes that it stands for."""
        moved = replace(cursor, keywords=keywords, vectors=vectors, uid=self._store.log.uid_at(keywords))
        return Upsert(
            [Point(point_id(_SCOPE, cursor.origin), {**msgspec.to_builtins(moved), "scope": _SCOPE})]
        )

    def is_of_this_history(self, cursor: Cursor) -> bool:
        return cursor.restore_id == self._store.meta.restore_id()

    def discard(self) -> None:
        """Has the replay start from nothing."""
        self._index.apply([Delete(BOOKKEEPING)])
