"""Letting short calls go first. Otherwise they wait for long work each time that they need the GIL."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# A call that has run for longer is long work itself, or is waiting for something.
_SHORT_SECONDS = 0.3
_WORK_BETWEEN_PAUSES_SECONDS = 0.005
_BACKGROUND_NICENESS = 10
_PAUSE_FACTOR = 10
"""A pause is at most this many times as long as the work before it, so long work never starves."""

_calls: dict[int, float] = {}
"""When each running call began, by its thread."""
_thread = threading.local()


@contextmanager
def short_call() -> Iterator[None]:
    """A block that somebody is waiting for, and that long work gives way to."""
    _calls[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        end_short_call()


def end_short_call() -> None:
    """Ends this thread's short call early, when it starts to wait for long work that would give way to it."""
    _calls.pop(threading.get_ident(), None)


def give_way() -> None:
    """Pauses while short calls are running. Call it in the loops of long work."""
    if not _calls:
        return
    now = time.monotonic()
    worked = now - getattr(_thread, "last_pause", 0.0)
    is_short_itself = now - _calls.get(threading.get_ident(), -math.inf) < _SHORT_SECONDS
    if worked < _WORK_BETWEEN_PAUSES_SECONDS or is_short_itself:
        return
    deadline = now + min(_PAUSE_FACTOR * worked, _SHORT_SECONDS)
    while now < deadline and any(now - began < _SHORT_SECONDS for began in list(_calls.values())):
        time.sleep(0.002)
        now = time.monotonic()
    _thread.last_pause = now


def lower_thread_priority() -> None:
    """Lowers the priority of the calling background thread, and of the programs that it starts."""
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _BACKGROUND_NICENESS)


def run_at_low_priority(work: Callable[[], None]) -> None:
    """Runs `work` on a new low-priority thread and waits, since a thread cannot regain its priority."""

    def run() -> None:
        lower_thread_priority()
        work()

    (thread := threading.Thread(target=run, name="background", daemon=True)).start()
    thread.join()
