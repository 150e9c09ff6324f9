"""The shard's life on disk: made, opened, flushed and, when damaged, replaced."""

import logging
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lorebank_core.index.edge.shard import Shard
from lorebank_core.index.seam import Change

log = logging.getLogger(__name__)

# A flush stalls every call, and a killed host loses nothing without one, so it waits for a lull.
_LULL_SECONDS = 3.0
_LONGEST_UNFLUSHED_SECONDS = 120.0


class Keeper:
    def __init__(self, folder: Path, dimensions: int) -> None:
        self._folder = folder / "shard"
        self._dimensions = dimensions
        self._lock = threading.Lock()
        self._last_use = 0.0
        self._unflushed_since: float | None = None
        self._shard = self._open()

    @contextmanager
    def shard(self) -> Iterator[Shard]:
        with self._lock:
            self._last_use = time.monotonic()
            yield self._shard

    def apply(self, changes: Sequence[Change]) -> None:
        with self.shard() as shard:
            self._unflushed_since = self._unflushed_since or time.monotonic()
            shard.apply(changes)

    def tend(self) -> None:
        """To be called about once a second."""
        now = time.monotonic()
        with self._lock:
            if self._unflushed_since and (
                now - self._last_use > _LULL_SECONDS
                or now - self._unflushed_since > _LONGEST_UNFLUSHED_SECONDS
            ):
                self._shard.flush()
                self._unflushed_since = None

    def close(self) -> None:
        with self._lock:
            self._shard.close()

    def _open(self) -> Shard:
        if self._folder.exists():
            try:
                return Shard(self._folder)
            except Exception as error:  # Edge raises nothing more specific.
                # With the cause elsewhere, a rebuild would fail too, and cost a good index.
                if any(
                    cause in str(error) for cause in ("No space", "Permission", "Read-only", "WouldBlock")
                ):
                    raise
                log.warning("The index cannot be opened (%s) and will be rebuilt", error)
                shutil.rmtree(self._folder)
        draft = self._folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        Shard.create(draft, self._dimensions)
        draft.rename(self._folder)
        return Shard(self._folder)
