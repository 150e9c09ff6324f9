"""Feeding the queue from the ledgers, a few jobs at a time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from lorebank_core.index.files import Entry
from lorebank_core.jobs import Job, JobQueue, Lane
from lorebank_indexer.ledger import Ledger

# Enough to keep the workers busy. The rest of a backlog stays in the ledgers, where it costs nothing to lose.
_WINDOW = {Lane.FRESH: 32, Lane.KEYWORDS: 128, Lane.VECTORS: 64, Lane.REMOVAL: 128}
_PAUSE_SECONDS = 2.0


@dataclass(frozen=True)
class _Sent:
    job: Job
    ledger: Ledger
    state: tuple[str | None, Entry | None]


class Dispatcher:
    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._sent: dict[str, _Sent] = {}
        self._paused_until = dict.fromkeys(Lane, 0.0)

    @property
    def is_busy(self) -> bool:
        return bool(self._sent)

    def collect(self) -> None:
        """Looks at what became of the files whose jobs have ended, however they ended."""
        if not self._sent:
            return
        outstanding = self._queue.outstanding()
        ended = [sent for key, sent in self._sent.items() if key not in outstanding]
        for ledger in {sent.ledger for sent in ended}:
            ledger.recheck([sent.job.path for sent in ended if sent.ledger is ledger])
        for sent in ended:
            job = self._sent.pop(sent.job.key).job
            waiting = sent.ledger.wanted[job.lane]
            if job.path in waiting and sent.ledger.state_of(job.path) == sent.state:
                # Nothing came of it, as when the model is down: rest, and let the others go first.
                waiting[job.path] = waiting.pop(job.path)
                self._paused_until[job.lane] = time.monotonic() + _PAUSE_SECONDS

    def dispatch(self, ledgers: list[Ledger]) -> None:
        for lane in Lane:
            lanes_in_use = [sent.job.lane for sent in self._sent.values()]
            if time.monotonic() < self._paused_until[lane]:
                continue
            if lane is Lane.REMOVAL and any(other is not lane for other in lanes_in_use):
                continue
            for ledger, job in list(
                islice(self._unsent(ledgers, lane), _WINDOW[lane] - lanes_in_use.count(lane))
            ):
                self._queue.submit(job)
                self._sent[job.key] = _Sent(job, ledger, ledger.state_of(job.path))

    def _unsent(self, ledgers: list[Ledger], lane: Lane) -> Iterable[tuple[Ledger, Job]]:
        for ledger in ledgers:
            for path in ledger.wanted[lane]:
                job = Job(ledger.source, path, lane, ledger.is_forced(path))
                if job.key not in self._sent or lane < self._sent[job.key].job.lane:
                    yield ledger, job
