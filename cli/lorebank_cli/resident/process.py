"""The resident's life: it starts for its first client, and ends with its last."""

import hmac
import logging
import os
import shutil
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from filelock import FileLock, Timeout

from lorebank_cli.launch import tune_interpreter
from lorebank_cli.resident import wire
from lorebank_cli.resident.address import FOLDER_PREFIX
from lorebank_core.errors import LorebankError
from lorebank_core.system import local_socket
from lorebank_core.system.memory import share_heaps
from lorebank_core.system.open_files import allow_many_open_files
from lorebank_server.messages import Message

if TYPE_CHECKING:
    from lorebank_cli.resident.session import Session

_FIRST_CLIENT_SECONDS = 3.0
_CLOSING_SECONDS = 7.5
_MOST_HELLO_BYTES = 1 << 20
# Between making its folder and locking it, a live resident looks like a dead one.
_UNLOCKED_SECONDS = 60
_OTHER_VERSION = "Lorebank has been upgraded since this client started it. Restart the client."


class Server:
    """Holds a session for each client, and answers its requests."""

    def __init__(self, folder: Path, folder_lock: FileLock) -> None:
        self._folder = folder
        self._folder_lock = folder_lock
        self._listener, self._secret = local_socket.listen(folder)
        self._identities = local_socket.identities(folder)
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._closing = 0
        self._is_leaving = False

    def run(self) -> NoReturn:
        # Only now, for whoever connects in the meantime waits instead of starting another.
        from lorebank_cli.resident.apps import Apps
        from lorebank_cli.resident.session import ForwardedLog, Session

        apps = Apps()
        self._new_session = partial(Session, apps=apps)
        logging.basicConfig(handlers=[ForwardedLog(lambda: list(self._sessions.values()))])
        logging.captureWarnings(True)
        threading.Timer(_FIRST_CLIENT_SECONDS, self._end_if_unused).start()
        _clear_abandoned(self._folder)
        local_socket.serve(self._listener, self._serve)

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):  # The client has gone.
            try:
                hello = wire.decode(local_socket.receive_first(connection, _MOST_HELLO_BYTES))
                if not hmac.compare_digest(hello["secret"], self._secret):
                    return
            except (ValueError, LookupError, TypeError, RecursionError):
                return  # It never was one.
            if hello["version"] != wire.VERSION:
                local_socket.send(connection, wire.encode({"refusal": _OTHER_VERSION}))
            elif hello["opening"]:
                self._hold_session(connection, hello["session"], hello["opening"])
            elif session := self._sessions.get(hello["session"]):
                local_socket.send(connection, wire.encode({}))
                session.answer_requests(connection)

    def _hold_session(self, connection: socket.socket, id_: str, opening: Message) -> None:
        with self._lock:
            if self._is_leaving:
                return
            try:
                session = self._sessions[id_] = self._new_session(opening)
            except LorebankError as error:
                local_socket.send(connection, wire.encode({"refusal": str(error)}))
                return
        try:
            local_socket.send(connection, wire.encode({}))
            session.start(connection)
            connection.recv(1)
        finally:
            with self._lock:
                del self._sessions[id_]
                self._closing += 1
                self._leave_if_unused()
            try:
                session.close()
            finally:
                with self._lock:
                    self._closing -= 1
                self._end_if_unused()

    def _leave_if_unused(self) -> None:
        """Makes room at once for the next resident, since closing takes a moment."""
        if not (self._sessions or self._is_leaving):
            self._is_leaving = True
            # Closing waits for what is under way, such as a call to an endpoint that never answers.
            threading.Timer(_CLOSING_SECONDS, os._exit, [0]).start()
            is_ours = local_socket.identities(self._folder) == self._identities
            if is_ours:
                local_socket.withdraw(self._folder)
            self._folder_lock.release(force=True)
            if is_ours:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _end_if_unused(self) -> None:
        with self._lock:
            self._leave_if_unused()
            if self._is_leaving and not self._closing:
                os._exit(0)  # A normal exit can crash while another thread is inside the model.


def _clear_abandoned(own: Path) -> None:
    """Removes the folders of residents that were killed, as with their container."""
    for folder in own.parent.glob(f"{FOLDER_PREFIX}*"):
        # It may be in use (filelock's Timeout is an OSError), another user's, or just gone.
        with suppress(OSError):
            if folder != own and time.time() - folder.stat().st_mtime > _UNLOCKED_SECONDS:
                with FileLock(folder / local_socket.LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)


def main(folder: Path) -> None:
    tune_interpreter()
    share_heaps()
    allow_many_open_files()
    # A folder that is gone was removed by a resident that was leaving. The client makes it anew.
    with suppress(Timeout, FileNotFoundError):
        if folder.is_dir():
            lock = FileLock(folder / local_socket.LOCK, timeout=0, thread_local=False)
            lock.acquire()
            Server(folder, lock).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
