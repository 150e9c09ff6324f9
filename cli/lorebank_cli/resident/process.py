"""The resident's life: it starts for its first client, and ends with its last."""

import logging
import os
import secrets
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import msgspec
from filelock import FileLock, Timeout

from lorebank_cli import quick_hook
from lorebank_cli.launch import tune_interpreter
from lorebank_cli.resident import wire
from lorebank_cli.resident.address import FOLDER_PREFIX
from lorebank_core.errors import LorebankError
from lorebank_core.system import local_socket
from lorebank_core.system.local_service import Hello, Service, greet
from lorebank_core.system.memory import share_heaps
from lorebank_core.system.open_files import allow_many_open_files

if TYPE_CHECKING:
    from lorebank_cli.resident.session import Session

_CLOSING_SECONDS = 7.5
# Between making its folder and locking it, a live resident looks like a dead one.
_UNLOCKED_SECONDS = 60


class Server:
    """Holds a session for each client, and answers its requests."""

    def __init__(self, service: Service) -> None:
        # Only now that the service listens, so that whoever connects meanwhile does not start another.
        from lorebank_cli.resident.apps import Apps
        from lorebank_cli.resident.hooks import QuickHooks
        from lorebank_cli.resident.session import ForwardedLog, Session

        self._service = service
        self._hooks = QuickHooks(service.folder)
        self._new_session = partial(Session, apps=Apps(), remember_hook=self._hooks.remember)
        self._sessions: dict[str, Session] = {}
        self._unclosed: set[Session] = set()
        logging.basicConfig(handlers=[ForwardedLog(lambda: list(self._sessions.values()))])
        logging.captureWarnings(True)

    def run(self) -> NoReturn:
        service = self._service
        service.start(self._serve)
        _clear_abandoned(service.folder)
        service.unused.wait()
        # Closing takes a moment, so room is made at once for the next resident.
        if is_ours := service.is_in_place():
            service.withdraw()
        service.lock.release(force=True)
        if is_ours:
            shutil.rmtree(service.folder, ignore_errors=True)
        self._hooks.withdraw()
        # Closing waits for what is under way, such as a call to an endpoint that never answers.
        deadline = time.monotonic() + _CLOSING_SECONDS
        while self._unclosed and time.monotonic() < deadline:
            time.sleep(0.005)
        os._exit(0)  # A normal exit can crash while another thread is inside the model.

    def _serve(self, connection: socket.socket, hello: Hello) -> None:
        if hello.client == quick_hook.CLIENT:
            self._hooks.answer(connection, partial(self._session, secrets.token_hex(8)))
        elif hello.opening:
            try:
                with self._session(hello.client, msgspec.convert(hello.opening, wire.Opening)) as session:
                    greet(connection)
                    session.start(connection)
                    connection.recv(1)
            except LorebankError as error:
                greet(connection, str(error))
            if self._service.unused.is_set():
                time.sleep(_CLOSING_SECONDS)  # The last client waits for our end, which closes this too.
        elif known := self._sessions.get(hello.client):
            greet(connection)
            known.answer_requests(connection)

    @contextmanager
    def _session(self, client: str, opening: wire.Opening) -> Iterator["Session"]:
        with ExitStack() as afterwards, self._service.used_by(client):
            session = self._sessions[client] = self._new_session(opening)
            self._unclosed.add(session)
            afterwards.callback(self._unclosed.discard, session)
            afterwards.callback(session.close)
            afterwards.callback(self._sessions.pop, client)
            yield session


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
            Server(Service(folder)).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
