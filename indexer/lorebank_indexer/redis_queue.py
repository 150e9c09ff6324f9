"""The producer's side of the stack's job queue: RQ, with a queue for each priority."""

import logging
import secrets
import time

import msgspec
from rq import Queue
from rq.job import Job as RqJob

from lorebank_core.jobs import Job, Priority
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.worker_registry import JOB_FUNCTION, WorkerRegistry

log = logging.getLogger(__name__)

# Between leaving its queue and showing in a worker's heartbeat, a job is nowhere.
_HANDOVER_SECONDS = 3.0
_NO_TIMEOUT = -1


class RedisQueue:
    """A JobQueue in Redis. A job that is in no queue and that no live worker names has ended."""

    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection
        self._workers = WorkerRegistry(connection)
        self._queues = {
            priority: Queue(connection.queue_name(priority), connection.client, serializer="json")
            for priority in Priority
        }
        self._missing_since: dict[str, float] = {}

    def submit(self, job: Job) -> None:
        with self._redis.use() as redis, redis.pipeline() as batch:
            if earlier := redis.hget(self._workers.unfinished, job.key):
                earlier_id = earlier.decode() if isinstance(earlier, bytes) else earlier
                less_urgent = (self._queues[priority] for priority in Priority if priority > job.priority)
                if not any(queue.remove(earlier_id) for queue in less_urgent):
                    return  # The earlier job is running, or is at least as urgent.
                redis.delete(RqJob.key_for(earlier_id))
            # RQ's own retries and failure records are not needed: the indexer asks again until it is done.
            queued = self._queues[job.priority].enqueue_call(
                JOB_FUNCTION,
                [msgspec.to_builtins(job)],
                job_id=secrets.token_hex(12),
                description=job.path,
                timeout=_NO_TIMEOUT,
                result_ttl=0,
                failure_ttl=60,
                pipeline=batch,
            )
            batch.hset(self._workers.unfinished, job.key, queued.id)
            batch.execute()

    def outstanding(self) -> set[str]:
        with self._redis.use() as redis, redis.pipeline() as batch:
            for queue in self._queues.values():
                batch.lrange(queue.key, 0, -1)
            batch.hgetall(self._workers.unfinished)
            *queued, unfinished = batch.execute()
            waiting = {job_id for job_ids in queued for job_id in job_ids}
            running = {worker.job for worker in self._workers.workers()}
            ids = {key.decode(): job_id for key, job_id in unfinished.items()}
            now = time.monotonic()
            self._missing_since = {
                key: self._missing_since.get(key, now)
                for key in ids
                if ids[key] not in waiting and key not in running
            }
            lost = [key for key, since in self._missing_since.items() if now - since > _HANDOVER_SECONDS]
            for key in lost:
                log.warning("A worker died on %s; it will be queued again", key.partition(":")[2])
                redis.hdel(self._workers.unfinished, key)
                redis.delete(RqJob.key_for(ids.pop(key).decode()))
        return set(ids)
