"""A long-running server's life: opening Lorebank late, and ending on a signal."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

from lorebank_cli.aliases import import_advice
from lorebank_cli.wiring import open_app, operator
from lorebank_core import __version__
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.settings import Settings
from lorebank_core.system.container import TRANSIENT_WARNING, is_transient
from lorebank_core.values.call import Call
from lorebank_core.values.mode import Mode

log = logging.getLogger(__name__)

_FIRST_SCAN_SECONDS = 60


class Runtime:
    """A server's Lorebank. It is opened on first use, and that is tried again if it failed."""

    def __init__(self, settings: Settings, mode: Mode) -> None:
        self._settings = settings
        self._mode = mode
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._app: Lorebank | None = None
        self._closed = False
        self.start_up_notices: list[str] = []
        """What was logged for the user who started this process, who may never see the log."""

    def app(self) -> Lorebank:
        with self._lock:
            if self._closed:
                raise UnavailableError("Lorebank is shutting down.")
            if self._app is None:
                self._app = self._stack.enter_context(open_app(self._settings, self._mode))
                if is_transient(self._settings.data_dir):
                    self.start_up_notices.append(TRANSIENT_WARNING)
                self.start_up_notices += import_advice(self._settings, self._app.transfer.was_imported)
                for notice in self.start_up_notices:
                    log.warning("%s", notice)
            return self._app

    def warm_up(self) -> None:
        """Opens Lorebank in the background, and logs what it finds."""
        threading.Thread(target=self._open_and_log, name="start-up", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stack.close()

    def _open_and_log(self) -> None:
        settings = self._settings
        log.info("Lorebank %s; data in %s; watching %s", __version__, settings.data_dir, _watching(settings))
        try:
            app = self.app()
        except LorebankError as error:
            log.error("%s", error)
            return
        model, call = app.health.model(), Call(operator(settings))
        log.info("Index %s; model %s", model.index, model.name)
        if not app.health.has_sources(call):
            log.info("No source folder: give DIR or --source-path to search files")
        for scan in app.health.first_scans(call, _FIRST_SCAN_SECONDS):
            if scan.problem:
                log.warning("%s: %s", scan.path, scan.problem)
            else:
                log.info(
                    "%s: %d markdown files, %d to index, %d failed",
                    scan.path,
                    scan.files,
                    scan.backlog,
                    scan.failures,
                )


def _watching(settings: Settings) -> str:
    if not settings.watch:
        return "off"
    return "polling" if settings.poll else "on"


def end_on_sigterm() -> None:
    """Makes SIGTERM an orderly exit. By default it skips all clean-up, and a container's first process
    ignores it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def end_at_once_on_signal(clean_up: Callable[[], None]) -> None:
    """Makes SIGTERM and SIGINT clean up and exit, for a main thread that an exception would not get out
    of."""

    def end(*_: object) -> None:
        clean_up()
        os._exit(0)

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGINT, end)
