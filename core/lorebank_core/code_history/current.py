"""The indexer's timelines, as calls use them: how long one waits, and what it says when they are behind."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from lorebank_core.code_history.judge import Judge
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.git.checkout import checkout_around, checkout_at, holds_home
from lorebank_core.progress import IndexerHandle, Progress, SourceProgress, TimelineProgress
from lorebank_core.values.call import STILL_READING, Call
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.sources import Source

_FRESH_FOR_SECONDS = 3.0
_MOST_REFRESHED = 3
_FEW_COMMITS = 100
_UNKNOWN = TimelineProgress()


class TimelineKeeper(IndexerHandle, Protocol):
    """An indexer that also reads the history of its sources."""

    def timeline(self, source_id: str) -> Timeline | None:
        """Returns a source's latest known timeline, without waiting."""

    def refresh_timeline(self, source_id: str) -> None:
        """Asks for a look at a source's HEAD and working tree."""


class _Seen(NamedTuple):
    at: float = 0.0
    stamp: str | None = None


class Timelines:
    """A timeline is handed out only while its checkout stands where it did, so none is another branch's."""

    def __init__(self, indexer: TimelineKeeper, *, shows_commits: bool) -> None:
        self._shows_commits = shows_commits
        self._indexer = indexer
        self._stamps: dict[str, _Seen] = {}
        """Each source's stamp as `wait` last read it. A search has too many hits to read one for each."""
        self._in_vain: dict[str, str | None] = {}
        """The stamp at which a call has waited in vain, keyed by source id."""
        self._lock = threading.Lock()

    def of(self, source: Source) -> Timeline | None:
        """Returns a source's timeline, unless its checkout has moved on. Call `wait` for the source first."""
        timeline = self._indexer.timeline(source.id)
        if timeline is None or timeline.stamp == self._stamps.get(source.id, _Seen()).stamp:
            return timeline
        return timeline if timeline.stamp == self._read_stamp(source, timeline) else None

    def judge(self, source: Source, caller: Caller) -> Judge | None:
        timeline, shows_subjects = self.of(source), self._shows_commits and not caller.uses_original
        return Judge(timeline, source, shows_subjects=shows_subjects) if timeline else None

    def wait(self, call: Call, sources: Sequence[Source], *, for_commits: bool = False) -> list[Source]:
        """Waits a moment, once for each move of HEAD. Returns the sources that are still behind."""
        for source in sources:
            if timeline := self._indexer.timeline(source.id):
                self._read_stamp(source, timeline)
        behind: list[Source] = []

        def awaited() -> list[Source]:
            progress = self._indexer.progress()
            behind[:] = [source for source in sources if not self.is_current(source)]
            wanted = behind or (_few_commits_behind(progress, sources) if for_commits else [])
            return [] if progress.problems else list(filter(self._is_worth_waiting_for, wanted))

        if first := awaited():
            for source in first:
                self._indexer.refresh_timeline(source.id)
            if not call.patience.wait_until(lambda: not awaited()):
                self._in_vain |= {each.id: self._stamps.get(each.id, _Seen()).stamp for each in awaited()}
        return [source for source in behind if checkout_around(source.folder)]

    def wait_or_tell(self, call: Call, sources: Sequence[Source]) -> None:
        """Waits a moment for the timelines, and adds a notice to the call if any is still behind."""
        if self.wait(call, sources) and STILL_READING not in call.notices:
            call.notices.append(STILL_READING)

    def wait_for_disk(
        self, call: Call, sources: Sequence[Source], fresh_for: float = _FRESH_FOR_SECONDS
    ) -> None:
        """Waits a moment for a new look at the working trees, unless the latest is still fresh."""
        asked_at, states = time.time() - fresh_for, self._indexer.progress().timelines
        known = ((source, states.get(source.id, _UNKNOWN)) for source in sources)
        sources = [source for source, state in known if state.is_complete and state.checked_at < asked_at]
        for source in sources:
            self._indexer.refresh_timeline(source.id)

        def is_done() -> bool:
            progress = self._indexer.progress()
            times = (progress.timelines.get(source.id, _UNKNOWN).checked_at for source in sources)
            return bool(progress.problems) or all(each >= asked_at for each in times)

        call.patience.wait_until(is_done)

    def look_again(self, sources: Sequence[Source]) -> None:
        """Has these working trees looked at for the next call."""
        states = self._indexer.progress().timelines
        for source in sources[:_MOST_REFRESHED]:
            if time.time() - states.get(source.id, _UNKNOWN).checked_at > _FRESH_FOR_SECONDS:
                self._indexer.refresh_timeline(source.id)

    def is_current(self, source: Source) -> bool:
        progress = self._indexer.progress()
        if self._indexer.timeline(source.id) and not self.of(source):
            return False
        # An indexer that is held up has a notice of its own.
        return bool(progress.problems) or progress.timelines.get(source.id, _UNKNOWN).is_complete

    def _read_stamp(self, source: Source, timeline: Timeline) -> str:
        began, stamp = time.monotonic(), _stamp_for(timeline)
        with self._lock:  # A slow call must not put an older one in the place of a later call's.
            if began >= self._stamps.get(source.id, _Seen()).at:
                self._stamps[source.id] = _Seen(began, stamp)
        return stamp

    def _is_worth_waiting_for(self, source: Source) -> bool:
        return (source.id, self._stamps.get(source.id, _Seen()).stamp) not in self._in_vain.items()


def _stamp_for(timeline: Timeline) -> str:
    """Returns the stamp that a timeline would have if it were made now."""
    checkout = checkout_at(Path(timeline.root))
    return checkout.stamp() if checkout and (timeline.stamp or not holds_home(checkout.root)) else ""


def _has_files_waiting(progress: Progress) -> bool:
    return any(state.backlog for state in progress.sources.values())


def _few_commits_behind(progress: Progress, sources: Sequence[Source]) -> list[Source]:
    """Returns the sources with few commits left to index. None while files wait, since commits come after."""
    return [
        source
        for source in (() if _has_files_waiting(progress) else sources)
        if not progress.has_history_of(source.id)
        and progress.sources.get(source.id, SourceProgress()).pending_commits <= _FEW_COMMITS
    ]
