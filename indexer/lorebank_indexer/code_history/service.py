"""The thread that keeps every source's timeline current."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from lorebank_core.code_history.timeline import Timeline
from lorebank_core.git.checkout import checkout_around, holds_home
from lorebank_core.progress import TimelineProgress
from lorebank_core.settings import Settings
from lorebank_core.system.giving_way import run_at_low_priority
from lorebank_core.system.history_folder import HistoryFolder
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.cache import HistoryCache
from lorebank_indexer.code_history.keeper import CheckoutKeeper, FolderKeeper
from lorebank_indexer.pace import Pace

log = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
_IDLE_SECONDS = 60.0
# The most of a core that each kind of looking may take.
_POLL_SHARE = 0.001
_RESCAN_SHARE = 0.003
_EVENT_SHARE = 0.02
_REQUESTED_SHARE = 0.1


@dataclass(eq=False)
class _Task:
    """A keeper, and when it is to work."""

    keeper: FolderKeeper
    work: Iterator[None] | None = None
    ended_at: float = 0.0
    is_requested: bool = False
    has_events: bool = False


def _is_long(task: _Task) -> bool:
    return task.keeper.timeline is not None and not task.keeper.progress.is_complete


class TimelineService:
    """Keeps the timelines current. It runs git outside the indexer's loop, so that no file waits for git.

    If it `only_looks`, it makes no timeline and only finds what git cannot tell.
    """

    def __init__(
        self, settings: Settings, on_change: Callable[[], None], *, only_looks: bool = False
    ) -> None:
        self._settings = settings
        self._on_change = on_change
        self._only_looks = only_looks
        # In the stack, only the gateway has a data folder.
        self._cache = HistoryCache(None if settings.redis_url else HistoryFolder(settings.data_dir))
        self._are_files_waiting = False
        self._places: dict[Source, object] = {}
        self._followed: dict[Source, object] | None = None
        self._by_key: dict[object, _Task] = {}
        self._by_source: dict[str, _Task] = {}
        self._lock = threading.Lock()
        self._requested: set[str] = set()
        self._polls = Pace(min(_POLL_SECONDS, settings.rescan_seconds), _POLL_SHARE)
        self._loop = PeriodicTask("timelines", self.step)

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()

    def follow(self, places: dict[Source, object]) -> None:
        """Sets the sources, each with something that changes when its checkout does."""
        if places != self._places:
            self._places = places
            self._loop.wake()

    def timeline(self, source_id: str) -> Timeline | None:
        task = self._by_source.get(source_id)
        return task.keeper.timeline if task else None

    def progress(self) -> dict[str, TimelineProgress]:
        return {source_id: task.keeper.progress for source_id, task in self._by_source.items()}

    def refresh(self, source_id: str) -> None:
        with self._lock:
            self._requested.add(source_id)
        self._loop.wake()

    def note_events(self, paths: set[str]) -> None:
        """Wakes the tasks whose folders hold any of these changed paths, which may be code."""
        folders = {os.path.dirname(path) + os.sep for path in paths}
        for task in set(self._by_source.values()):
            root = os.path.join(task.keeper.root, "")
            if not task.has_events and any(folder.startswith(root) for folder in folders):
                task.has_events = True
                self._loop.wake()

    def hold_back(self, are_files_waiting: bool) -> None:
        """While files are being indexed, a long history is read no further than its paths."""
        if are_files_waiting != self._are_files_waiting:
            self._are_files_waiting = are_files_waiting
            self._loop.wake()

    def step(self) -> float:
        """Does a piece of work for each checkout that is asked for or has changed, and for one new one."""
        if self._followed is None:
            self._cache.clear_unused()
        if self._places is not self._followed:
            self._follow(self._places)
        tasks = list(self._by_key.values())
        if self._only_looks:
            for keeper in (task.keeper for task in tasks if not task.keeper.progress.is_complete):
                keeper.progress = TimelineProgress(is_complete=True, limits=keeper.limits())
            return _IDLE_SECONDS
        self._begin_what_is_due(tasks)
        busy = [task for task in tasks if task.work and not (self._are_files_waiting and _is_long(task))]
        urgent = [task for task in busy if task.is_requested or task.keeper.progress.is_complete]
        # Each new history takes memory while it is read, so they go one after another.
        for task in dict.fromkeys(urgent[:4] + [task for task in busy if task not in urgent][:1]):
            if _is_long(task):
                run_at_low_priority(partial(self._advance, task))
            else:
                self._advance(task)  # A call may be waiting for it, on a machine that is busy.
        due_times = [self._due_at(task) for task in tasks if not task.work] + [
            self._polls.due_at
        ] * self._settings.watch
        return 0 if busy else min([_IDLE_SECONDS, *(each - time.monotonic() for each in due_times)])

    def _follow(self, places: dict[Source, object]) -> None:
        """Sources in one checkout share a keeper. One that holds it has its own, for the commits."""
        by_key: dict[object, _Task] = {}
        by_source = {}
        for source in places:
            checkout = checkout_around(source.folder)
            if checkout and holds_home(checkout.root):
                checkout = None
            holder = source if checkout and checkout.root == source.folder and not source.loose else None
            key = (checkout, holder) if checkout else source
            if not (task := by_key.get(key) or self._by_key.get(key)):
                # The folders beside loose files are other projects.
                plain = FolderKeeper(source.folder, lists_files=not source.loose)
                task = _Task(CheckoutKeeper(checkout, holder, self._cache) if checkout else plain)
                task.work = task.keeper.update()
            by_key[key] = by_source[source.id] = task
        self._by_key, self._by_source, self._followed = by_key, by_source, places

    def _begin_what_is_due(self, tasks: list[_Task]) -> None:
        with self._lock:
            requested, self._requested = self._requested, set()
        for source_id, task in self._by_source.items():
            task.is_requested = task.is_requested or source_id in requested
        idle = [task for task in tasks if not task.work]
        moved = [task for task in idle if task.is_requested and task.keeper.has_moved_on()]
        if self._settings.watch and self._polls.is_due:
            with self._polls.measuring():
                moved = [task for task in idle if task.keeper.has_moved_on()]
        for task in idle:
            if task in moved or time.monotonic() >= self._due_at(task):
                task.work, task.is_requested, task.has_events = task.keeper.update(), False, False

    def _due_at(self, task: _Task) -> float:
        cost = task.keeper.cost
        rest = max(self._settings.rescan_seconds, len(self._by_key) * cost / _RESCAN_SHARE)
        if task.is_requested:
            rest = cost / _REQUESTED_SHARE
        elif task.has_events:
            rest = min(rest, cost / _EVENT_SHARE)
        elif not self._settings.watch:
            rest = float("inf")
        return task.ended_at + rest

    def _advance(self, task: _Task) -> None:
        keeper = task.keeper
        before = keeper.progress
        try:
            has_ended = next(task.work or iter(()), True)
        except Exception as error:  # One repository's fault must not stop the others; `status` reports it.
            log.exception("Cannot read the history of %s", keeper.root)
            keeper.give_up(f"reading its history failed ({type(error).__name__}, in the log)")
            has_ended = True
        if has_ended:
            task.work, task.ended_at = None, time.monotonic()
        if keeper.progress.version != before.version:
            self._on_change()
