"""The loop that compares the disk with the index: at start, after events, and on a timer."""

import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from lorebank_core.index.protocol import Index, Leases
from lorebank_core.jobs import JobQueue
from lorebank_core.progress import Progress, SourceProgress
from lorebank_core.settings import Settings
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace import names
from lorebank_core.workspace.names import is_nameable
from lorebank_core.workspace.rules import IGNORE_FILE
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer.dispatcher import Dispatcher
from lorebank_indexer.source_state import SourceState
from lorebank_indexer.watcher import Watcher

POLL_SECONDS = 2.0

_BUSY_PAUSE_SECONDS = 0.1
_IDLE_PAUSE_SECONDS = 5.0
_MANY_PATHS = 200


@dataclass
class _Inbox:
    """What other threads have asked for since the last step."""

    scan: bool = False
    paths: set[str] = field(default_factory=set)
    requested: set[tuple[str, str]] = field(default_factory=set)


class Indexer:
    """Keeps the index in step with the sources: finds the files that differ, and queues jobs for them.

    Without a queue it only looks. Without leases it takes itself for the only indexer.
    """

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
        self._states: dict[str, SourceState] = {}
        self._held: set[str] = set()
        self._lock = threading.Lock()
        self._inbox = _Inbox()
        self._scanned_at: float | None = None
        self._progress: dict[str, SourceProgress] = {}
        self._watcher = Watcher(self._on_events) if settings.watch and not settings.poll else None
        self._loop = PeriodicTask("indexer", self.step)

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

    def request_check(self, source_id: str, path: str) -> None:
        with self._lock:
            self._inbox.requested.add((source_id, path))
        self.wake()

    def rescan(self) -> None:
        self._on_events(None)

    def step(self) -> float:
        """Runs one round, and returns how many seconds the next can wait."""
        started = time.thread_time()
        with self._lock:
            inbox, self._inbox = self._inbox, _Inbox()
        scanned_at, self._scanned_at = self._scanned_at, None  # If this round fails, the next one scans.
        touched = {state for state in self._states.values() if state.has_work}
        if scanned_at is None or inbox.scan or time.monotonic() - scanned_at >= self._scan_interval():
            touched |= self._scan_all()
            scanned_at = time.monotonic()
        touched |= self._process_inbox(inbox)
        if self._dispatcher:
            self._dispatcher.collect()
            behind = [state for state in self._states.values() if state.has_work]
            self._dispatcher.dispatch(self._leased(behind))
        fresh = self._progress | {state.source.id: state.progress() for state in touched}
        self._progress = {source_id: fresh[source_id] for source_id in self._states}
        self._scanned_at = scanned_at
        if self._dispatcher and (self._dispatcher.is_busy or any(each.has_work for each in touched)):
            # In a large source a round costs more, and must still leave the GIL to the others.
            return min(max(_BUSY_PAUSE_SECONDS, 10 * (time.thread_time() - started)), 1.0)
        return min(scanned_at + self._scan_interval() - time.monotonic(), _IDLE_PAUSE_SECONDS)

    def _scan_interval(self) -> float:
        settings = self._settings
        if not settings.watch:
            return float("inf")
        polling = settings.poll or (self._watcher is not None and self._watcher.is_broken)
        return min(POLL_SECONDS, settings.rescan_seconds) if polling else settings.rescan_seconds

    def _scan_all(self) -> set[SourceState]:
        self._states = {
            source.id: self._states.get(source.id) or SourceState(source, self._index, force=self._force)
            for source in self._sources.refresh()
        }
        for state in self._states.values():
            state.group = self._sources.groups.get(state.source.id, state.source.id)
            state.scan()
        self._watch()
        return set(self._states.values())

    def _watch(self) -> None:
        if self._watcher:
            parents = [str(parent) for parent in self._sources.parents]
            states = self._states.values()
            self._watcher.watch(
                roots=parents + [state.source.path for state in states],
                folders=parents + [folder for state in states for folder in state.folders],
            )

    def _on_events(self, paths: set[str] | None) -> None:
        """Notes the paths that have changed. None asks for a full scan."""
        with self._lock:
            if paths is None:
                self._inbox.scan = True
            else:
                self._inbox.paths |= {path for path in paths if is_nameable(path)}
        self.wake()

    def _process_inbox(self, inbox: _Inbox) -> set[SourceState]:
        """Handles the file events and requests since the last round, and returns the sources they touched."""
        if self._changes_the_sources(inbox.paths):
            return self._scan_all()
        touched = set()
        for state in self._states.values():
            changed: dict[str, str] = {}
            for path in inbox.paths:
                relative = state.source.relative(Path(path))
                if relative is not None:
                    changed[path] = relative
            notes = [
                relative for relative in changed.values() if names.is_markdown(os.path.basename(relative))
            ]
            requested = [path for source_id, path in inbox.requested if source_id == state.source.id]
            if len(notes) > _MANY_PATHS or any(_needs_scan(state, path) for path in changed):
                repositories = state.repositories
                state.scan()
                if state.repositories != repositories or state.source.is_removed_worktree:
                    return self._scan_all()
                self._watch()
            elif notes or requested:
                state.recheck(notes)
                state.recheck(requested, audit=True)
            else:
                continue
            touched.add(state)
        return touched

    def _changes_the_sources(self, paths: set[str]) -> bool:
        known = {state.source.path for state in self._states.values()}
        parents = self._sources.parents if paths else []
        for path in map(Path, paths):
            if path.name == ".git" and str(path.parent) not in known:
                return True
            if path.parent in parents:
                first_loose_note = names.is_markdown(path.name) and str(path.parent) not in known
                if first_loose_note or str(path) in known or os.path.isdir(path):
                    return True
        return False

    def _leased(self, behind: list[SourceState]) -> list[SourceState]:
        """Returns the sources that are ours to work on. A lease is held only while there is work.

        It covers all checkouts of a folder, so that two clients do not embed the same text side by side.
        """
        if self._leases is None or not (behind or self._held):
            return behind
        held_before = self._held
        self._held = self._leases.hold(list({state.group for state in behind}))
        for state in behind:
            if state.group not in held_before or state.group not in self._held:
                state.catch_up()  # Another client is, or may have been, at it.
        return [state for state in behind if state.group in self._held]


def _needs_scan(state: SourceState, path: str) -> bool:
    """Whether an event at this path calls for a scan of the whole source.

    A folder that comes, goes or moves is reported alone, without its files.
    """
    name = os.path.basename(path)
    if name.lower() in names.TOOL_FOLDERS or state.source.loose:
        return False
    if path != state.source.path and os.path.dirname(path) not in state.folders:
        return False
    return name == IGNORE_FILE or path in state.folders or os.path.isdir(path)
