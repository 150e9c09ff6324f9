"""The indexer's progress on its way to the gateway, and the gateway's requests on their way back."""

import contextlib
import threading
import time
from collections import deque
from typing import cast

import msgspec

from lorebank_core.errors import QueueUnavailableError
from lorebank_core.progress import IndexerHandle, Progress
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.worker_registry import WorkerRegistry
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.source_set import SourceSet

_BEAT_SECONDS = 0.2
_LIFETIME_SECONDS = 6
_MOST_REQUESTS = 1000
_REDISCOVERY_SECONDS = 2.0
_PATIENCE_WITH_STRANGERS_SECONDS = 90.0

# A source's id and a path to look at, or None for everything.
_Request = tuple[str, str] | None


class ProgressPublisher:
    """Runs beside the indexer."""

    def __init__(self, connection: RedisConnection, indexing: IndexerHandle) -> None:
        self._redis = connection
        self._indexing = indexing
        self._workers = WorkerRegistry(connection)
        self._published = b""
        self._loop = PeriodicTask("publisher", self._beat)

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()
        with contextlib.suppress(QueueUnavailableError), self._redis.use() as redis:
            redis.delete(self._redis.key("progress"))

    def _beat(self) -> float:
        progress = self._indexing.progress()
        text = msgspec.json.encode(Progress(progress.sources, progress.problems | self._worker_problems()))
        key = self._redis.key("progress")
        with self._redis.use() as redis:
            if text != self._published or not redis.expire(key, _LIFETIME_SECONDS):
                redis.set(key, text, ex=_LIFETIME_SECONDS)
                self._published = text
            requests = cast(list[bytes] | None, redis.lpop(self._redis.key("requests"), _MOST_REQUESTS))
        for raw in requests or ():
            if request := msgspec.json.decode(raw, type=_Request):
                self._indexing.request_check(*request)
            else:
                self._indexing.rescan()
        self._redis.show_health()
        return _BEAT_SECONDS

    def _worker_problems(self) -> dict[str, str]:
        workers = self._workers.workers()
        if not workers:
            return {"worker": "No worker is running, so changed files are not being indexed. Start one."}
        problem = next((each.problem for each in workers if each.problem), None)
        return {"worker": f"A worker is held up. {problem}"} if problem else {}


class RemoteIndexer:
    """The indexer of another process. Calls never wait for Redis."""

    def __init__(self, connection: RedisConnection, sources: SourceSet) -> None:
        self._redis = connection
        self._sources = sources
        self._requests: deque[_Request] = deque(maxlen=_MOST_REQUESTS)
        self._progress = Progress()
        self._heard_at = self._agreed_at = self._rediscovered_at = time.monotonic()
        self._has_listened = threading.Event()
        self._loop = PeriodicTask("bulletin", self._listen)

    def start(self) -> None:
        self._loop.start()
        self._has_listened.wait(1)

    def stop(self) -> None:
        self._loop.stop()

    def progress(self) -> Progress:
        if failure := self._loop.failure:
            return Progress(self._progress.sources, {"redis": failure})
        if time.monotonic() - self._heard_at > _LIFETIME_SECONDS:
            silence = f"{self._redis.label} does not answer, so changed files are not being indexed."
            return Progress(self._progress.sources, {"redis": silence})
        return self._progress

    def request_check(self, source_id: str, path: str) -> None:
        self._requests.append((source_id, path))
        self._loop.wake()

    def rescan(self) -> None:
        self._requests.append(None)
        self._loop.wake()

    def _listen(self) -> float:
        requests = {self._requests.popleft() for _ in range(len(self._requests))}
        with self._redis.use() as redis, redis.pipeline() as batch:
            if requests:
                key = self._redis.key("requests")
                batch.rpush(key, *map(msgspec.json.encode, requests))
                batch.ltrim(key, -_MOST_REQUESTS, -1)
            batch.get(self._redis.key("progress"))
            text = batch.execute()[-1]
        if text is None:
            absence = "The indexer is not running, so changed files are not being indexed. Start it."
            self._progress = Progress(self._progress.sources, {"indexer": absence})
        else:
            self._progress = self._compared_with_our_sources(msgspec.json.decode(text, type=Progress))
        self._heard_at = time.monotonic()
        self._has_listened.set()
        return _BEAT_SECONDS

    def _compared_with_our_sources(self, progress: Progress) -> Progress:
        """The indexer is first to see a new project folder; a folder that only we see is a fault."""
        now = time.monotonic()
        ours = {source.id for source in self._sources.current}
        if ours != progress.sources.keys() and now - self._rediscovered_at > _REDISCOVERY_SECONDS:
            self._rediscovered_at = now
            self._sources.refresh()
        if progress.problems or all(
            s.id in progress.sources or not s.is_here() for s in self._sources.current
        ):
            self._agreed_at = now
        elif now - self._agreed_at > _PATIENCE_WITH_STRANGERS_SECONDS:
            progress.problems["indexer"] = (
                "The indexer does not have all of the gateway's folders. "
                "Give both the same mounts, DIR and --exclude."
            )
        return progress
