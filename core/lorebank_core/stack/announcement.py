"""How the indexer and the workers, which have no database, learn the store's index and model."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar, cast

import msgspec
from msgspec import Struct

from lorebank_core.errors import IndexUnavailableError, QueueUnavailableError
from lorebank_core.index.protocol import Answers, CandidateQuery, Change, Delete, Filter, Index, Point
from lorebank_core.index.spec import INDEX_VERSION, IndexSpec
from lorebank_core.stack.connection import RedisConnection

Opened = TypeVar("Opened")

_REPEAT_SECONDS = 1.0


class Announcement(Struct, frozen=True):
    """The index that the gateway uses, as published in Redis."""

    store_id: str
    index: str
    spec: IndexSpec
    version: int = INDEX_VERSION
    stays_apart: bool = False
    """Whether DIR must remain a folder of projects, so that the indexer finds the gateway's sources."""


class Announcer:
    """Publishes the gateway's announcement. Its `step` is to be repeated, since Redis may forget."""

    def __init__(
        self,
        connection: RedisConnection,
        announcement: Callable[[], Announcement],
        is_current: Callable[[], bool] = lambda: True,
    ) -> None:
        self._redis = connection
        self._is_current = is_current
        self._announcement = announcement
        self._has_announced = False

    def step(self) -> float:
        announced, ours = _read_announcement(self._redis), self._announcement()
        if announced and announced.store_id != ours.store_id and self._has_announced:
            raise QueueUnavailableError(
                f"Another store's gateway has taken over the workers at {self._redis.label}. "
                "Give each stack its own LOREBANK_NAMESPACE, and restart this one."
            )
        # After `reindex`, a replica that has yet to switch must not call the workers back.
        if announced != ours and self._is_current():
            with self._redis.use() as redis:
                redis.set(self._redis.key("index"), msgspec.json.encode(ours))
        self._has_announced = True
        return _REPEAT_SECONDS


class Follower(Generic[Opened]):
    """Tracks the announcement: opens what is announced, and closes what that replaces."""

    def __init__(
        self,
        connection: RedisConnection,
        open_: Callable[[Announcement], Opened],
        close: Callable[[Opened], None],
    ) -> None:
        self._redis = connection
        self._open = open_
        self._close = close
        self._lock = threading.Lock()
        self._announcement: Announcement | None = None
        self._cached_until = 0.0
        self.latest: Opened | None = None

    def current(self) -> Opened:
        with self._lock:
            if time.monotonic() >= self._cached_until or self.latest is None:
                self._follow(_read_announcement(self._redis))
                self._cached_until = time.monotonic() + _REPEAT_SECONDS
            if self.latest is None:
                raise IndexUnavailableError("Waiting for the gateway to name the index.")
            return self.latest

    def _follow(self, announced: Announcement | None) -> None:
        if announced and announced.version != INDEX_VERSION:
            raise IndexUnavailableError(
                f"The gateway's index, {announced.index}, was built by an incompatible version of Lorebank. "
                "Run the same version in every service."
            )
        if announced and (not self._announcement or announced.index != self._announcement.index):
            old = self.latest
            self.latest = self._open(announced)
            self._announcement = announced
            if old is not None:
                self._close(old)


class FollowedLayout:
    """Tells the indexer whether DIR stays a folder of projects, as the gateway last announced it."""

    def __init__(self, connection: RedisConnection) -> None:
        self._redis = connection
        self._stays_apart = False

    def stays_apart(self, directory: Path) -> bool:
        with suppress(QueueUnavailableError):
            if announced := _read_announcement(self._redis):
                self._stays_apart = announced.stays_apart
        return self._stays_apart


class FollowedIndex:
    """An Index that forwards each call to whichever index is announced."""

    name = "the gateway's index"

    def __init__(self, connection: RedisConnection, open_: Callable[[Announcement], Index]) -> None:
        self._follower = Follower(connection, open_, lambda index: index.close())

    def apply(self, changes: Sequence[Change]) -> None:
        self._follower.current().apply(changes)

    def scan(self, where: Filter, fields: list[str] | None = None, *, dense: bool = False) -> list[Point]:
        return self._follower.current().scan(where, fields, dense=dense)

    def count(self, where: Filter) -> int:
        return self._follower.current().count(where)

    def query(self, searches: Sequence[CandidateQuery], look_up: Filter | None = None) -> Answers:
        return self._follower.current().query(searches, look_up)

    def erase(self, deletions: Sequence[Delete]) -> str | None:
        return self._follower.current().erase(deletions)

    def drop(self) -> None:
        self._follower.current().drop()

    def close(self) -> None:
        if self._follower.latest:
            self._follower.latest.close()


def _read_announcement(connection: RedisConnection) -> Announcement | None:
    with connection.use() as redis:
        text = cast(bytes | None, redis.get(connection.key("index")))
    try:
        return msgspec.json.decode(text, type=Announcement) if text else None
    except msgspec.ValidationError:
        return None  # Redis outlasts an upgrade, and has the last release's until the gateway replaces it.
