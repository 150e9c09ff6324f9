"""Feeding the queue with the work that the sources need, a few jobs at a time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from lorebank_core.files.indexed_files import FileEntry
from lorebank_core.jobs import FILE_PRIORITIES, Job, JobQueue, Priority
from lorebank_indexer.source_state import SourceState

# Enough to keep the workers busy. The rest of a backlog stays in SourceState, where it costs nothing to lose.
_MAX_IN_FLIGHT = {Priority.FRESH: 32, Priority.KEYWORDS: 128, Priority.VECTORS: 64, Priority.REMOVAL: 128}
_EMBEDDING = (Priority.FRESH, Priority.VECTORS)
_PAUSE_SECONDS = 2.0


@dataclass(frozen=True)
class _Sent:
    """A job in flight, with its file's state when it was submitted."""

    job: Job
    source_state: SourceState
    file_state: tuple[str | None, FileEntry | None]


class Dispatcher:
    """Submits jobs up to a limit for each priority, and checks each file again when its job has ended."""

    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._sent: dict[str, _Sent] = {}
        self._paused_until = dict.fromkeys(Priority, 0.0)

    @property
    def is_busy(self) -> bool:
        return bool(self._sent)

    def collect(self) -> None:
        """Looks at what became of the files whose jobs have ended, however they ended."""
        if not self._sent:
            return
        outstanding = self._queue.outstanding()
        ended = [sent for key, sent in self._sent.items() if key not in outstanding]
        for source_state in {sent.source_state for sent in ended}:
            source_state.recheck([sent.job.path for sent in ended if sent.source_state is source_state])
        for sent in ended:
            job = self._sent.pop(sent.job.key).job
            waiting = sent.source_state.wanted[job.priority]
            if job.path in waiting and sent.source_state.state_of(job.path) == sent.file_state:
                # Nothing came of it, as when the model is down: pause, and let the others go first.
                waiting[job.path] = waiting.pop(job.path)
                self._paused_until[job.priority] = time.monotonic() + _PAUSE_SECONDS

    def dispatch(self, source_states: list[SourceState]) -> None:
        for priority in FILE_PRIORITIES:
            priorities_in_use = [sent.job.priority for sent in self._sent.values()]
            if time.monotonic() < self._paused_until[priority]:
                continue
            if priority is Priority.REMOVAL and any(other is not priority for other in priorities_in_use):
                continue
            free_slots = _MAX_IN_FLIGHT[priority] - priorities_in_use.count(priority)
            next_jobs = list(islice(self._unsent(source_states, priority), free_slots))
            for source_state, job in next_jobs:
                self._queue.submit(job)
                self._sent[job.key] = _Sent(job, source_state, source_state.state_of(job.path))

    def _unsent(
        self, source_states: list[SourceState], priority: Priority
    ) -> Iterable[tuple[SourceState, Job]]:
        """Yields the jobs of one priority that are not in flight, or only with a lower priority."""
        # A file's twin in another checkout waits for it, and then finds the vectors in the index.
        embedding = {
            (sent.source_state.group, sent.job.path): sent.source_state
            for sent in self._sent.values()
            if sent.job.priority in _EMBEDDING
        }
        for source_state in source_states:
            for path in source_state.wanted[priority]:
                if (
                    priority in _EMBEDDING
                    and embedding.setdefault((source_state.group, path), source_state) is not source_state
                ):
                    continue
                job = Job(source_state.source, path, priority, source_state.is_forced(path))
                if job.key not in self._sent or priority < self._sent[job.key].job.priority:
                    yield source_state, job
