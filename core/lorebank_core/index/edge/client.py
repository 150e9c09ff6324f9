"""The embedded index as each client sees it. Any client starts the host when none answers."""

import contextlib
import math
import secrets
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lorebank_core.errors import IndexFullError, IndexUnavailableError, RefusedError
from lorebank_core.index.edge import wire
from lorebank_core.index.edge.damage import SHARD_FOLDER, mark_damaged
from lorebank_core.index.edge.folders import own_folder
from lorebank_core.index.protocol import Answers, CandidateQuery, Change, Delete, Filter, Point, Upsert
from lorebank_core.system import local_socket
from lorebank_core.system.disk_room import full_disk_notice, is_full
from lorebank_core.system.local_service import LOG, ServiceClient

DEADLINE_SECONDS = 20.0

_HOST = "lorebank_core.index.edge.host"
_MOST_IDLE_CONNECTIONS = 8
# How a mapped file ends the host, if it is damaged or if its disk is full.
_CRASHES = {getattr(signal, name, None) for name in ("SIGBUS", "SIGSEGV", "SIGABRT")}
_BETWEEN_CRASHES_SECONDS = 60.0


ErasedAmong = Callable[[list[Point]], set[str]]
"""Gives the ids of the points whose text has gone from the store while they were being made."""


class EdgeIndex:
    """An Index that forwards each call to the host process, over a pool of connections. Also its Leases."""

    def __init__(
        self,
        data_dir: Path,
        name: str,
        dimensions: int,
        erased_among: ErasedAmong | None = None,
    ) -> None:
        self.name = name
        self._data_dir = data_dir
        self._folder = own_folder(data_dir) / name
        self._erased_among = erased_among
        self._epoch = ""
        self._host = ServiceClient(self._folder, _HOST, _MOST_IDLE_CONNECTIONS, [dimensions])
        self._starting = threading.Lock()
        self._last_crash = -math.inf
        self._closed = False

    def apply(self, changes: Sequence[Change]) -> None:
        while True:
            # It is read before the store is asked, so an erasure that the answer misses makes it outdated.
            epoch = self._epoch
            self._epoch = answered = self._call(wire.Apply(self._without_erased(changes), epoch), str)
            if answered == epoch:
                return

    def _without_erased(self, changes: Sequence[Change]) -> list[Change]:
        points = [point for change in changes if isinstance(change, Upsert) for point in change.points]
        if not (erased := self._erased_among(points) if self._erased_among and points else None):
            return list(changes)
        kept = (
            Upsert([each for each in change.points if each.id not in erased])
            if isinstance(change, Upsert)
            else change
            for change in changes
        )
        return [change for change in kept if not isinstance(change, Upsert) or change.points]

    def erase(self, deletions: Sequence[Delete]) -> None:
        request = wire.Erase(secrets.token_hex(8), list(deletions))
        while not self._call(request, bool):
            continue  # The host has waited already.

    def scan(self, where: Filter, fields: list[str] | None = None, *, dense: bool = False) -> list[Point]:
        points: list[Point] = []
        offset = None
        while True:
            page, offset = self._call(wire.Page(where, fields, dense, offset), tuple[list[Point], str | None])
            points += page
            if offset is None:
                return points

    def count(self, where: Filter) -> int:
        count: int = self._call(wire.Count(where), int)
        return count

    def query(self, searches: Sequence[CandidateQuery], look_up: Filter | None = None) -> Answers:
        answers: Answers = self._call(wire.Find(list(searches), look_up), Answers)
        return answers

    def hold(self, names: list[str]) -> set[str]:
        return set(self._call(wire.Lease(names), list[str]))

    def drop(self) -> None:
        from filelock import FileLock, Timeout

        self.close()
        if self._folder.exists():
            try:
                with FileLock(self._folder / local_socket.LOCK, timeout=DEADLINE_SECONDS / 2):
                    pass  # Its host has gone.
                shutil.rmtree(self._folder)
            except (Timeout, OSError) as error:
                raise IndexUnavailableError(f"{self._folder} is still in use. Delete it later.") from error

    def close(self) -> None:
        self._closed = True
        is_last = False
        for connection in self._host.take_idle():
            with connection, contextlib.suppress(OSError):
                is_last = self._result_of(_exchange(connection, wire.Goodbye(), time.monotonic() + 2), bool)
        with self._starting:
            if is_last and self._host.process:
                # In a container, our exit would kill the host in the middle of its last flush.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._host.process.wait(timeout=5)

    def _call(self, request: wire.Request, result_type: Any) -> Any:
        """Sends a request and returns its result, reconnecting until the deadline."""
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self._closed:
            connection = None
            try:
                connection = self._connection(deadline - time.monotonic())
                answer = _exchange(connection, request, deadline)
                # It is kept after a refusal too, or the host would end, and on a full disk none can start.
                if not self._closed:
                    self._host.give_back(connection)
                    connection = None
                return self._result_of(answer, result_type)
            except OSError as error:
                # The host has died or is leaving. Every request may be repeated to the next one.
                if time.monotonic() >= deadline:
                    raise self._unavailable(f"no answer in {DEADLINE_SECONDS:.0f} s: {error}") from error
                time.sleep(0.01)
            finally:
                if connection:
                    connection.close()
        raise IndexUnavailableError("Lorebank is shutting down.")

    def _connection(self, seconds: float) -> socket.socket:
        try:
            return self._host.take(seconds)
        except RefusedError as error:
            raise self._unavailable(str(error)) from error
        except OSError:
            self._start_host()
            raise

    def _result_of(self, answer: wire.Answer, result_type: Any) -> Any:
        if answer.error:
            raise self._unavailable(answer.error)
        return msgspec.msgpack.decode(answer.result, type=result_type)

    def _start_host(self) -> None:
        with self._starting:
            try:
                if not self._closed:
                    self._host.start(self._on_failure)
            except OSError as error:
                raise self._unavailable(str(error)) from error

    def _on_failure(self, status: int) -> None:
        if -status in _CRASHES:
            self._judge_crash()
        elif status > 0 and (self._folder / LOG).exists():
            raise self._unavailable(self._host.last_words())

    def _judge_crash(self) -> None:
        """A disk may have been full for only a moment. Damage stays, and so ends the next host too."""
        if is_full(self._folder):
            raise self._unavailable("it crashed")
        before, self._last_crash = self._last_crash, time.monotonic()
        if self._last_crash - before < _BETWEEN_CRASHES_SECONDS:
            mark_damaged(self._folder / SHARD_FOLDER)

    def _unavailable(self, reason: str) -> IndexUnavailableError:
        if is_full(self._folder):
            return IndexFullError(full_disk_notice(self._data_dir))
        return IndexUnavailableError(
            f"The embedded index failed ({reason[:300]}). "
            f"Check the disk and {self._folder / LOG}, and try again."
        )


def _exchange(connection: socket.socket, request: object, deadline: float) -> wire.Answer:
    said = local_socket.ask(connection, msgspec.msgpack.encode(request), deadline - time.monotonic())
    return msgspec.msgpack.decode(said, type=wire.Answer)
