"""The loop that compares the disk with the index: at start, after events, and on a timer."""

import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from lorebank_core.background import Repeater
from lorebank_core.files import names
from lorebank_core.files.rules import IGNORE_FILE
from lorebank_core.index.seam import Index
from lorebank_core.jobs import JobQueue, Leases
from lorebank_core.progress import Progress, SourceProgress
from lorebank_core.projects.discovery import is_nameable
from lorebank_core.projects.source_set import SourceSet
from lorebank_core.settings import Settings
from lorebank_indexer.dispatcher import Dispatcher
from lorebank_indexer.ledger import Ledger
from lorebank_indexer.watcher import Watcher

POLL_SECONDS = 2.0

_BUSY_REST_SECONDS = 0.1
_IDLE_REST_SECONDS = 5.0
_MANY_PATHS = 200


@dataclass
class _Inbox:
    """What other threads have asked for since the last step."""

    scan: bool = False
    paths: set[str] = field(default_factory=set)
    nudged: set[tuple[str, str]] = field(default_factory=set)


class Indexer:
    """Without a queue it only looks. Without leases it takes itself for the only indexer."""

    def __init__(
        self,
        settings: Settings,
        sources: SourceSet,
        index: Index,
        queue: JobQueue | None,
        leases: Leases | None = None,
        *,
        force: bool = False,
    ) -> None:
        self._settings = settings
        self._sources = sources
        self._index = index
        self._dispatcher = Dispatcher(queue) if queue else None
        self._leases = leases
        self._force = force
        self._ledgers: dict[str, Ledger] = {}
        self._held: set[str] = set()
        self._lock = threading.Lock()
        self._inbox = _Inbox()
        self._scanned_at: float | None = None
        self._progress: dict[str, SourceProgress] = {}
        self._watcher = Watcher(self._hear) if settings.watch and not settings.poll else None
        self._loop = Repeater("indexer", self.step)

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()
        if self._watcher:
            self._watcher.stop()

    def wake(self) -> None:
        self._loop.wake()

    def progress(self) -> Progress:
        failure = self._loop.failure
        return Progress(self._progress, {"indexer": f"Indexing is held up. {failure}"} if failure else {})

    def nudge(self, source_id: str, path: str) -> None:
        with self._lock:
            self._inbox.nudged.add((source_id, path))
        self.wake()

    def rescan(self) -> None:
        self._hear(None)

    def step(self) -> float:
        """One round. Returns how long the next can wait."""
        started = time.thread_time()
        with self._lock:
            inbox, self._inbox = self._inbox, _Inbox()
        scanned_at, self._scanned_at = self._scanned_at, None  # If this round fails, the next one scans.
        touched = {ledger for ledger in self._ledgers.values() if ledger.has_work}
        if scanned_at is None or inbox.scan or time.monotonic() - scanned_at >= self._scan_interval():
            touched |= self._scan_all()
            scanned_at = time.monotonic()
        touched |= self._follow_up(inbox)
        if self._dispatcher:
            self._dispatcher.collect()
            self._dispatcher.dispatch(
                self._leased([each for each in self._ledgers.values() if each.has_work])
            )
        fresh = self._progress | {ledger.source.id: ledger.progress() for ledger in touched}
        self._progress = {source_id: fresh[source_id] for source_id in self._ledgers}
        self._scanned_at = scanned_at
        if self._dispatcher and (self._dispatcher.is_busy or any(each.has_work for each in touched)):
            # In a large source a round costs more, and must still leave the GIL to the others.
            return min(max(_BUSY_REST_SECONDS, 10 * (time.thread_time() - started)), 1.0)
        return min(scanned_at + self._scan_interval() - time.monotonic(), _IDLE_REST_SECONDS)

    def _scan_interval(self) -> float:
        settings = self._settings
        if not settings.watch:
            return float("inf")
        polling = settings.poll or (self._watcher is not None and self._watcher.is_broken)
        return min(POLL_SECONDS, settings.rescan_seconds) if polling else settings.rescan_seconds

    def _scan_all(self) -> set[Ledger]:
        self._ledgers = {
            source.id: self._ledgers.get(source.id) or Ledger(source, self._index, force=self._force)
            for source in self._sources.refresh()
        }
        for ledger in self._ledgers.values():
            ledger.scan()
        self._watch()
        return set(self._ledgers.values())

    def _watch(self) -> None:
        if self._watcher:
            parents = [str(parent) for parent in self._sources.parents]
            ledgers = self._ledgers.values()
            self._watcher.watch(
                roots=parents + [ledger.source.path for ledger in ledgers],
                folders=parents + [folder for ledger in ledgers for folder in ledger.folders],
            )

    def _hear(self, paths: set[str] | None) -> None:
        with self._lock:
            self._inbox.scan |= paths is None
            self._inbox.paths |= {path for path in paths or () if is_nameable(path)}
        self.wake()

    def _follow_up(self, inbox: _Inbox) -> set[Ledger]:
        if self._changes_the_sources(inbox.paths):
            return self._scan_all()
        touched = set()
        for ledger in self._ledgers.values():
            changed = {p: r for p in inbox.paths if (r := ledger.source.relative(Path(p))) is not None}
            notes = [
                relative for relative in changed.values() if names.is_markdown(os.path.basename(relative))
            ]
            nudged = [path for source_id, path in inbox.nudged if source_id == ledger.source.id]
            if len(notes) > _MANY_PATHS or any(_reshapes(ledger, path) for path in changed):
                ledger.scan()
                self._watch()
            elif notes or nudged:
                ledger.recheck(notes)
                ledger.recheck(nudged, audit=True)
            else:
                continue
            touched.add(ledger)
        return touched

    def _changes_the_sources(self, paths: set[str]) -> bool:
        known = {ledger.source.path for ledger in self._ledgers.values()}
        for path in map(Path, paths):
            if path.parent in self._sources.parents:
                first_loose_note = names.is_markdown(path.name) and str(path.parent) not in known
                if first_loose_note or str(path) in known or os.path.isdir(path):
                    return True
        return False

    def _leased(self, behind: list[Ledger]) -> list[Ledger]:
        """The ledgers that are ours to work on. A lease is held only while there is work."""
        if self._leases is None or not (behind or self._held):
            return behind
        before, self._held = self._held, self._leases.hold([ledger.source.id for ledger in behind])
        for ledger in behind:
            if ledger.source.id not in before or ledger.source.id not in self._held:
                ledger.catch_up()  # Another client is, or may have been, at it.
        return [ledger for ledger in behind if ledger.source.id in self._held]


def _reshapes(ledger: Ledger, path: str) -> bool:
    """A folder that comes, goes or moves is reported alone, without its files."""
    name = os.path.basename(path)
    if name.lower() in names.TOOL_FOLDERS or ledger.source.loose:
        return False
    if path != ledger.source.path and os.path.dirname(path) not in ledger.folders:
        return False
    return name == IGNORE_FILE or path in ledger.folders or os.path.isdir(path)
