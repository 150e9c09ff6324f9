"""One client in the resident, with its own settings, author and sources."""

import logging
import os
import queue
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from lorebank_cli import logs
from lorebank_cli.resident import wire
from lorebank_cli.resident.apps import Apps, may_bring_sources
from lorebank_cli.runtime import Runtime, log_start_up, start_up_notices
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.system import local_socket
from lorebank_core.system.cancellation import cancelled_by
from lorebank_core.system.giving_way import short_call
from lorebank_core.values.client_folder import META_KEY, ClientFolder
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.authors import operator
from lorebank_server.catalog import ToolCatalog
from lorebank_server.messages import (
    INTERNAL_ERROR,
    Message,
    Request,
    RpcError,
    error_message,
)
from lorebank_server.rpc_client import Transport
from lorebank_server.tools.toolsets import select_tools
from lorebank_server.tools.unlisted import LOCAL

log = logging.getLogger(__name__)

_MOST_UNSENT_RECORDS = 1000


class Session(Transport):
    """Answers one client. As a Transport, it answers a hook that is run within the resident."""

    label = "Lorebank's resident process"

    def __init__(
        self, opening: wire.Opening, apps: Apps, remember_hook: Callable[[wire.Opening, Message], None]
    ) -> None:
        self.settings = settings = wire.decode_settings(opening.settings)
        self._opening = opening
        self._started_in = os.fsdecode(opening.folder) or None
        self._mode = Mode.EVERY_SOURCE if opening.covers_every_source else Mode.SERVE
        self._remember_hook = remember_hook
        self._apps = apps
        self._caller = operator(settings)
        tools = select_tools(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
        self._catalog = ToolCatalog(tools, self._app, unlisted=LOCAL)
        self._lock = threading.Lock()
        self._runtime: Runtime | None = None
        self._is_closed = self._has_opened = False
        self._following = threading.Lock()
        self._folders: dict[str, bool] = {}
        """The folders that the client has worked in, and whether each brought sources."""
        self._calls = 0
        self._left: list[Runtime] = []
        """The runtimes that the client has moved on from, and that a call may still be using."""
        self._unsent: queue.Queue[Message | None] = queue.Queue()
        logs.show_at_least(settings)

    def start(self, first_connection: socket.socket) -> None:
        threading.Thread(target=self._send_log, args=(first_connection,), name="log", daemon=True).start()
        if self._opening.keeps_current:
            threading.Thread(target=self._warm_up, name="start-up", daemon=True).start()

    def close(self) -> None:
        self._unsent.put(None)
        with self._lock:
            self._is_closed, runtime = True, self._runtime
        for each in filter(None, [runtime, *self._take_left()]):
            self._apps.release(each)

    def tell(self, logger: str, level: int, message: str) -> None:
        """Adds to the client's log. One that does not read it misses the rest."""
        if self._unsent.qsize() < _MOST_UNSENT_RECORDS and (level > logging.DEBUG or self.settings.debug):
            self._unsent.put({"logger": logger, "level": level, "message": message})

    def answer_requests(self, connection: socket.socket) -> None:
        """Answers a connection's requests until it ends, and then raises OSError."""
        with cancelled_by(HungUp(connection)):
            while True:
                request = Request(**wire.decode(local_socket.receive(connection)))
                local_socket.send(connection, wire.encode(self.exchange(request)))

    def exchange(self, request: Request) -> Message:
        try:
            with short_call():
                return {"result": self._answer(request)}
        except RpcError as error:
            return error_message(error)
        except LorebankError as error:
            return error_message(RpcError(INTERNAL_ERROR, str(error)))
        except Exception:  # A fault of ours. Were the connection to end, the client would try again.
            log.exception("%s failed", request.method)
            return error_message(RpcError(INTERNAL_ERROR, "Internal error. See the log."))

    def _answer(self, request: Request) -> Message:
        if request.method == wire.PING:
            return {}
        if request.method == wire.REMEMBER_HOOK:
            self._remember_hook(self._opening, request.params)
            return {}
        sent = request.meta.get(META_KEY)
        caller = replace(self._caller, client=request.client, folder=ClientFolder(**sent) if sent else None)
        if caller.folder and caller.folder.path not in self._folders:
            with self._following, suppress(LorebankError):  # The call meets it too, and reports it.
                self._follow(caller.folder.path)
        with self._running():
            return self._catalog.answer(caller, request)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self._lock:
            self._calls += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                is_last = not self._calls
            for runtime in self._take_left() if is_last else ():
                self._apps.release(runtime)

    def _take_left(self) -> list[Runtime]:
        with self._lock:
            left, self._left = self._left, []
        return left

    def _app(self) -> Lorebank:
        with self._lock:
            if self._is_closed:
                raise UnavailableError("Lorebank is shutting down.")
            runtime = self._runtime = self._runtime or self._apps.acquire(
                self.settings, self._mode, self._started_in
            )
        app = runtime.app()
        with self._lock:
            is_first, self._has_opened = not self._has_opened, True
            for notice in start_up_notices(self.settings, app) if is_first else ():
                self._catalog.unsent_notices.append(notice)
                self.tell(log.name, logging.WARNING, notice)
        return app

    def _follow(self, folder: str) -> None:
        """Moves to another Lorebank if a folder brings sources, which the other clients must not get."""
        if folder in self._folders:
            return
        if not (
            may_bring_sources(self.settings, self._started_in, folder)
            or self._app().projects.brings_sources(folder)
        ):
            self._folders[folder] = False
            return
        with self._lock:
            if self._is_closed:
                return
            added = (*(each for each, has_sources in self._folders.items() if has_sources), folder)
            self._left += filter(None, [self._runtime])
            self._runtime = self._apps.acquire(self.settings, self._mode, self._started_in, added)
            self._folders[folder] = True

    def _warm_up(self) -> None:
        log_start_up(self.settings, self._app, lambda level, text: self.tell(log.name, level, text))

    def _send_log(self, connection: socket.socket) -> None:
        with suppress(OSError):  # The client has gone.
            while record := self._unsent.get():
                local_socket.send(connection, wire.encode(record))


class HungUp:
    """Set once the client has closed a connection, on which it sends nothing while it waits."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def is_set(self) -> bool:
        self._connection.setblocking(False)
        try:
            return not self._connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self._connection.setblocking(True)


class ForwardedLog(logging.Handler):
    """Gives each record to every client, whose own stderr is where its user looks."""

    def __init__(self, sessions: Callable[[], list[Session]]) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter())
        self._sessions = sessions

    def emit(self, record: logging.LogRecord) -> None:
        for session in self._sessions():
            session.tell(record.name, record.levelno, self.format(record))
