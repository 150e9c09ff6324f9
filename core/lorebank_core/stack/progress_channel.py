"""The channel through Redis for the indexer's progress and timelines, and for the gateway's requests."""

import contextlib
import threading
import time
from collections import deque
from typing import cast

import msgspec

from lorebank_core.code_history.current import TimelineKeeper
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.errors import QueueUnavailableError
from lorebank_core.progress import Progress
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.worker_registry import WorkerRegistry
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.source_set import SourceSet

_POLL_SECONDS = 0.2
_LIFETIME_SECONDS = 6
_MAX_REQUESTS = 1000
_REDISCOVERY_SECONDS = 2.0
_MISMATCH_GRACE_SECONDS = 90.0

# A source's id and a path to look at, or None for everything.
_Request = tuple[str, str] | None

_TIMELINES = "timelines"
_REQUESTS = "timeline-requests"


class ProgressPublisher:
    """Runs beside the indexer: publishes its progress, and hands it the gateway's requests."""

    def __init__(self, connection: RedisConnection, indexing: TimelineKeeper) -> None:
        self._redis = connection
        self._indexer = indexing
        self._workers = WorkerRegistry(connection)
        self._published = b""
        self._loop = PeriodicTask("publisher", self._publish)

    def start(self) -> None:
        self._loop.start()

    def stop(self) -> None:
        self._loop.stop()
        with contextlib.suppress(QueueUnavailableError), self._redis.use() as redis:
            redis.delete(self._redis.key("progress"))

    def _publish(self) -> float:
        progress = self._indexer.progress()
        publish_timelines(self._redis, self._indexer, progress)
        problems = progress.problems | self._worker_problems()
        text = msgspec.json.encode(msgspec.structs.replace(progress, problems=problems))
        key = self._redis.key("progress")
        with self._redis.use() as redis:
            if text != self._published or not redis.expire(key, _LIFETIME_SECONDS):
                redis.set(key, text, ex=_LIFETIME_SECONDS)
                self._published = text
            requests = cast(list[bytes] | None, redis.lpop(self._redis.key("requests"), _MAX_REQUESTS))
        for raw in requests or ():
            request = msgspec.json.decode(raw, type=_Request)
            if request:
                self._indexer.request_check(*request)
            else:
                self._indexer.rescan()
        self._redis.show_health()
        return _POLL_SECONDS

    def _worker_problems(self) -> dict[str, str]:
        workers = self._workers.workers()
        if not workers:
            return {"worker": "No worker is running, so changed files are not being indexed. Start one."}
        problem = next((each.problem for each in workers if each.problem), None)
        return {"worker": f"A worker is held up. {problem}"} if problem else {}


class RemoteIndexer:
    """The gateway's IndexerHandle for an indexer in another process. Calls never wait for Redis."""

    def __init__(self, connection: RedisConnection, sources: SourceSet) -> None:
        self._redis = connection
        self._sources = sources
        self._requests: deque[_Request] = deque(maxlen=_MAX_REQUESTS)
        self._progress = Progress()
        self._timelines = ReceivedTimelines(connection)
        self._polled_at = self._agreed_at = self._rediscovered_at = time.monotonic()
        self._has_polled = threading.Event()
        self._loop = PeriodicTask("progress", self._poll)

    def start(self) -> None:
        self._loop.start()
        self._has_polled.wait(1)

    def stop(self) -> None:
        self._loop.stop()

    def progress(self) -> Progress:
        if failure := self._loop.failure:
            return self._with_problem("redis", failure)
        if time.monotonic() - self._polled_at > _LIFETIME_SECONDS:
            problem = f"{self._redis.label} does not answer, so changed files are not being indexed."
            return self._with_problem("redis", problem)
        return self._progress

    def request_check(self, source_id: str, path: str) -> None:
        self._requests.append((source_id, path))
        self._loop.wake()

    def rescan(self) -> None:
        self._requests.append(None)
        self._loop.wake()

    def timeline(self, source_id: str) -> Timeline | None:
        return self._timelines.by_source.get(source_id)

    def refresh_timeline(self, source_id: str) -> None:
        self._timelines.request(source_id)
        self._loop.wake()

    def _with_problem(self, part: str, problem: str) -> Progress:
        return Progress(self._progress.sources, {part: problem}, timelines=self._progress.timelines)

    def _poll(self) -> float:
        requests = {self._requests.popleft() for _ in range(len(self._requests))}
        with self._redis.use() as redis, redis.pipeline() as batch:
            if requests:
                key = self._redis.key("requests")
                batch.rpush(key, *map(msgspec.json.encode, requests))
                batch.ltrim(key, -_MAX_REQUESTS, -1)
            batch.get(self._redis.key("progress"))
            text = batch.execute()[-1]
        if text is None:
            problem = "The indexer is not running, so changed files are not being indexed. Start it."
            self._progress = self._with_problem("indexer", problem)
        else:
            progress = msgspec.json.decode(text, type=Progress)
            self._timelines.receive(progress)
            self._progress = self._compared_with_our_sources(progress)
        self._polled_at = time.monotonic()
        self._has_polled.set()
        return _POLL_SECONDS

    def _compared_with_our_sources(self, progress: Progress) -> Progress:
        """Reconciles the indexer's sources with ours, and adds a problem if they keep differing.

        The indexer is first to see a new project folder; a folder that only we see is a fault.
        """
        now = time.monotonic()
        ours = {source.id for source in self._sources.current}
        if ours != progress.sources.keys() and now - self._rediscovered_at > _REDISCOVERY_SECONDS:
            self._rediscovered_at = now
            self._sources.refresh()
        only_ours = (source for source in self._sources.current if source.id not in progress.sources)
        if progress.problems or not any(source.is_here() for source in only_ours):
            self._agreed_at = now
        elif now - self._agreed_at > _MISMATCH_GRACE_SECONDS:
            progress.problems["indexer"] = (
                "The indexer does not have all of the gateway's folders. "
                "Give both the same mounts, DIR and --exclude."
            )
        return progress


def publish_timelines(connection: RedisConnection, indexer: TimelineKeeper, progress: Progress) -> None:
    """Brings the timelines in Redis up to date, and hands the indexer the gateway's requests."""
    current = {each.version: each for each in map(indexer.timeline, progress.timelines) if each}
    key = connection.key(_TIMELINES)
    with connection.use() as redis:
        published = {version.decode() for version in cast(list[bytes], redis.hkeys(key))}
        for version in current.keys() - published:
            redis.hset(key, mapping={version: msgspec.msgpack.encode(current[version])})
        if unwanted := published - current.keys():
            redis.hdel(key, *unwanted)
        requests = cast(list[bytes] | None, redis.lpop(connection.key(_REQUESTS), _MAX_REQUESTS))
    for source_id in requests or ():
        indexer.refresh_timeline(source_id.decode())


class ReceivedTimelines:
    """The gateway's copies of the timelines that the indexer publishes in Redis."""

    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection
        self._requests: deque[str] = deque(maxlen=_MAX_REQUESTS)
        self.by_source: dict[str, Timeline] = {}

    def request(self, source_id: str) -> None:
        self._requests.append(source_id)

    def receive(self, progress: Progress) -> None:
        """Sends the requests, and fetches what is new. A source keeps its timeline until it has the next."""
        known = {each.version: each for each in self.by_source.values()}
        wanted = {each.version for each in progress.timelines.values() if each.version}
        with self._redis.use() as redis:
            if requests := {self._requests.popleft() for _ in range(len(self._requests))}:
                redis.rpush(self._redis.key(_REQUESTS), *requests)
                redis.ltrim(self._redis.key(_REQUESTS), -_MAX_REQUESTS, -1)
            for version in wanted - known.keys():
                if data := cast(bytes | None, redis.hget(self._redis.key(_TIMELINES), version)):
                    known[version] = msgspec.msgpack.decode(data, type=Timeline).prepare()
        found = {
            id_: known.get(each.version) or self.by_source.get(id_)
            for id_, each in progress.timelines.items()
        }
        self.by_source = {id_: timeline for id_, timeline in found.items() if timeline}
