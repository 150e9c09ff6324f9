"""Checking that the index holds the entries that its cursor says it does, and no others."""

import time
from collections.abc import Callable

from lorebank_core.index.protocol import Delete, Filter, Index
from lorebank_core.search.points import PointBuilder
from lorebank_core.sync.cursor import Cursors
from lorebank_core.sync.log import Coverage, Log, chunker, points_of, read_entries, seq_of

_PAGE_SIZE = 200
_SHORTEST_REST_SECONDS = 60.0
_REST_FACTOR = 500
"""The rest after a pass, as a multiple of the time that it took."""
_BRIEF_SECONDS = 0.1
_BRIEF_REST_FACTOR = 50


class Audit:
    """Compares a log with its points. It removes those of replaced entries, and moves the cursor back to any
    entry that is missing, which then counts as pending and is put in again."""

    def __init__(
        self, log: Log, index: Index, builder: PointBuilder, cursors: Cursors, on_backlog: Callable[[], None]
    ) -> None:
        self._log = log
        self._index = index
        self._builder = builder
        self._cursors = cursors
        self._on_backlog = on_backlog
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
        """Checks the latest entries; and all, if the index has too few points for them."""
        log = self._log
        if not (cursor := self._cursors.stored() if log.head() else None):
            return
        if self._index.count(points_of(log)) < log.count(0, None) - log.count(cursor.keywords, None):
            self.check_all()
        elif (started := time.monotonic()) >= self._next_brief_check:
            self._check_page(max(cursor.keywords - _PAGE_SIZE, 0))
            # Anybody may ask for `/ready`, and long entries have many points.
            if (taken := time.monotonic() - started) > _BRIEF_SECONDS:
                self._next_brief_check = started + _BRIEF_REST_FACTOR * taken

    def _check_page(self, position: int) -> int:
        """Checks the entries that follow a position. Returns the next page's position; 0 at the end."""
        if not (cursor := self._cursors.stored()):
            # No step indexes an empty log, so none would drop what a restore has left behind.
            if self._index.count(points_of(self._log)) and not self._log.head():
                self._index.apply(self._cursors.removal())
            return 0
        page = [seq for seq in self._log.searchable(position, _PAGE_SIZE, None) if seq <= cursor.keywords]
        end = page[-1] if len(page) == _PAGE_SIZE else cursor.keywords
        held, listed = Coverage(self._index, points_of(self._log, position + 1, end)), set(page)
        if replaced := [each.id for each in held.points if seq_of(each.payload) not in listed]:
            self._index.apply([Delete(Filter(ids=replaced))])
        no_keywords = self._first_missing([seq for seq in page if not held.has(seq, with_vectors=False)])
        no_vectors = self._first_missing(
            [seq for seq in page if seq <= cursor.vectors and not held.has(seq, with_vectors=True)]
        )
        if no_keywords or no_vectors:
            keywords = no_keywords - 1 if no_keywords else cursor.keywords
            vectors = min(no_vectors - 1 if no_vectors else cursor.vectors, keywords)
            self._index.apply([self._cursors.move(cursor, keywords, vectors)])
            self._on_backlog()
        return end if len(page) == _PAGE_SIZE else 0

    def _first_missing(self, positions: list[int]) -> int | None:
        """Returns the first position whose entry should have points. An entry that has no text, or was
        replaced since it was listed, rightly has none."""
        chunk = chunker(self._builder, with_vectors=False)
        return next((each.seq for each in read_entries(self._log, positions) if each.passages(chunk)), None)
