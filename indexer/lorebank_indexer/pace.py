"""Spacing out repeated work by what it costs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    """Work is due every `seconds`, or less often if it would take more than `share` of a core."""

    def __init__(self, seconds: float, share: float) -> None:
        self._seconds = seconds
        self._share = share
        self.due_at = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.due_at

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Surrounds one round of the work."""
        started, used = time.monotonic(), time.thread_time()
        yield
        self.due_at = started + max(self._seconds, (time.thread_time() - used) / self._share)
