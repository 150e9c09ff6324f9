"""A long-running server's Lorebank: opening it late, and telling the user what it has found."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from lorebank_cli.aliases import import_advice
from lorebank_cli.wiring import open_app
from lorebank_core import __version__
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.settings import Settings
from lorebank_core.values.call import Call
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.authors import operator

_FIRST_SCAN_SECONDS = 60


class Runtime:
    """A Lorebank that is opened on first use. If that fails, the next use tries again."""

    def __init__(self, settings: Settings, mode: Mode, started_in: str | None, added: Sequence[str]) -> None:
        self._open = partial(open_app, settings, mode, started_in=started_in)
        self._added = added
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._app: Lorebank | None = None
        self._closed = False

    def app(self) -> Lorebank:
        with self._lock:
            if self._closed:
                raise UnavailableError("Lorebank is shutting down.")
            if self._app is None:
                self._app = self._stack.enter_context(self._open())
                for folder in self._added:
                    self._app.projects.follow_client(folder)
            return self._app

    def has_lost_database(self) -> bool:
        return self._app is not None and self._app.health.has_lost_database()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stack.close()


def start_up_notices(settings: Settings, app: Lorebank) -> list[str]:
    """For the user who started a server, who may never see its log."""
    return app.health.store_warnings() + import_advice(settings, app.transfer.was_imported)


def log_start_up(settings: Settings, opened: Callable[[], Lorebank], log: Callable[[int, str], None]) -> None:
    """Returns when each source has been scanned."""
    watching = ("polling" if settings.poll else "on") if settings.watch else "off"
    log(logging.INFO, f"Lorebank {__version__}; data in {settings.store_label}; watching {watching}")
    try:
        app, call = opened(), Call(operator(settings))
        model = app.health.model()
        log(logging.INFO, f"Index {model.index}; model {model.name}")
        if not app.health.has_sources(call):
            log(logging.INFO, "No source folder: give DIR or --source-path to search files")
        for scan in app.health.first_scans(call, _FIRST_SCAN_SECONDS):
            if scan.problem:
                log(logging.WARNING, f"{scan.path}: {scan.problem}")
            else:
                counts = f"{scan.files} notes, {scan.backlog} to index, {scan.failures} failed"
                log(logging.INFO, f"{scan.path}: {counts}")
    except LorebankError as error:
        log(logging.ERROR, str(error))
