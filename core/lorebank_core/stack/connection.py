"""The connection to Redis, and the names of what we keep there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from lorebank_core.errors import InvalidInputError, QueueUnavailableError
from lorebank_core.jobs import Priority
from lorebank_core.settings import without_secrets

_TIMEOUT_SECONDS = 3.0


class RedisConnection:
    """A Redis client, with the namespace that keeps one stack's keys apart from another's."""

    def __init__(self, url: str, namespace: str, health_file: Path | None = None) -> None:
        self.label = f"Redis at {without_secrets(url)}"
        self._url = url
        self._namespace = namespace
        self._health_file = health_file
        self.client = self.connect()

    def connect(self) -> Redis:
        try:
            return Redis.from_url(
                self._url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                # Once, for a connection that a restart has closed. Our loops do the rest of the waiting.
                retry=Retry(NoBackoff(), 1),
            )
        except (ValueError, TypeError) as error:
            raise InvalidInputError(f"LOREBANK_REDIS_URL cannot be used: {error}") from error

    @contextmanager
    def use(self) -> Iterator[Redis]:
        """Yields the client, and turns its errors into QueueUnavailableError."""
        try:
            yield self.client
        except RedisError as error:
            raise QueueUnavailableError(
                f"{self.label} is down ({str(error)[:200].rstrip('.')}), so changed files are not being "
                "indexed. Check that it is running, and LOREBANK_REDIS_URL."
            ) from error

    def key(self, *parts: str) -> str:
        return ":".join((self._namespace, *parts))

    def queue_name(self, priority: Priority) -> str:
        return f"{self._namespace}-{priority.name.lower()}"

    def show_health(self) -> None:
        """Touches the health file, if there is one, to show that this process is working."""
        if self._health_file:
            self._health_file.touch()

    def close(self) -> None:
        self.client.close()
