"""The consumer's side of the stack's job queue."""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Callable
from typing import Protocol

import msgspec
from redis import RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import DeserializationError
from rq.job import Job as RqJob

from lorebank_core.errors import LorebankError, QueueUnavailableError
from lorebank_core.jobs import Job, Priority
from lorebank_core.stack.announcement import Announcement, Follower
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.worker_registry import Heartbeat, WorkerRegistry
from lorebank_core.system.periodic import PeriodicTask
from lorebank_worker.file_job import FileWorker

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3

_HEARTBEAT_SECONDS = 2.0
_RECONNECT_SECONDS = 1.0
_ATTEMPTS_KEPT_SECONDS = 3600


class Work(Protocol):
    """What a RedisWorker does with its jobs."""

    def work(self, job: Job) -> None: ...

    def give_up(self, job: Job, reason: str) -> None:
        """Records that the job's file cannot be indexed, and why."""

    def problem(self) -> str | None:
        """Returns why jobs cannot be done now, if anything prevents it."""


class _RqWorker(SimpleWorker):
    """An RQ worker that passes each job's arguments to `handle`.

    It does not fork for each job, so that the model is loaded once.
    """

    max_connection_wait_time = _RECONNECT_SECONDS
    handle: Callable[[object], None]

    def execute_job(self, job: RqJob, queue: Queue) -> None:
        # RQ would import and call whatever a job names, which would give Redis's clients this process.
        try:
            self.handle(job.args)
        except DeserializationError:
            log.warning("Dropped a job that is not JSON")
        finally:
            job.delete(remove_from_queue=False)

    def _install_signal_handlers(self) -> None:
        """Leaves the process's own signal handlers in place.

        RQ's would finish a long file first; a job that is cut short costs only its repetition. RQ has no
        public way to leave them out, so its minor version is pinned for this override of a private method.
        """

    def subscribe(self) -> None:
        """Does nothing: we take no commands through Redis."""


class RedisWorker:
    """Takes jobs from Redis one at a time, sends heartbeats, and reconnects after an outage."""

    def __init__(self, connection: RedisConnection, work: Work) -> None:
        self._redis = connection
        self._work = work
        self._workers = WorkerRegistry(connection)
        self._name = secrets.token_hex(8)
        self._job: Job | None = None
        self._announcing = threading.RLock()
        self._heartbeats = PeriodicTask("heartbeat", self._send_heartbeat)
        # The heartbeat reports an outage once; RQ would every second.
        logging.getLogger("rq.worker").setLevel(logging.CRITICAL)

    def run(self, *, until_idle: bool = False) -> None:
        self._heartbeats.start()
        while True:
            with contextlib.suppress(RedisError), self._redis.connect() as redis:
                queues = [
                    Queue(self._redis.queue_name(priority), redis, serializer="json") for priority in Priority
                ]
                worker = _RqWorker(queues, connection=redis, serializer="json", worker_ttl=20)
                worker.handle = self._handle
                worker.work(burst=until_idle, logging_level="CRITICAL")
            if until_idle:
                return
            time.sleep(_RECONNECT_SECONDS)

    def shut_down(self) -> None:
        """Hands back the job in hand, so that another worker gets it at once."""
        self._heartbeats.stop()
        with contextlib.suppress(QueueUnavailableError):
            self._workers.withdraw(self._name)
            if self._job:
                self._release(self._job)

    def _send_heartbeat(self) -> float:
        self._announce()
        self._redis.show_health()
        return _HEARTBEAT_SECONDS

    def _announce(self) -> None:
        with self._announcing:
            job = self._job
            self._workers.announce(self._name, Heartbeat(job.key if job else None, self._work.problem()))

    def _handle(self, arguments: object) -> None:
        """Runs one job, or gives it up if too many workers have died on it."""
        try:
            [job] = msgspec.convert(arguments, tuple[Job])
        except msgspec.ValidationError as error:
            log.warning("Dropped a job that is not one of ours: %s", error)
            return
        self._job = job
        try:
            self._announce()
            with self._redis.use() as redis, redis.pipeline() as batch:
                key = self._redis.key("attempts", job.key)
                batch.incr(key)
                batch.expire(key, _ATTEMPTS_KEPT_SECONDS)
                attempts, _ = batch.execute()
            if attempts > MAX_ATTEMPTS:
                self._work.give_up(job, f"{MAX_ATTEMPTS} workers died on it, perhaps for lack of memory")
            else:
                self._work.work(job)
            self._release(job)
        except QueueUnavailableError as error:
            log.debug("The indexer will look at %s again: %s", job.path, error)
        finally:
            self._job = None

    def _release(self, job: Job) -> None:
        with self._redis.use() as redis, redis.pipeline() as batch:
            batch.delete(self._redis.key("attempts", job.key))
            batch.hdel(self._workers.unfinished, job.key)
            batch.execute()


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
