"""Running callers' work on threads: a few for each, so that none can take them all."""

import threading
from collections.abc import Callable
from typing import TypeVar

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

_queues: RunVar[dict[tuple[str, str], anyio.CapacityLimiter]] = RunVar("queues")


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

    try:
        return await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=queue)
    finally:
        cancelled.set()


def _queue_of(author: str, activity: str) -> anyio.CapacityLimiter:
    queues = _queues.get(None)
    if queues is None:
        _queues.set(queues := {})
    if (author, activity) not in queues:
        queues[author, activity] = anyio.CapacityLimiter(THREADS_PER_QUEUE)
    return queues[author, activity]
