"""The embedded queue: jobs in memory, and threads that do them."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable

from lorebank_core.jobs import Job, Priority

_MOST_THREADS = 4
_BULK_NICENESS = 10


class ThreadQueue:
    def __init__(self, work: Callable[[Job], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._waiting: dict[str, Job] = {}
        self._running: set[str] = set()
        self._stopped = False

    def start(self, on_done: Callable[[], None]) -> None:
        # Fresh edits have a thread of their own, so that none waits behind a long file of the backlog.
        for fresh in [True] + [False] * min(os.cpu_count() or 1, _MOST_THREADS):
            threading.Thread(target=self._run, args=(fresh, on_done), name="worker", daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def submit(self, job: Job) -> None:
        with self._changed:
            waiting = self._waiting.get(job.key)
            if job.key not in self._running and (waiting is None or job.priority < waiting.priority):
                self._waiting[job.key] = job
                self._changed.notify_all()

    def outstanding(self) -> set[str]:
        with self._changed:
            return self._running | self._waiting.keys()

    def _run(self, fresh: bool, on_done: Callable[[], None]) -> None:
        if not fresh:
            _yield_to_searches()
        while job := self._next(fresh):
            try:
                self._work(job)
            finally:
                with self._changed:
                    self._running.remove(job.key)
                    is_idle = not self._waiting
                # In the middle of a backlog the indexer's own pace is enough.
                if fresh or is_idle:
                    on_done()

    def _next(self, fresh: bool) -> Job | None:
        with self._changed:
            while not self._stopped:
                mine = (job for job in self._waiting.values() if (job.priority is Priority.FRESH) == fresh)
                if job := min(mine, key=lambda job: job.priority, default=None):
                    self._running.add(self._waiting.pop(job.key).key)
                    return job
                self._changed.wait()
            return None


def _yield_to_searches() -> None:
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with contextlib.suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _BULK_NICENESS)
