"""The shard's life on disk: created, opened, flushed, compacted and, when damaged, replaced."""

import logging
import secrets
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from lorebank_core.index.edge import compaction
from lorebank_core.index.edge.shard import Shard
from lorebank_core.index.protocol import Change, Point

log = logging.getLogger(__name__)

# A flush stalls every call, and a killed host loses nothing without one, so it waits for a lull.
_IDLE_SECONDS = 3.0
_MAX_UNFLUSHED_SECONDS = 120.0
# A compaction waits for a lull in the writes too, unless it is this many times overdue.
_HIGH_URGENCY = 4
_RETRY_SECONDS = 600.0
_EXTERNAL_CAUSES = ("No space", "Permission", "Read-only", "WouldBlock")


class ShardManager:
    """Owns the shard: lets one thread use it at a time, and flushes and compacts it when that is due."""

    def __init__(self, folder: Path, dimensions: int) -> None:
        self._folder = folder / "shard"
        self._dimensions = dimensions
        self._lock = threading.Lock()
        self._last_use = self._last_write = self._no_compaction_until = 0.0
        self._unflushed_since: float | None = None
        self._journal: deque[Sequence[Change]] | None = None
        """The changes that a compaction's copy may have missed."""
        self._compaction: threading.Thread | None = None
        self._closing = threading.Event()
        for leftover in folder.glob("shard.*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self._shard = self._open()
        self._urgency = compaction.urgency(self._shard.stats)

    @contextmanager
    def shard(self) -> Iterator[Shard]:
        with self._lock:
            self._last_use = time.monotonic()
            yield self._shard

    def apply(self, changes: Sequence[Change]) -> None:
        with self.shard() as shard:
            self._last_write = time.monotonic()
            self._unflushed_since = self._unflushed_since or self._last_write
            if self._journal is not None:
                self._journal.append(changes)
            shard.apply(changes)

    def maintain(self) -> None:
        """Flushes, and starts a compaction, if either is due. To be called about once a second."""
        now = time.monotonic()
        with self._lock:
            if self._unflushed_since:
                self._urgency = compaction.urgency(self._shard.stats)
                is_idle = now - self._last_use > _IDLE_SECONDS
                is_overdue = now - self._unflushed_since > _MAX_UNFLUSHED_SECONDS
                if is_idle or is_overdue:
                    self._shard.flush()
                    self._unflushed_since = None
            threshold = 1 if now - self._last_write > _IDLE_SECONDS else _HIGH_URGENCY
            is_compacting = self._journal is not None
            if self._urgency >= threshold and not is_compacting and now >= self._no_compaction_until:
                self._journal = deque()
                self._compaction = threading.Thread(
                    target=self._compact, args=(self._journal, self._shard.stats.live), daemon=True
                )
                self._compaction.start()

    def close(self) -> None:
        self._closing.set()
        if self._compaction:
            self._compaction.join()
        with self._lock:
            self._shard.close()

    def _compact(self, journal: deque[Sequence[Change]], live: int) -> None:
        def read(offset: str | None, size: int) -> tuple[list[Point], str | None]:
            with self._lock:
                return self._shard.full_points(offset, size)

        # A name of its own, since a killed host's child may still be at work on an earlier draft.
        draft = self._folder.with_suffix(f".{secrets.token_hex(4)}")
        old = draft.with_suffix(f"{draft.suffix}-old")
        try:
            if fresh := compaction.fill(draft, self._dimensions, live, read, self._closing):
                with closing(fresh):
                    while journal and not self._closing.wait(0.001):
                        fresh.apply(journal.popleft())
                self._swap(draft, old, journal)
        except Exception:  # Edge raises nothing more specific. The old shard goes on answering.
            log.exception("A compaction failed, and will be tried again later")
            self._no_compaction_until = time.monotonic() + _RETRY_SECONDS
        finally:
            with self._lock:
                self._journal = None
            for folder in (draft, old):
                shutil.rmtree(folder, ignore_errors=True)

    def _swap(self, draft: Path, old: Path, journal: deque[Sequence[Change]]) -> None:
        """Replays the rest of the journal on the draft, and puts the draft in the live shard's place."""
        with self._lock:
            if journal:
                with closing(Shard(draft)) as fresh:
                    for changes in journal:
                        fresh.apply(changes)
            self._shard.close()
            try:
                # A kill between these two leaves no shard, and so costs a rebuild.
                self._folder.rename(old)
                draft.rename(self._folder)
            finally:
                self._shard = self._open()
            self._urgency = compaction.urgency(self._shard.stats)

    def _open(self) -> Shard:
        """Opens the shard, or creates an empty one if it is missing or damaged."""
        if self._folder.exists():
            try:
                return Shard(self._folder)
            except Exception as error:  # Edge raises nothing more specific.
                # With the cause elsewhere, a rebuild would fail too, and cost a good index.
                if any(cause in str(error) for cause in _EXTERNAL_CAUSES):
                    raise
                log.warning("The index cannot be opened (%s) and will be rebuilt", error)
                shutil.rmtree(self._folder)
        draft = self._folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        Shard.create(draft, self._dimensions)
        draft.rename(self._folder)
        return Shard(self._folder)
