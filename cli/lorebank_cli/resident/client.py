"""The resident as each client sees it. Any client starts one when none answers."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lorebank_cli.resident import address, wire
from lorebank_core.errors import RefusedError, UnavailableError
from lorebank_core.git.client_folder import working_directory
from lorebank_core.settings import Settings
from lorebank_core.system import local_socket
from lorebank_core.system.disk_room import full_disk_notice, is_full, remedy_for
from lorebank_core.system.local_service import ServiceClient
from lorebank_server.messages import Request
from lorebank_server.rpc_client import NotSentError, Transport

_PROCESS = "lorebank_cli.resident.process"
_START_SECONDS = 60.0
_PING_SECONDS = 20.0
_CLOSING_SECONDS = 8.0
_MOST_IDLE_CONNECTIONS = 2
"""Kept low: each idle connection costs the resident a thread and a file, and it has any number of clients."""


class Resident(Transport):
    """A session with the resident, which is begun anew whenever it is found to have ended."""

    label = "Lorebank's resident process"
    remedy = "Run `lorebank doctor`."

    def __init__(
        self, settings: Settings, *, keeps_current: bool = False, covers_every_source: bool = False
    ) -> None:
        """With `keeps_current`, the sources are indexed from the start, and not from the first call.

        With `covers_every_source`, they are all that the store knows.
        """
        self._data_dir = settings.data_dir
        self._opening = wire.Opening(
            wire.encode_settings(settings),
            os.fsencode(working_directory() or ""),
            keeps_current,
            covers_every_source,
        )
        self._lock = threading.Lock()
        self._session: _Session | None = None
        self._is_closed = False

    def connect_in_background(self) -> None:
        def connect() -> None:
            try:
                self._current_session()
            except (RefusedError, UnavailableError) as error:
                if not self._is_closed:
                    logging.getLogger(__name__).error("%s", error)

        threading.Thread(target=connect, name="start-up", daemon=True).start()

    def check_alive(self) -> None:
        self._exchange(Request(wire.PING, {}), lambda: False)

    def exchange(self, request: Request) -> object:
        """A call may rightly take minutes, so it is waited for as long as pings are answered."""
        return self._exchange(request, self._answers_ping)

    def close(self) -> None:
        """Waits until the resident has closed what only we used. In a container, our exit would kill it."""
        self._is_closed = True
        if self._session:
            self._session.end(_CLOSING_SECONDS)

    def _answers_ping(self) -> bool:
        try:
            self.check_alive()
        except UnavailableError:
            return False
        return True

    def _exchange(self, request: Request, is_alive: Callable[[], bool]) -> object:
        session = self._current_session()
        try:
            connection = session.client.take(_START_SECONDS)
        except OSError as error:
            session.end()
            raise NotSentError(f"{self.label} cannot be reached ({error}).") from error
        message = {"method": request.method, "params": request.params, "client": request.client}
        try:
            with request.cancellation.calling(lambda: local_socket.shut_down(connection)):
                answer = wire.decode(
                    local_socket.ask(connection, wire.encode(message), _PING_SECONDS, is_alive)
                )
        except OSError as error:
            connection.close()
            raise UnavailableError(f"{self.label} did not answer ({error}).") from error
        if request.cancellation.is_set():
            connection.close()
        else:
            session.client.give_back(connection)
        return answer

    def _current_session(self) -> "_Session":
        with self._lock:
            if self._session is None or self._session.is_over:
                self._session = self._begin()
            return self._session

    def _begin(self) -> "_Session":
        folder, started = address.folder_for(self._data_dir), time.monotonic()
        client = ServiceClient(folder, _PROCESS, _MOST_IDLE_CONNECTIONS, environment=address.environment())
        while not self._is_closed:
            try:
                return _Session(client, self._opening)
            except OSError as error:
                if time.monotonic() - started > _START_SECONDS:
                    raise UnavailableError(f"{self.label} does not start ({error}).") from error
            self._start(client)
            time.sleep(0.01)
        raise UnavailableError("Lorebank is shutting down.")

    def _start(self, client: ServiceClient) -> None:
        def on_failure(status: int) -> None:
            if status > 0 and is_full(self._data_dir):  # Then its log cannot say so.
                raise RefusedError(full_disk_notice(self._data_dir))
            if status > 0:
                raise RefusedError(f"{self.label} failed ({client.last_words()}). {self.remedy}")

        try:
            client.start(on_failure)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and Path(error.filename or "").parent == client.folder:
                return  # One that was leaving has just removed it.
            raise RefusedError(
                f"The data folder {self._data_dir} cannot be used ({error.strerror}). "
                + remedy_for(error, "Make it writable, or choose another with --data-dir.")
            ) from error


class _Session:
    """The connections to one resident. Raises OSError."""

    def __init__(self, client: ServiceClient, opening: wire.Opening) -> None:
        self.is_over = False
        self.client = client
        self._first = client.connect(_START_SECONDS, opening)
        self._listener = threading.Thread(target=self._pass_on_log, name="log", daemon=True)
        self._listener.start()

    def end(self, patience: float = 0.0) -> None:
        self.is_over = True
        with suppress(OSError):  # It has ended already.
            local_socket.resume_peer(self._first)
            self._first.shutdown(socket.SHUT_WR)
        self._listener.join(patience)

    def _pass_on_log(self) -> None:
        with self._first, suppress(OSError):
            self._first.settimeout(None)
            while True:
                record = wire.decode(local_socket.receive(self._first))
                logging.getLogger(record["logger"]).log(record["level"], "%s", record["message"])
        self.is_over = True
        for connection in self.client.take_idle():
            connection.close()
