"""The loop that compares the disk with the index: at start, after events, and on a timer."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import msgspec

from lorebank_core.code_history.timeline import Timeline
from lorebank_core.index.protocol import Index, Leases
from lorebank_core.jobs import JobQueue, Priority
from lorebank_core.progress import Progress, SourceProgress
from lorebank_core.settings import Settings
from lorebank_core.system.disk_room import full_disk_notice, is_full
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer.changes import Changes, ParentFolders, changes_from
from lorebank_indexer.code_history.service import TimelineService
from lorebank_indexer.commit_state import CommitState
from lorebank_indexer.dispatcher import Dispatcher, has_work
from lorebank_indexer.pace import Pace
from lorebank_indexer.source_state import SourceState
from lorebank_indexer.watch_plan import WatchPlan, plan_watches
from lorebank_indexer.watcher import PollingNotice, Watcher

POLL_SECONDS = 2.0

_BUSY_PAUSE_SECONDS = 0.1
_IDLE_PAUSE_SECONDS = 5.0
_REPLAN_SECONDS = 0.5
# The most of a core that each kind of looking may take while nothing changes.
_SWEEP_SHARE = 0.003
_POLL_SHARE = 0.002
_NOTES_SHARE = 0.02
_SOURCES_AT_FULL_PACE = 30
"""With more sources than this, rescans come less often, since each source costs a few milliseconds."""
_LISTED_IN_TURN = 100
"""Folders that a sweep lists although they seem unchanged: some file systems keep no times for folders."""


@dataclass
class _Inbox:
    """What other threads have asked for since the last step."""

    scan: bool = False
    poll: bool = False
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
        keywords_first: bool = True,
    ) -> None:
        self._settings = settings
        self._sources = sources
        self._index = index
        self._dispatcher = Dispatcher(queue, leases) if queue else None
        self._leases = leases
        self._new_state = partial(SourceState, index=index, force=force, keywords_first=keywords_first)
        self._states: dict[str, SourceState] = {}
        self._commits: dict[str, CommitState] = {}
        self._lock = threading.Lock()
        self._inbox = _Inbox()
        self._scanned_at: float | None = None
        self._progress: dict[str, SourceProgress] = {}
        self._parents = ParentFolders()
        self._layouts: dict[SourceState, object] = {}
        """Each source's layout from before the sources were last discovered."""
        self._plan = WatchPlan()
        self._replan_at: float | None = None
        self._sweeps = Pace(settings.rescan_seconds, _SWEEP_SHARE)
        self._polls = Pace(min(POLL_SECONDS, settings.rescan_seconds), _POLL_SHARE)
        self._note_polls = Pace(min(POLL_SECONDS, settings.rescan_seconds), _NOTES_SHARE)
        self.timelines = TimelineService(settings, self.wake, only_looks=queue is None)
        self._watcher = (
            Watcher(self._on_events, self.timelines.note_events)
            if settings.watch and not settings.poll
            else None
        )
        # In the stack, `status` hears from the indexer through Redis.
        self._notice = None if settings.redis_url else PollingNotice(settings.data_dir)
        self._loop = PeriodicTask("indexer", self.step)

    def start(self) -> None:
        self._loop.start()
        self.timelines.start()

    def stop(self) -> None:
        self._loop.stop()
        self.timelines.stop()
        if self._watcher:
            self._watcher.stop()
        if self._notice:
            self._notice.publish(None)

    def wake(self) -> None:
        self._loop.wake()

    def progress(self) -> Progress:
        failure = self._loop.failure
        problems = {"indexer": f"Indexing is held up. {failure}"} if failure else {}
        if self._leases and is_full(self._settings.data_dir):  # Only the embedded index has leases.
            problems["disk"] = full_disk_notice(self._settings.data_dir)
        polling = self._watcher.problem if self._watcher else None
        if self._dispatcher is None and self._notice:
            polling = self._notice.read()
        return Progress(self._progress, problems, polling, self.timelines.progress())

    def timeline(self, source_id: str) -> Timeline | None:
        return self.timelines.timeline(source_id)

    def refresh_timeline(self, source_id: str) -> None:
        self.timelines.refresh(source_id)

    def request_check(self, source_id: str, path: str) -> None:
        with self._lock:
            self._inbox.requested.add((source_id, path))
        self.wake()

    def rescan(self) -> None:
        with self._lock:
            self._inbox.scan = True
        self.wake()

    def step(self) -> float:
        """Runs one round, and returns how many seconds the next can wait."""
        started = time.thread_time()
        with self._lock:
            inbox, self._inbox = self._inbox, _Inbox()
        scanned_at, self._scanned_at = self._scanned_at, None  # If this round fails, the next one scans.
        touched = {state for state in self._states.values() if has_work(state)}
        if scanned_at is None or inbox.scan or time.monotonic() - scanned_at >= self._scan_interval():
            touched |= self._scan_all(with_sweep=scanned_at is None or inbox.scan or self._sweeps.is_due)
            scanned_at = time.monotonic()
        touched |= self._apply(self._changes_since(inbox))
        self._keep_watching()
        self._follow_histories()
        touched |= self._dispatch()
        fresh = self._progress | {state.source.id: self._progress_of(state) for state in touched}
        self._progress = {source_id: fresh[source_id] for source_id in self._states}
        self._scanned_at = scanned_at
        is_behind = any(
            has_work(each) or self._commits[each.source.id].pending
            for each in touched
            if each.source.id in self._commits
        )
        if self._dispatcher and (self._dispatcher.priorities_in_flight or is_behind):
            # In a large source a round costs more, and must still leave the GIL to the others.
            return min(max(_BUSY_PAUSE_SECONDS, 10 * (time.thread_time() - started)), 1.0)
        due_at = min(scanned_at + self._scan_interval(), *self._due_times())
        return min(due_at - time.monotonic(), _IDLE_PAUSE_SECONDS)

    def _dispatch(self) -> set[SourceState]:
        """Queues our jobs. Returns the sources whose progress may have changed."""
        if not self._dispatcher:
            return set()
        with_news = {work.source.id for work in self._dispatcher.collect()}
        for source_id, commits in self._commits.items():
            if ((timeline := self.timeline(source_id)) and commits.follow(timeline.past)) or commits.pending:
                with_news.add(source_id)
        # One repository at a time, which also keeps worktrees from embedding the same commits.
        lagging = sorted(filter(has_work, self._commits.values()), key=lambda each: each.pending)[:1]
        self._dispatcher.dispatch([*filter(has_work, self._states.values()), *lagging])
        self.timelines.hold_back(
            any(each < Priority.COMMITS for each in self._dispatcher.priorities_in_flight)
        )
        return {state for source_id, state in self._states.items() if source_id in with_news}

    def _progress_of(self, state: SourceState) -> SourceProgress:
        commits = self._commits.get(state.source.id)
        if commits is None:
            return state.progress()
        return msgspec.structs.replace(
            state.progress(),
            commits=commits.indexed,
            pending_commits=commits.pending,
            compared_head=commits.head,
        )

    @property
    def _is_polling(self) -> bool:
        return self._settings.watch and (self._watcher is None or self._watcher.problem is not None)

    def _scan_interval(self) -> float:
        rest = self._settings.rescan_seconds * max(len(self._states) / _SOURCES_AT_FULL_PACE, 1)
        return rest if self._settings.watch else float("inf")

    def _due_times(self) -> list[float]:
        paces = [self._polls, self._note_polls] if self._is_polling else [self._polls]
        times = [pace.due_at for pace in paces if self._settings.watch]
        return [*times, self._replan_at or float("inf")]

    def _scan_all(self, *, with_sweep: bool) -> set[SourceState]:
        """Compares all notes with the index. Only a sweep looks at the folders that are far from any."""
        self._discover()
        trees = [state.tree for state in self._states.values()]
        if with_sweep:
            with self._sweeps.measuring():
                changed = [tree.changed_folders() for tree in trees]
            for tree, folders in zip(trees, changed, strict=True):
                folders |= tree.next_in_turn(max(_LISTED_IN_TURN // len(trees), 1))
        else:
            changed = [tree.changed_folders(self._plan.of(tree)) for tree in trees]
        for state, folders in zip(self._states.values(), changed, strict=True):
            state.tree.update(folders | state.tree.changed_by_git())
            state.compare()
        for commits in self._commits.values():
            commits.rescan()
        return set(self._states.values())

    def _discover(self) -> None:
        self._parents.note_contents()
        self._layouts = {state: state.layout for state in self._states.values()}
        self._states = {
            source.id: self._states.get(source.id) or self._new_state(source)
            for source in self._sources.refresh()
        }
        self._commits = {
            id_: self._commits.get(id_)
            or CommitState(state.source, self._index, is_on=self._settings.commits)
            for id_, state in self._states.items()
        }
        for state in self._states.values():
            state.group = self._sources.groups.get(state.source.id, state.source.id)
        self._parents.folders = {str(parent) for parent in self._sources.parents}
        self._follow_histories()  # Git need not wait for the index to open, as the scan will.

    def _follow_histories(self) -> None:
        self.timelines.follow({state.source: state.tree.checkout for state in self._states.values()})

    def _on_events(self, paths: set[str] | None) -> None:
        """Notes the paths that have changed. None says that events may have been missed."""
        with self._lock:
            if paths is None:
                self._inbox.poll = True
            else:
                self._inbox.paths |= paths
        self.wake()

    def _changes_since(self, inbox: _Inbox) -> Changes:
        """What the events and requests since the last round tell, and what polling finds."""
        states = self._states.values()
        changes = changes_from(inbox.paths, states, self._parents)
        for source_id, path in inbox.requested:
            if source_id in self._states:
                changes.requested[self._states[source_id]].add(path)
        if inbox.poll or (self._is_polling and self._note_polls.is_due):
            with self._note_polls.measuring():
                changes.poll_notes(states, self._plan, self._parents)
        if inbox.poll or (self._settings.watch and self._polls.is_due):
            with self._polls.measuring():
                changes.poll_others(states, self._plan if inbox.poll or self._is_polling else WatchPlan())
            for state in states:
                changes.folders[state] |= state.tree.changed_by_git()
            # A scan may have found a repository that came just after the sources were discovered.
            changes.of_sources |= self._has_other_layout(states)
        return changes

    def _apply(self, changes: Changes) -> set[SourceState]:
        """Brings the sources up to date with the changes, and returns those that they touched."""
        touched = changes.states
        for state in touched:
            state.tree.note_replaced(changes.replaced[state])
            if changes.folders[state] or changes.replaced[state] or changes.notes[state]:
                folders = changes.folders[state] | state.tree.changed_below(changes.replaced[state])
                state.update(folders, changes.notes[state])
            state.recheck(changes.requested[state], audit=True)
        if changes.of_sources or self._has_other_layout(touched):
            self._discover()
            for state in self._states.values():
                if not state.scanned:
                    state.scan()
                    touched.add(state)
        return touched

    def _has_other_layout(self, states: Iterable[SourceState]) -> bool:
        return any(state.layout != self._layouts.get(state) for state in states)

    def _keep_watching(self) -> None:
        """Moves the watches to where the notes are now. That has a price, so a burst of changes shares it."""
        if not self._settings.watch:
            return
        trees = [state.tree for state in self._states.values()]
        if self._replan_at is None or time.monotonic() >= self._replan_at:
            self._replan_at = None
            if not self._plan.is_for(trees, self._parents.folders):
                self._plan = plan_watches(trees, self._parents.folders)
                self._replan_at = time.monotonic() + _REPLAN_SECONDS
                if self._watcher:
                    self._watcher.watch(self._plan.roots, self._plan.watches)
        if self._watcher and self._notice:
            self._notice.publish(self._watcher.problem)
