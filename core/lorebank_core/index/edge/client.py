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

from lorebank_core.errors import IndexFullError, IndexUnavailableError
from lorebank_core.index.edge import wire
from lorebank_core.index.edge.damage import SHARD_FOLDER, mark_damaged
from lorebank_core.index.edge.folders import own_folder
from lorebank_core.index.protocol import CandidateQuery, CandidateSet, Change, Delete, Filter, Point
from lorebank_core.system import local_socket
from lorebank_core.system.detached import last_words, resume, start_detached
from lorebank_core.system.disk_room import full_disk_notice, is_full

DEADLINE_SECONDS = 20.0

_LOG = "host.log"
_HOST = "lorebank_core.index.edge.host"
_MOST_IDLE_CONNECTIONS = 8
# How a mapped file ends the host, if it is damaged or if its disk is full.
_CRASHES = {getattr(signal, name, None) for name in ("SIGBUS", "SIGSEGV", "SIGABRT")}
_BETWEEN_CRASHES_SECONDS = 60.0


class EdgeIndex:
    """An Index that forwards each call to the host process, over a pool of connections. Also its Leases."""

    def __init__(
        self,
        data_dir: Path,
        name: str,
        dimensions: int,
        without_erased: Callable[[Sequence[Change]], list[Change]] = list,
    ) -> None:
        self.name = name
        self._data_dir = data_dir
        self._folder = own_folder(data_dir) / name
        self._without_erased = without_erased
        self._epoch = ""
        self._dimensions = dimensions
        self._client_id = secrets.token_hex(8)
        self._idle_connections: list[socket.socket] = []
        self._starting = threading.Lock()
        self._host: subprocess.Popen[bytes] | None = None
        self._last_crash = -math.inf
        self._closed = False

    def apply(self, changes: Sequence[Change]) -> None:
        while True:
            # It is read before the store is asked, so an erasure that the answer misses makes it outdated.
            epoch = self._epoch
            self._epoch = answered = self._call(wire.Apply(self._without_erased(changes), epoch), str)
            if answered == epoch:
                return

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

    def candidates(self, query: CandidateQuery) -> CandidateSet:
        found: CandidateSet = self._call(wire.Find(query), CandidateSet)
        return found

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
        while self._idle_connections:
            with self._idle_connections.pop() as connection, contextlib.suppress(OSError):
                is_last = self._result_of(_exchange(connection, wire.Goodbye(), time.monotonic() + 2), bool)
        with self._starting:
            if is_last and self._host:
                # In a container, our exit would kill the host in the middle of its last flush.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._host.wait(timeout=5)

    def _call(self, request: wire.Request, result_type: Any) -> Any:
        """Sends a request and returns its result, reconnecting until the deadline."""
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self._closed:
            connection = None
            try:
                connection = self._connection(deadline)
                answer = _exchange(connection, request, deadline)
                # It is kept after a refusal too, or the host would end, and on a full disk none can start.
                if not self._closed and len(self._idle_connections) < _MOST_IDLE_CONNECTIONS:
                    self._idle_connections.append(connection)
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

    def _connection(self, deadline: float) -> socket.socket:
        with contextlib.suppress(IndexError):
            return self._idle_connections.pop()
        try:
            connection, secret = local_socket.connect(self._folder, local_socket.STALL_SECONDS)
        except OSError:
            self._start_host()
            raise
        try:
            hello = wire.Hello(self._client_id, secret, wire.VERSION)
            self._result_of(_exchange(connection, hello, deadline), None)
        except (OSError, IndexUnavailableError):
            connection.close()
            raise
        return connection

    def _result_of(self, answer: wire.Answer, result_type: Any) -> Any:
        if answer.error:
            raise self._unavailable(answer.error)
        return msgspec.msgpack.decode(answer.result, type=result_type)

    def _start_host(self) -> None:
        with self._starting:
            if self._closed:
                return
            if self._host and self._host.poll() is None:
                resume(self._host)
                return
            ended, self._host = self._host, None
            log = self._folder / _LOG
            try:
                if ended and -ended.returncode in _CRASHES:
                    self._judge_crash()
                elif ended and ended.returncode > 0 and log.exists():
                    raise self._unavailable(last_words(log))
                if not self._folder.parent.exists():  # It was deleted; `parents` would not make it private.
                    self._folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._folder.mkdir(exist_ok=True, mode=0o700)
                self._host = start_detached(_HOST, [self._folder, self._dimensions], log)
            except OSError as error:
                raise self._unavailable(str(error)) from error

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
            f"Check the disk and {self._folder / _LOG}, and try again."
        )


def _exchange(connection: socket.socket, request: object, deadline: float) -> wire.Answer:
    said = local_socket.ask(connection, msgspec.msgpack.encode(request), deadline - time.monotonic())
    return msgspec.msgpack.decode(said, type=wire.Answer)
