"""Telling that a shard is damaged: by the errors that it gives, or by reading it through."""

import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lorebank_core.index.protocol import Filter, Point
from lorebank_core.system.disk_room import is_full

if TYPE_CHECKING:  # A client marks a shard too, and must not load Edge.
    from lorebank_core.index.edge.shard import Shard

SHARD_FOLDER = "shard"
MARK = "damaged"
"""A file of this name in a shard's folder has the next host replace the shard."""

# With the cause elsewhere, a rebuild would fail too, and cost a good index.
_EXTERNAL_CAUSES = (
    *("No space", "disk is full", "disk I/O error", "quota", "Permission", "Read-only", "readonly"),
    *("WouldBlock", "is locked", "Too many open files", "unable to open", "Cannot allocate", "ut of memory"),
)
_PAGE_SIZE = 100


class DamagedShardError(Exception):
    """A shard's contents contradict each other."""


def mark_damaged(shard_folder: Path) -> None:
    with suppress(OSError):  # It has gone, or the next host will find the damage too.
        (shard_folder / MARK).touch()


def has_external_cause(error: BaseException, folder: Path) -> bool:
    is_named = any(cause in str(error) for cause in _EXTERNAL_CAUSES)
    return is_named or isinstance(error, MemoryError) or is_full(folder)


def shows_damage(error: BaseException, folder: Path) -> bool:
    """Whether an open shard's error comes from its files, rather than from the request or the machine."""
    # Edge's errors have no classes of their own, and a panic's cannot be imported.
    is_from_files = "Service runtime error" in str(error) or type(error).__name__ in (
        DamagedShardError.__name__,
        "PanicException",
        "DatabaseError",
    )
    return is_from_files and not has_external_cause(error, folder)


class Scrub:
    """One pass over a shard, a page at a time. Some damage gives no error, and only hides points."""

    def __init__(self) -> None:
        self.is_disturbed = False
        """The shard has changed during the pass, so its totals cannot be compared."""
        self._offset: str | None = None
        self._points: Counter[str] = Counter()
        self._term_count = 0

    def step(self, shard: "Shard") -> bool:
        """Checks the next page, and returns whether there are more. Raises DamagedShardError."""
        points, self._offset = shard.full_points(self._offset, _PAGE_SIZE)
        for point in points:
            _check(point)
            self._points[point.payload["scope"]] += 1
            self._term_count += len(point.terms)
        if self._offset is None and not self.is_disturbed:
            self._compare_totals(shard)
        return self._offset is not None

    def _compare_totals(self, shard: "Shard") -> None:
        if shard.count(Filter({"scope": list(self._points)})) != self._points.total():
            raise DamagedShardError("its points cannot all be found by their scope")
        if not shard.stats.is_dirty and shard.stats.term_count != self._term_count:
            raise DamagedShardError("it has other keywords than it was given")


def _check(point: Point) -> None:
    if not isinstance(point.payload.get("scope"), str):
        raise DamagedShardError("a point has lost its payload")
    # A point with this field was given a vector of unit length.
    if "text_hash" in point.payload and not math.isclose(math.hypot(*point.dense or ()), 1, abs_tol=0.01):
        raise DamagedShardError("a point has lost its vector")
