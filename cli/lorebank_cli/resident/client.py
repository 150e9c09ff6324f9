"""The resident as each client sees it. Any client starts one when none answers."""

import logging
import secrets
import socket
import subprocess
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
from lorebank_core.system.detached import last_words, resume, start_detached
from lorebank_core.system.disk_room import full_disk_notice, is_full, remedy_for
from lorebank_server.messages import Message, Request
from lorebank_server.rpc_client import NotSentError, Transport

_PROCESS = "lorebank_cli.resident.process"
_LOG = "log"
_START_SECONDS = 60.0
_PING_SECONDS = 20.0
_CLOSING_SECONDS = 8.0
_MOST_IDLE_CONNECTIONS = 2
"""Each costs the resident a thread and an open file, and it has any number of clients."""


class Resident(Transport):
    """A session with the resident, which is begun anew whenever it is found to have ended."""

    label = "Lorebank's resident process"
    remedy = "Run `lorebank doctor`."

    def __init__(self, settings: Settings, *, keeps_current: bool = False) -> None:
        """With `keeps_current`, the sources are indexed from the start, and not from the first call."""
        self._data_dir = settings.data_dir
        self._opening = {
            "settings": wire.settings_message(settings),
            "folder": working_directory(),
            "keeps_current": keeps_current,
        }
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
            connection = session.take()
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
        if request.cancellation.is_set() or len(session.idle) >= _MOST_IDLE_CONNECTIONS:
            connection.close()
        else:
            session.idle.append(connection)
        return answer

    def _current_session(self) -> "_Session":
        with self._lock:
            if self._session is None or self._session.is_over:
                self._session = self._begin()
            return self._session

    def _begin(self) -> "_Session":
        folder, started = address.folder_for(self._data_dir), time.monotonic()
        process: subprocess.Popen[bytes] | None = None
        while not self._is_closed:
            try:
                return _Session(folder, self._opening)
            except OSError as error:
                if time.monotonic() - started > _START_SECONDS:
                    raise UnavailableError(f"{self.label} does not start ({error}).") from error
            if process is None or process.poll() is not None:
                process = self._start(folder, process)
            elif time.monotonic() - started > local_socket.STALL_SECONDS:
                resume(process)
            time.sleep(0.01)
        raise UnavailableError("Lorebank is shutting down.")

    def _start(
        self, folder: Path, ended: "subprocess.Popen[bytes] | None"
    ) -> "subprocess.Popen[bytes] | None":
        try:
            if ended and ended.returncode > 0:
                if is_full(self._data_dir):  # Then its log cannot say so.
                    raise RefusedError(full_disk_notice(self._data_dir))
                raise RefusedError(f"{self.label} failed ({last_words(folder / _LOG)[:300]}). {self.remedy}")
            self._data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
            folder.mkdir(exist_ok=True, mode=0o700)
            return start_detached(_PROCESS, [folder], folder / _LOG, address.environment())
        except OSError as error:
            if isinstance(error, FileNotFoundError) and Path(error.filename or "").parent == folder:
                return None  # One that was leaving has just removed it.
            raise RefusedError(
                f"The data folder {self._data_dir} cannot be used ({error.strerror}). "
                + remedy_for(error, "Make it writable, or choose another with --data-dir.")
            ) from error


class _Session:
    """The connections to one resident. Raises OSError."""

    def __init__(self, folder: Path, opening: Message) -> None:
        self.is_over = False
        self.idle: list[socket.socket] = []
        self._folder = folder
        self._id = secrets.token_hex(8)
        self._first = self._connect(opening)
        self._listener = threading.Thread(target=self._pass_on_log, name="log", daemon=True)
        self._listener.start()

    def take(self) -> socket.socket:
        with suppress(IndexError):
            return self.idle.pop()
        return self._connect(None)

    def end(self, patience: float = 0.0) -> None:
        self.is_over = True
        with suppress(OSError):  # It has ended already.
            local_socket.resume_peer(self._first)
            self._first.shutdown(socket.SHUT_WR)
        self._listener.join(patience)

    def _connect(self, opening: Message | None) -> socket.socket:
        connection, secret = local_socket.connect(self._folder, local_socket.STALL_SECONDS)
        try:
            if not local_socket.is_own_user(connection):
                raise RefusedError(f"Another user listens in {self._folder}. Remove that folder.")
            hello = {"version": wire.VERSION, "secret": secret, "session": self._id, "opening": opening}
            if refusal := wire.decode(local_socket.ask(connection, wire.encode(hello), _START_SECONDS)).get(
                "refusal"
            ):
                raise RefusedError(refusal)
        except (OSError, RefusedError):
            connection.close()
            raise
        return connection

    def _pass_on_log(self) -> None:
        with self._first, suppress(OSError):
            self._first.settimeout(None)
            while True:
                record = wire.decode(local_socket.receive(self._first))
                logging.getLogger(record["logger"]).log(record["level"], "%s", record["message"])
        self.is_over = True
        with suppress(IndexError):
            while True:
                self.idle.pop().close()
