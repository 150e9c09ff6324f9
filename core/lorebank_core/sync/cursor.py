"""How far the index has come in a log. That is kept in the index, and so is lost with it."""

import threading
from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.index.protocol import Delete, Index, Point, Upsert, point_id
from lorebank_core.search.points import CURSOR_SCOPE, DOCUMENT_FIELD, of_documents
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.store import Store
from lorebank_core.sync.log import Log, points_of

_QUICKLY_DROPPED = 1000


class Cursor(Struct, frozen=True):
    """The positions up to which every entry is indexed: with keywords, and with vectors."""

    origin: str
    """An id made when indexing starts from nothing. A cursor counts only beside its own origin."""
    restore_id: str
    """The store's restore id when the origin was made."""
    keywords: int = 0
    vectors: int = 0
    landmark: int = 0
    stamp: str | None = None
    """The stamp of the entry at `landmark`, by which another database under the same name is noticed."""


class Cursors:
    """Reads and moves one log's cursor. Anybody may: the worst that a race does is move it back."""

    def __init__(self, store: Store, log: Log, index: Index, on_loss: Callable[[], None]) -> None:
        """`on_loss` is called when the index turns out to be new, or of another history."""
        self._store = store
        self._log = log
        self._index = index
        self._on_loss = on_loss
        self._origin_id = point_id("cursor", log.name)
        self._own = of_documents([self._origin_id])
        self._starting_over = threading.Lock()

    def stored(self) -> Cursor | None:
        """Returns the cursor. None if the index has no entries of the log, or has another history's."""
        return self.among(self._index.scan(self._own))

    def among(self, points: list[Point]) -> Cursor | None:
        """Returns the cursor among points that were read already. None if missing or of another history."""
        payloads = {point.id: point.payload for point in points}
        if not (origin := payloads.get(self._origin_id)):
            return None
        cursor = msgspec.convert(payloads.get(point_id("cursor", origin["origin"]), origin), Cursor)
        with self._store.read():
            is_in_log = not cursor.landmark or self._log.stamp_at(cursor.landmark) in (None, cursor.stamp)
            return cursor if is_in_log and self.is_of_this_history(cursor) else None

    def current(self) -> Cursor:
        """The stored cursor. If there is none, the index drops the log's points and starts from nothing."""
        if cursor := self.stored():
            return cursor
        with self._starting_over:
            if cursor := self.stored():
                return cursor
            cursor = Cursor(new_uid(), self._store.meta.restore_id())
            self._index.apply([*self.removal(), self._upsert(self._origin_id, cursor)])
        self._on_loss()
        return cursor

    def current_if_quick(self) -> Cursor | None:
        """Like `current`, for callers who wait: returns None if starting over would drop many points."""
        if cursor := self.stored():
            return cursor
        return self.current() if self._index.count(points_of(self._log)) <= _QUICKLY_DROPPED else None

    def move(self, cursor: Cursor, keywords: int, vectors: int) -> Upsert:
        """The change that moves a cursor. It belongs after the changes that it stands for."""
        if keywords > cursor.landmark:
            cursor = replace(cursor, landmark=keywords, stamp=self._log.stamp_at(keywords))
        return self._upsert(
            point_id("cursor", cursor.origin), replace(cursor, keywords=keywords, vectors=vectors)
        )

    def is_of_this_history(self, cursor: Cursor) -> bool:
        return cursor.restore_id == self._store.meta.restore_id()

    def discard(self) -> None:
        """Has indexing start from nothing."""
        self._index.apply([Delete(self._own)])

    def removal(self) -> list[Delete]:
        """The changes that take the cursor and all of the log's points out of the index."""
        return [Delete(self._own), Delete(points_of(self._log))]

    def _upsert(self, id_: str, cursor: Cursor) -> Upsert:
        payload = msgspec.to_builtins(cursor) | {"scope": CURSOR_SCOPE, DOCUMENT_FIELD: self._origin_id}
        return Upsert([Point(id_, payload)])
