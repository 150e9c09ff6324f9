"""How the indexer, which has no database, learns whether DIR must remain a folder of projects."""

import time
from contextlib import suppress
from pathlib import Path

from lorebank_core.errors import QueueUnavailableError
from lorebank_core.stack.connection import RedisConnection

_REPEAT_SECONDS = 5.0


class LayoutChannel:
    """One flag in Redis. The gateway sets it ahead of any change on disk, so both find the same sources."""

    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection
        self._key = connection.key("stays-apart")
        self._last_heard = False
        self.due_at = 0.0
        """When to publish again, by the monotonic clock."""

    def publish(self, stays_apart: bool) -> None:
        with self._redis.use() as redis:
            redis.set(self._key, int(stays_apart))
        self.due_at = time.monotonic() + _REPEAT_SECONDS

    def stays_apart(self, directory: Path) -> bool:
        """The gateway's word, or its last while Redis is away or has forgotten."""
        with suppress(QueueUnavailableError), self._redis.use() as redis:
            if (flag := redis.get(self._key)) is not None:
                self._last_heard = flag == b"1"
        return self._last_heard
