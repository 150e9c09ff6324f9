"""Checking that the index holds the records that its cursor says it does."""

import time

from lorebank_core.index.protocol import Index
from lorebank_core.records.coverage import Coverage
from lorebank_core.records.cursor import Cursor
from lorebank_core.records.points import EVERY_RECORD
from lorebank_core.records.replay import Replay
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store

_PAGE_SIZE = 200
_SHORTEST_REST_SECONDS = 60.0
_REST_FACTOR = 500
"""The rest after a pass, as a multiple of the time that it took."""
_BRIEF_SECONDS = 0.1
_BRIEF_REST_FACTOR = 50


class Audit:
    """Compares the records with their points, and moves the cursor back to any that are missing.

    They then count as pending, and the replay puts them in again.
    """

    def __init__(self, store: Store, index: Index, replay: Replay) -> None:
        self._store = store
        self._index = index
        self._replay = replay
        self._position = 0
        self._seconds_taken = 0.0
        self._next_pass = self._next_brief_check = 0.0

    def step(self) -> bool:
        """Checks one page, if a pass is due. Returns whether more is to be done at once."""
        started = time.monotonic()
        if started < self._next_pass:
            return False
        self._position = self._check_page(self._position)
        self._seconds_taken += time.monotonic() - started
        if not self._position:
            self._next_pass = started + max(_SHORTEST_REST_SECONDS, _REST_FACTOR * self._seconds_taken)
            self._seconds_taken = 0.0
        return True

    def check_all(self) -> None:
        position = self._check_page(0)
        while position:
            position = self._check_page(position)

    def check_briefly(self) -> None:
        """Checks the latest records; and all, if the index has too few points for them."""
        records, head = self._store.records, self._store.log.head()
        cursor = self._replay.cursors.stored() if head else None
        if cursor is None:
            return
        with self._store.read():
            scopes = records.scopes()
            indexed = records.count(RecordQuery(scopes)) - records.count_searchable_following(
                cursor.keywords, scopes
            )
        if self._index.count(EVERY_RECORD) < indexed:
            self.check_all()
        elif (started := time.monotonic()) >= self._next_brief_check:
            self._check_page(max(cursor.keywords - _PAGE_SIZE, 0))
            # Anybody may ask for `/ready`, and long records have many points.
            if (taken := time.monotonic() - started) > _BRIEF_SECONDS:
                self._next_brief_check = started + _BRIEF_REST_FACTOR * taken

    def _check_page(self, position: int) -> int:
        """Checks the records that follow a position. Returns the next page's position; 0 at the end."""
        cursor = self._replay.cursors.stored() if self._store.log.head() else None
        if cursor is None:
            return 0
        following = self._store.records.searchable_following(position, _PAGE_SIZE)
        page = {id_: seq for id_, seq in following.items() if seq <= cursor.keywords}
        held = Coverage(self._index, page)
        # A record that has changed since it was listed has lost its points with good reason.
        latest = self._store.records.positions_of(list(page))
        unchanged = [(id_, seq) for id_, seq in page.items() if latest.get(id_) == seq]
        no_keywords = [seq for id_, seq in unchanged if not held.has(id_, seq, with_vectors=False)]
        no_vectors = [
            seq
            for id_, seq in unchanged
            if seq <= cursor.vectors and not held.has(id_, seq, with_vectors=True)
        ]
        if no_keywords or no_vectors:
            self._move_back(cursor, no_keywords, no_vectors)
        return max(page.values()) if len(page) == _PAGE_SIZE else 0

    def _move_back(self, cursor: Cursor, no_keywords: list[int], no_vectors: list[int]) -> None:
        before = self._store.log.position_before
        keywords = before(min(no_keywords)) if no_keywords else cursor.keywords
        vectors = min(before(min(no_vectors)) if no_vectors else cursor.vectors, keywords)
        self._index.apply([self._replay.cursors.move(cursor, keywords, vectors)])
        self._replay.on_backlog()
