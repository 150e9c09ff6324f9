"""Where the host listens: an owner-only socket in the index's folder, or else loopback behind a secret."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.file_identity import FileIdentity, identity_of

LOCK = "lock"
SHARD_FOLDER = "shard"

_SOCKET = "socket"
_ADDRESS = "address"
_LONGEST_SOCKET_PATH = 100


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


def identities(folder: Path) -> list[FileIdentity | None]:
    """Of the lock and the listener's file. If they change, the folder is no longer its host's."""
    return [identity_of(folder / name) for name in (LOCK, _SOCKET, _ADDRESS)]


def withdraw(folder: Path) -> None:
    for name in (_SOCKET, _ADDRESS):
        (folder / name).unlink(missing_ok=True)


def connect(folder: Path, timeout: float) -> tuple[socket.socket, str]:
    """A connection to the host, and the secret to show it. Raises OSError if no host listens."""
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


@contextmanager
def _socket_path(folder: Path) -> Iterator[str]:
    """A path to the socket within the limit of about 100 bytes. On Linux an open folder has a short name."""
    if len(os.fsencode(folder / _SOCKET)) <= _LONGEST_SOCKET_PATH or not os.path.isdir("/proc/self/fd"):
        yield str(folder / _SOCKET)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET}"
    finally:
        os.close(descriptor)
