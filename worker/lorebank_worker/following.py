"""A worker that changes its index and model when the gateway does."""

import logging
from collections.abc import Callable

from lorebank_core.errors import LorebankError
from lorebank_core.jobs import Job
from lorebank_core.stack.announcement import Announcement, Follower
from lorebank_core.stack.connection import RedisConnection
from lorebank_worker.file_job import FileWorker

log = logging.getLogger(__name__)


class FollowingWorker:
    """Runs each job on a FileWorker for the index and model that are announced.

    A job keeps the pair that it began with, so vectors of two models never mix.
    """

    def __init__(self, connection: RedisConnection, open_: Callable[[Announcement], FileWorker]) -> None:
        self._follower = Follower(connection, open_, lambda _: None)  # A job may still be using it.

    def work(self, job: Job) -> None:
        self._with_worker(lambda worker: worker.work(job))

    def give_up(self, job: Job, reason: str) -> None:
        self._with_worker(lambda worker: worker.give_up(job, reason))

    def problem(self) -> str | None:
        try:
            return self._follower.current().problem()
        except LorebankError as error:
            return str(error)

    def _with_worker(self, action: Callable[[FileWorker], None]) -> None:
        try:
            worker = self._follower.current()
        except LorebankError as error:
            log.debug("Left a job for later: %s", error)
            return
        action(worker)
