"""How long the work on this thread is still wanted: until its caller cancels it, or its time is up."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from lorebank_core.errors import CancelledError
from lorebank_core.system.giving_way import end_short_call


class Flag(Protocol):
    def is_set(self) -> bool: ...


_cancelled: ContextVar[Flag | None] = ContextVar("cancelled", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)

_LOCK_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 3.0


@contextmanager
def cancelled_by(event: Flag) -> Iterator[None]:
    """A block whose work stops at the next `raise_if_cancelled` once the event is set."""
    token = _cancelled.set(event)
    try:
        yield
    finally:
        _cancelled.reset(token)


def raise_if_cancelled() -> None:
    """Raises CancelledError if the call was cancelled. Call it in long loops, where nothing is half done."""
    event = _cancelled.get()
    if event and event.is_set():
        raise CancelledError("The call was cancelled.")


def acquire_unless_cancelled(lock: threading.Lock, seconds: float) -> bool:
    """Waits for a lock, and returns whether it was had in time."""
    deadline = time.monotonic() + seconds
    while True:
        raise_if_cancelled()
        left = deadline - time.monotonic()
        if lock.acquire(timeout=min(max(left, 0), _LOCK_POLL_SECONDS)):
            return True
        if left <= 0:
            return False


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """A block that a caller waits for. What could take long in it asks `seconds_left`."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    return _deadline.get() - time.monotonic()


class Patience:
    """How long one call may still wait for work in the background. All its waits share that time.

    While a process is starting, its calls may wait until that time is over.
    """

    def __init__(self, starting_until: float = 0.0) -> None:
        self._starting_until = starting_until
        self._seconds = max(_PATIENCE_SECONDS, starting_until - time.monotonic())

    @property
    def is_starting(self) -> bool:
        return time.monotonic() < self._starting_until

    def wait_until(self, is_done: Callable[[], object]) -> bool:
        """Waits until `is_done` returns true or the time is used up. Returns whether it finished in time."""
        began, seconds = time.monotonic(), self._seconds
        while not is_done():
            self._seconds = seconds - (time.monotonic() - began)
            if not self.pause(0.01):
                return False
        return True

    def pause(self, seconds: float) -> bool:
        """Sleeps, unless the time is used up. Returns whether it did."""
        if self._seconds <= 0:
            return False
        raise_if_cancelled()
        end_short_call()
        began = time.monotonic()
        time.sleep(seconds)
        self._seconds -= time.monotonic() - began
        return True
