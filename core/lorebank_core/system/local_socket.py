"""How this machine's processes talk: an owner-only socket in a folder, or else loopback behind a secret."""

import os
import secrets
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.file_identity import FileIdentity, identity_of

LOCK = "lock"
STALL_SECONDS = 1.0
"""A process that is silent for this long may have been suspended."""

_LENGTH = struct.Struct("!I")
_MACOS_PEER_PID = (0, 2)  # SOL_LOCAL and LOCAL_PEERPID, which Python does not name.
SOCKET = "socket"
_ADDRESS = "address"
_LONGEST_SOCKET_PATH = 100
_FIRST_MESSAGE_SECONDS = 10.0


def listen(folder: Path) -> tuple[socket.socket, str]:
    """The listener, and the secret that clients must show. Call it only while holding the folder's lock."""
    withdraw(folder)
    if hasattr(socket, "AF_UNIX"):
        listener = socket.socket(socket.AF_UNIX)
        try:
            with _socket_path(folder) as path:
                listener.bind(path)
            listener.listen(64)
            return listener, ""
        except OSError:
            listener.close()  # Some file systems have no sockets.
    listener = socket.create_server(("127.0.0.1", 0))
    secret = secrets.token_hex(16)
    with atomic_write(folder / _ADDRESS) as draft:
        draft.write_text(f"{listener.getsockname()[1]} {secret}")
    return listener, secret


def serve(listener: socket.socket, answer: Callable[[socket.socket], None]) -> NoReturn:
    """Gives each connection a thread of its own, so that a client which stops reading holds up nobody."""
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:  # Out of open files, or the client gave up.
            time.sleep(0.05)
        else:
            threading.Thread(target=answer, args=(connection,), daemon=True).start()


def identities(folder: Path) -> list[FileIdentity | None]:
    """Identifies the lock and listener files. If they change, the listener no longer owns the folder."""
    return [identity_of(folder / name) for name in (LOCK, SOCKET, _ADDRESS)]


def withdraw(folder: Path) -> None:
    for name in (SOCKET, _ADDRESS):
        (folder / name).unlink(missing_ok=True)


def connect(folder: Path, timeout: float) -> tuple[socket.socket, str]:
    """A connection, and the secret to show on it. Raises OSError if nobody listens."""
    if os.path.exists(folder / _ADDRESS) or not hasattr(socket, "AF_UNIX"):
        port, secret = (folder / _ADDRESS).read_text().split()
        connection = socket.create_connection(("127.0.0.1", int(port)), timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection, secret
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        with _socket_path(folder) as path:
            connection.connect(path)
    except OSError:
        connection.close()
        raise
    return connection, ""


def send(connection: socket.socket, body: bytes) -> None:
    """Sends a message, prefixed with its length."""
    connection.sendall(_LENGTH.pack(len(body)) + body)


def receive(connection: socket.socket, limit: int = 1 << 31) -> bytearray:
    [length] = _LENGTH.unpack(_receive_exactly(connection, _LENGTH.size))
    if length > limit:
        raise ConnectionError("the message is too long")
    return _receive_exactly(connection, length)


def receive_first(connection: socket.socket, limit: int) -> bytearray:
    """Receives the first message with a timeout, so that a silent connection cannot keep its thread."""
    connection.settimeout(_FIRST_MESSAGE_SECONDS)
    message = receive(connection, limit)
    connection.settimeout(None)
    return message


def ask(
    connection: socket.socket, body: bytes, seconds: float, is_alive: Callable[[], bool] = lambda: False
) -> bytearray:
    """Sends a message, and returns the answer. Raises OSError.

    When the time is up, a peer that `is_alive` is given it anew.
    A peer that stalls gets SIGCONT: one that was suspended with its parent would keep everyone waiting.
    """
    if connection.gettimeout() != STALL_SECONDS:
        connection.settimeout(STALL_SECONDS)
    patience = _Patience(connection, seconds, is_alive)
    rest = memoryview(_LENGTH.pack(len(body)) + body)
    while rest:
        rest = rest[patience.wait_for(connection.send, rest) :]
    [length] = _LENGTH.unpack(_receive_exactly(connection, _LENGTH.size, patience))
    return _receive_exactly(connection, length, patience)


def shut_down(connection: socket.socket) -> None:
    """Ends a connection, even one on which another thread is waiting."""
    with suppress(OSError):  # It has ended already.
        connection.shutdown(socket.SHUT_RDWR)


def is_own_user(connection: socket.socket) -> bool:
    """False if the system says that the peer is another user's process."""
    if sys.platform == "linux" and connection.family == socket.AF_UNIX:
        return _credentials(connection)[1] == os.geteuid()
    return True


class _Patience:
    """Repeats what has timed out on a connection, until a deadline."""

    def __init__(self, connection: socket.socket, seconds: float, is_alive: Callable[[], bool]) -> None:
        self._connection = connection
        self._seconds = seconds
        self._is_alive = is_alive
        self._deadline = time.monotonic() + seconds

    def wait_for(self, transfer: Callable[[memoryview], int], buffer: memoryview) -> int:
        while True:
            try:
                return transfer(buffer)
            except TimeoutError:
                if time.monotonic() >= self._deadline:
                    if not self._is_alive():
                        raise
                    self._deadline = time.monotonic() + self._seconds
                resume_peer(self._connection)


def _receive_exactly(connection: socket.socket, length: int, patience: _Patience | None = None) -> bytearray:
    buffer = bytearray(length)
    rest = memoryview(buffer)
    while rest:
        received = patience.wait_for(connection.recv_into, rest) if patience else connection.recv_into(rest)
        if not received:
            raise ConnectionError("the connection was closed")
        rest = rest[received:]
    return buffer


def resume_peer(connection: socket.socket) -> None:
    if sys.platform != "win32" and connection.family == socket.AF_UNIX:
        pid = (
            connection.getsockopt(*_MACOS_PEER_PID)
            if sys.platform == "darwin"
            else _credentials(connection)[0]
        )
        if pid > 0:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGCONT)


def _credentials(connection: socket.socket) -> tuple[int, ...]:
    """The peer's process, user and group, on Linux."""
    return struct.unpack("i2I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))


@contextmanager
def _socket_path(folder: Path) -> Iterator[str]:
    """A path to the socket within the limit of about 100 bytes. On Linux an open folder has a short name."""
    if len(os.fsencode(folder / SOCKET)) <= _LONGEST_SOCKET_PATH or not os.path.isdir("/proc/self/fd"):
        yield str(folder / SOCKET)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)
