"""Running callers' work on threads: a few for each, so that none can take them all."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from lorebank_core.errors import UnavailableError
from lorebank_core.system.cancellation import cancelled_by
from lorebank_core.system.giving_way import short_call
from lorebank_core.values.caller import Caller

T = TypeVar("T")

THREADS_PER_QUEUE = 8
MAX_WAITING = 500

_queues: RunVar[dict[tuple[str, str], anyio.Semaphore]] = RunVar("queues")
_running: set[asyncio.Task[Any]] = set()


async def run_for(caller: Caller, activity: str, work: Callable[[], T]) -> T:
    """Does work in its turn, and tells it to stop if the call is cancelled.

    Each author has a queue for each activity, so waiting writes hold up no search, not even their author's.
    """
    queue = _queue_of(caller.author, activity)
    if queue.statistics().tasks_waiting >= MAX_WAITING:
        raise UnavailableError(
            f"{MAX_WAITING} of your calls of {activity} are waiting. Try again after those."
        )
    cancelled = threading.Event()

    def run() -> T:
        with cancelled_by(cancelled), short_call():
            return work()

    await queue.acquire()
    # A task of its own, which keeps its place in the queue for as long as the thread runs.
    task = asyncio.create_task(
        anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
    )
    _running.add(task)
    task.add_done_callback(partial(_end, queue))
    try:
        await asyncio.wait([task])
    finally:
        cancelled.set()
    return task.result()


def _end(queue: anyio.Semaphore, task: asyncio.Task[Any]) -> None:
    _running.remove(task)
    queue.release()
    if not task.cancelled():
        task.exception()  # Its caller may have gone, and asyncio would log that nobody looked.


def _queue_of(author: str, activity: str) -> anyio.Semaphore:
    queues = _queues.get(None)
    if queues is None:
        _queues.set(queues := {})
    if (author, activity) not in queues:
        queues[author, activity] = anyio.Semaphore(THREADS_PER_QUEUE)
    return queues[author, activity]
