"""Feeding the queue with the work that the sources need, a few jobs at a time."""

import time
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from lorebank_core.index.protocol import Leases
from lorebank_core.jobs import Job, JobQueue, Priority
from lorebank_core.workspace.sources import Source

# Enough to keep the workers busy. The rest of a backlog stays in its Work, where it costs nothing to lose.
_MAX_IN_FLIGHT = {
    Priority.FRESH: 32,
    Priority.KEYWORDS: 128,
    Priority.VECTORS: 64,
    Priority.REMOVAL: 128,
    Priority.COMMITS: 4,
}
_EMBEDDING = (Priority.FRESH, Priority.VECTORS)
_PAUSE_SECONDS = 2.0


class Work(Protocol):
    """The files or the commits of one source, as far as they differ from the index."""

    source: Source
    group: str
    """The name of the lease. Twins in other checkouts share it, since they mostly have the same texts."""
    wanted: dict[Priority, dict[str, None]]
    """The paths of the jobs that are needed, in the order in which to take them."""

    def job_for(self, path: str, priority: Priority) -> Job: ...

    def state_of(self, path: str) -> object:
        """A value that changes when a job has achieved anything."""

    def recheck(self, paths: Collection[str]) -> None:
        """Compares these paths with the index again."""

    def catch_up(self) -> None:
        """Learns what another client has done of the work that is wanted here."""


def has_work(work: Work) -> bool:
    return any(work.wanted.values())


class _Sent(NamedTuple):
    job: Job
    work: Work
    state: object
    """What `state_of` gave for the job's path when the job was submitted."""


class Dispatcher:
    """Submits jobs up to a limit for each priority, and has each checked when it has ended.

    Without leases it takes itself for the only one.
    """

    def __init__(self, queue: JobQueue, leases: Leases | None) -> None:
        self._queue = queue
        self._leases = leases
        self._held: set[str] = set()
        self._sent: dict[str, _Sent] = {}
        self._paused_until = dict.fromkeys(Priority, 0.0)

    @property
    def priorities_in_flight(self) -> list[Priority]:
        return [sent.job.priority for sent in self._sent.values()]

    def collect(self) -> set[Work]:
        """Looks at what became of the jobs that have ended, however they ended. Returns whose they were."""
        outstanding = self._queue.outstanding() if self._sent else set()
        ended = [sent for key, sent in self._sent.items() if key not in outstanding]
        for work in (touched := {sent.work for sent in ended}):
            work.recheck([sent.job.path for sent in ended if sent.work is work])
        for job, work, state in ended:
            del self._sent[job.key]
            waiting = work.wanted[job.priority]
            if job.path in waiting and work.state_of(job.path) == state:
                # Nothing came of it, as when the model is down: pause, and let the others go first.
                waiting[job.path] = waiting.pop(job.path)
                self._paused_until[job.priority] = time.monotonic() + _PAUSE_SECONDS
        return touched

    def dispatch(self, behind: list[Work]) -> None:
        ours = self._leased(behind)
        for priority in Priority:
            in_flight = self.priorities_in_flight
            must_wait = priority >= Priority.REMOVAL and any(other < priority for other in in_flight)
            if must_wait or time.monotonic() < self._paused_until[priority]:
                continue
            free_slots = _MAX_IN_FLIGHT[priority] - in_flight.count(priority)
            for work, job in list(islice(self._unsent(ours, priority), free_slots)):
                self._queue.submit(job)
                self._sent[job.key] = _Sent(job, work, work.state_of(job.path))

    def _leased(self, behind: list[Work]) -> list[Work]:
        """Keeps the work that is ours to do. A lease is held only while there is work."""
        if self._leases is None or not (behind or self._held):
            return behind
        before, self._held = self._held, self._leases.hold(list({work.group for work in behind}))
        for work in behind:
            if work.group not in before & self._held:  # Another client is, or may have been, at it.
                work.catch_up()
        return [work for work in behind if work.group in self._held]

    def _unsent(self, works: list[Work], priority: Priority) -> Iterator[tuple[Work, Job]]:
        """Yields the jobs of one priority that are not in flight, or only with a lower priority."""
        # A file's twin in another checkout waits for it, and then finds the vectors in the index.
        embedding = {
            (sent.work.group, sent.job.path): sent.work
            for sent in self._sent.values()
            if sent.job.priority in _EMBEDDING
        }
        for work in works:
            for path in work.wanted[priority]:
                if priority in _EMBEDDING and embedding.setdefault((work.group, path), work) is not work:
                    continue
                job = work.job_for(path, priority)
                if job.key not in self._sent or priority < self._sent[job.key].job.priority:
                    yield work, job
