"""A process that this machine's clients share: any of them starts it, and it ends with the last.

The resident and the embedded index's host are both such a service. Each has a folder with its lock, its
socket and its log.
"""

import hmac
import json
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from lorebank_core.errors import RefusedError
from lorebank_core.system import local_socket

LOG = "log"

VERSION = 3
"""The protocol version. Raise it to tell old clients to restart, since they start the upgraded service."""

_FIRST_CLIENT_SECONDS = 3.0
_MOST_HELLO_BYTES = 1 << 20
_MOST_LOG_BYTES = 1 << 20
_OTHER_VERSION = "Lorebank has been upgraded since this client started it. Restart the client."


class Hello(Struct):
    """The first message on a connection, as JSON. Every version's has `version` and `secret`."""

    version: int
    secret: str
    client: str = ""
    opening: Any = None
    """Whatever else the service wants to know at the start."""


class Service:
    """Listens in a folder, and counts its clients. Raises OSError if another process has the folder."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock  # Clients import this module too, and need no lock.

        self.folder = folder
        self.lock = FileLock(folder / local_socket.LOCK, timeout=0, thread_local=False)
        self.lock.acquire()
        self._listener, self._secret = local_socket.listen(folder)
        self._identities = local_socket.identities(folder)
        self._counting = threading.Lock()
        self.clients: Counter[str] = Counter()
        self.unused = threading.Event()
        """Set for good when the last client has gone, or none has come."""

    def start(self, serve: Callable[[socket.socket, Hello], None]) -> None:
        """Gives each connection to `serve` on its own thread. `serve` must `greet` the connection."""

        def answer(connection: socket.socket) -> None:
            # Either error says that the client has gone, or never was one.
            with connection, suppress(OSError, msgspec.DecodeError):
                hello = msgspec.json.decode(
                    local_socket.receive_first(connection, _MOST_HELLO_BYTES), type=Hello
                )
                if not hmac.compare_digest(hello.secret.encode(), self._secret.encode()):
                    return
                if hello.version == VERSION:
                    serve(connection, hello)
                else:
                    greet(connection, _OTHER_VERSION)

        threading.Thread(target=local_socket.serve, args=(self._listener, answer), daemon=True).start()
        timer = threading.Timer(_FIRST_CLIENT_SECONDS, self._leave, [Counter()])
        timer.daemon = True
        timer.start()

    @contextmanager
    def used_by(self, client: str) -> Iterator[None]:
        """A block during which the service does not end. Raises OSError if it is ending already."""
        with self._counting:
            if self.unused.is_set():
                raise ConnectionError("the service is ending")
            self.clients[client] += 1
        try:
            yield
        finally:
            self._leave(Counter([client]))

    def is_in_place(self) -> bool:
        """False if the service's folder was deleted, or belongs to another process by now."""
        return local_socket.identities(self.folder) == self._identities

    def withdraw(self) -> None:
        """Takes the socket away, so that the next client starts another process."""
        local_socket.withdraw(self.folder)
        self._identities = local_socket.identities(self.folder)

    def _leave(self, clients: Counter[str]) -> None:
        with self._counting:
            self.clients -= clients
            if not self.clients:
                self.unused.set()


def greet(connection: socket.socket, refusal: str = "") -> None:
    """Answers a hello. Every version reads this form, so an older client can be told to restart."""
    local_socket.send(connection, json.dumps({"refusal": refusal}).encode())


@dataclass
class ServiceClient:
    """Starts a service, and keeps a few connections to it. Methods raise OSError."""

    folder: Path
    module: str
    """The service's Python module, which is run with the folder and `arguments`."""
    most_idle: int
    arguments: Sequence[object] = ()
    environment: Mapping[str, str] | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    idle: list[socket.socket] = field(default_factory=list)
    process: "subprocess.Popen[bytes] | None" = None
    """The service process that this client started last."""

    def take(self, seconds: float) -> socket.socket:
        with suppress(IndexError):
            return self.idle.pop()
        return self.connect(seconds)

    def give_back(self, connection: socket.socket) -> None:
        if len(self.idle) < self.most_idle:
            self.idle.append(connection)
        else:
            connection.close()

    def take_idle(self) -> Iterator[socket.socket]:
        with suppress(IndexError):
            while True:
                yield self.idle.pop()

    def connect(self, seconds: float, opening: object = None) -> socket.socket:
        """Connects to the service and says hello. Raises RefusedError as well as OSError."""
        connection, secret = local_socket.connect(self.folder, local_socket.STALL_SECONDS)
        try:
            if not local_socket.is_own_user(connection):
                raise RefusedError(f"Another user listens in {self.folder}. Remove that folder.")
            hello = msgspec.json.encode(Hello(VERSION, secret, self.id, opening))
            if refusal := json.loads(local_socket.ask(connection, hello, seconds))["refusal"]:
                raise RefusedError(refusal)
        except (OSError, RefusedError):
            connection.close()
            raise
        return connection

    def start(self, on_failure: Callable[[int], None]) -> None:
        """Starts a process, unless our last one is still there. `on_failure` hears how that has failed."""
        if self.process and self.process.poll() is None:
            resume(self.process)
            return
        ended, self.process = self.process, None
        if ended and ended.returncode:
            on_failure(ended.returncode)
        # With `parents`, only the last folder would be private.
        self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder.mkdir(exist_ok=True, mode=0o700)
        log = self.folder / LOG
        with log.open("wb" if log.exists() and log.stat().st_size > _MOST_LOG_BYTES else "ab") as output:
            self.process = subprocess.Popen(
                # -P keeps the working directory, which may be anybody's repository, off the import path.
                [sys.executable, "-P", "-m", self.module, *map(str, [self.folder, *self.arguments])],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment,
                # It is spared the signals meant for one client, and must not hold that one's folder either.
                cwd=Path(sys.executable).anchor,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        threading.Thread(target=self.process.wait, name="reaper", daemon=True).start()

    def last_words(self) -> str:
        """Why the process has failed."""
        return (self.folder / LOG).read_text(errors="replace").strip().rpartition("\n")[2][:300]


def resume(process: "subprocess.Popen[bytes]") -> None:
    """Has a child go on if it was suspended, and otherwise does nothing."""
    if sys.platform != "win32":
        process.send_signal(signal.SIGCONT)
