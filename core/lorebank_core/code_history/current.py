"""The indexer's timelines, as calls use them: how long one waits, and what it says when they are behind."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lorebank_core.code_history.judge import Judge
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.git.checkout import checkout_around, checkout_at, holds_home
from lorebank_core.progress import IndexerHandle, Progress, SourceProgress, TimelineProgress
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.system.giving_way import end_short_call
from lorebank_core.values.call import Call
from lorebank_core.values.flags import STILL_READING
from lorebank_core.workspace.sources import Source

_WAIT_SECONDS = 2.0
_FIRST_WAIT_SECONDS = 4.0
_ONLY_CALL_SECONDS = 30.0
_FRESH_FOR_SECONDS = 3.0
_MOST_REFRESHED = 3
_FEW_COMMITS = 100
_UNKNOWN = TimelineProgress()


class _Seen(NamedTuple):
    at: float = 0.0
    stamp: str | None = None


class Timelines:
    """A timeline is handed out only while its checkout stands where it did, so none is another branch's.

    A command's search `is_only_call`. Nobody goes on reading after it, so it waits much longer.
    """

    def __init__(self, indexer: IndexerHandle, *, is_only_call: bool = False) -> None:
        self._indexer = indexer
        self._is_only_call = is_only_call
        self._stamps: dict[str, _Seen] = {}
        """By source, as `wait` last read them. A search has too many hits to read one for each."""
        self._awaited: dict[str, _Seen] = {}
        self._lock = threading.Lock()

    def of(self, source: Source) -> Timeline | None:
        """For a call that has waited for the source."""
        timeline = self._indexer.timeline(source.id)
        if timeline is None or timeline.stamp == self._stamps.get(source.id, _Seen()).stamp:
            return timeline
        return timeline if timeline.stamp == self._read_stamp(source, timeline) else None

    def judge(self, source: Source) -> Judge | None:
        timeline = self.of(source)
        return Judge(timeline, source) if timeline else None

    def wait(self, sources: Sequence[Source], *, for_commits: bool = False) -> list[Source]:
        """Waits a moment for those that are behind, once for each move of HEAD. Returns those that remain."""
        began = time.monotonic()
        for source in sources:
            if timeline := self._indexer.timeline(source.id):
                self._read_stamp(source, timeline)
        while True:
            progress = self._indexer.progress()
            behind = [source for source in sources if not self.is_current(source)]
            awaited = behind or (_few_commits_behind(progress, sources) if for_commits else [])
            deadlines = [min(began, self._since(each)) + self._patience(progress, each) for each in awaited]
            if progress.problems or time.monotonic() > max(deadlines, default=0):
                return [source for source in behind if checkout_around(source.folder)]
            _pause()

    def wait_or_tell(self, call: Call, sources: Sequence[Source]) -> None:
        """As `wait`, with a notice if that was in vain."""
        if self.wait(sources) and STILL_READING not in call.notices:
            call.notices.append(STILL_READING)

    def wait_for_disk(self, sources: Sequence[Source], fresh_for: float = _FRESH_FOR_SECONDS) -> None:
        """Waits a moment for a new look at the working trees, unless the latest is still fresh."""
        asked_at, deadline = time.time() - fresh_for, time.monotonic() + _WAIT_SECONDS
        states = self._indexer.progress().timelines
        known = ((source, states.get(source.id, _UNKNOWN)) for source in sources)
        sources = [source for source, state in known if state.is_complete and state.checked_at < asked_at]
        for source in sources:
            self._indexer.refresh_timeline(source.id)
        while time.monotonic() < deadline and not (progress := self._indexer.progress()).problems:
            if all(progress.timelines.get(source.id, _UNKNOWN).checked_at >= asked_at for source in sources):
                return
            _pause()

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

    def _since(self, source: Source) -> float:
        """When a call first waited for the source where it stands now."""
        awaited, stamp = self._awaited.get(source.id), self._stamps.get(source.id, _Seen()).stamp
        if awaited is None or awaited.stamp != stamp:
            awaited = self._awaited[source.id] = _Seen(time.monotonic(), stamp)
            self._indexer.refresh_timeline(source.id)
        return awaited.at

    def _patience(self, progress: Progress, source: Source) -> float:
        # The rest of a long history is not read while files are waiting.
        if self._is_only_call and not (self.of(source) and _has_files_waiting(progress)):
            return _ONLY_CALL_SECONDS
        return _WAIT_SECONDS if self._indexer.timeline(source.id) else _FIRST_WAIT_SECONDS


def _pause() -> None:
    raise_if_cancelled()
    end_short_call()
    time.sleep(0.01)


def _stamp_for(timeline: Timeline) -> str:
    """The one that it would have if it were made now."""
    checkout = checkout_at(Path(timeline.root))
    return checkout.stamp() if checkout and (timeline.stamp or not holds_home(checkout.root)) else ""


def _has_files_waiting(progress: Progress) -> bool:
    return any(state.backlog for state in progress.sources.values())


def _few_commits_behind(progress: Progress, sources: Sequence[Source]) -> list[Source]:
    """Commits wait for files, so they are only worth waiting for if there are none."""
    return [
        source
        for source in (() if _has_files_waiting(progress) else sources)
        if not progress.has_history_of(source.id)
        and progress.sources.get(source.id, SourceProgress()).pending_commits <= _FEW_COMMITS
    ]
