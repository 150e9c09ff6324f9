"""The embedded queue: jobs in memory, and threads that do them."""

import contextlib
import os
import threading
from collections.abc import Callable

from lorebank_core.jobs import Job, Priority
from lorebank_core.system.giving_way import lower_thread_priority, short_call
from lorebank_core.system.memory import release_free_memory

_MAX_BACKLOG_THREADS = 4


class ThreadQueue:
    """A JobQueue that runs its jobs on threads of this process, the most urgent first."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._waiting: dict[str, Job] = {}
        self._running: set[str] = set()
        self._stopped = False

    def start(self, on_done: Callable[[], None]) -> None:
        def start_thread(*, fresh: bool) -> None:
            threading.Thread(target=self._run, args=(fresh, on_done), name="worker", daemon=True).start()

        # Fresh edits have a thread of their own, so that none waits behind a long file of the backlog.
        start_thread(fresh=True)
        for _ in range(min(os.cpu_count() or 1, _MAX_BACKLOG_THREADS)):
            start_thread(fresh=False)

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
            lower_thread_priority()  # So that searches go first.
        while job := self._next(fresh):
            try:
                # A search may be waiting for a fresh edit.
                with short_call() if fresh else contextlib.nullcontext():
                    self._work(job)
            finally:
                with self._changed:
                    self._running.remove(job.key)
                    is_idle, is_last = not self._waiting, not self._running
                # In the middle of a backlog the indexer's own pace is enough.
                if fresh or is_idle:
                    on_done()
                if is_idle and is_last and not fresh:
                    release_free_memory()

    def _next(self, fresh: bool) -> Job | None:
        """Waits for a fresh job, or for one of the backlog, and takes it. Returns None once stopped."""
        with self._changed:
            while not self._stopped:
                mine = (job for job in self._waiting.values() if (job.priority is Priority.FRESH) == fresh)
                job = min(mine, key=lambda job: job.priority, default=None)
                if job:
                    del self._waiting[job.key]
                    self._running.add(job.key)
                    return job
                self._changed.wait()
            return None
