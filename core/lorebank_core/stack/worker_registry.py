"""The record in Redis of which workers are alive, and which jobs are not finished.

RQ takes minutes to notice a dead worker. Ours renew a short-lived entry that names their job.
"""

from typing import cast

import msgspec
from msgspec import Struct

from lorebank_core.stack.connection import RedisConnection

HEARTBEAT_LIFETIME_SECONDS = 10
JOB_FUNCTION = "lorebank.index_file"
"""Only a label: a worker does the same with every job, and never imports what a job names."""


class Heartbeat(Struct):
    """What a live worker reports about itself."""

    job: str | None = None
    """The key of the job in hand."""
    problem: str | None = None


class WorkerRegistry:
    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection
        self._names = connection.key("workers")
        self.unfinished = connection.key("jobs")
        """The name of a hash from each unfinished job's key to its id in RQ."""

    def announce(self, name: str, heartbeat: Heartbeat) -> None:
        with self._redis.use() as redis, redis.pipeline() as batch:
            batch.set(
                self._redis.key("worker", name), msgspec.json.encode(heartbeat), ex=HEARTBEAT_LIFETIME_SECONDS
            )
            batch.sadd(self._names, name)
            batch.execute()

    def withdraw(self, name: str) -> None:
        with self._redis.use() as redis:
            redis.delete(self._redis.key("worker", name))

    def workers(self) -> list[Heartbeat]:
        """Returns the live workers' heartbeats, and forgets the workers whose heartbeat has expired."""
        with self._redis.use() as redis:
            names = [name.decode() for name in cast(set[bytes], redis.smembers(self._names))]
            keys = [self._redis.key("worker", name) for name in names]
            entries = cast(list[bytes | None], redis.mget(keys)) if keys else []
            if gone := [name for name, entry in zip(names, entries, strict=True) if entry is None]:
                redis.srem(self._names, *gone)
        return [msgspec.json.decode(entry, type=Heartbeat) for entry in entries if entry]
