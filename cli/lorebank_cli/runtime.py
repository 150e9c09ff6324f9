"""The services of a long-running server: opened late, and opened again if that failed."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from lorebank_cli.aliases import import_advice
from lorebank_cli.providers import load_in_background
from lorebank_cli.wiring import open_services
from lorebank_core import __version__
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.services import Services
from lorebank_core.settings import Settings
from lorebank_core.system.container import TRANSIENT_WARNING, is_transient

log = logging.getLogger(__name__)

_FIRST_SCAN_SECONDS = 60


class Runtime:
    def __init__(self, settings: Settings, *, leads_stack: bool = False) -> None:
        self._settings = settings
        self._leads_stack = leads_stack
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._services: Services | None = None
        self._closed = False

    def services(self) -> Services:
        with self._lock:
            if self._closed:
                raise UnavailableError("Lorebank is shutting down.")
            if self._services is None:
                opening = open_services(self._settings, leads_stack=self._leads_stack)
                self._services = self._stack.enter_context(opening)
                load_in_background(self._services.engine.embedder.load)
                warnings = [TRANSIENT_WARNING] * is_transient(self._settings.data_dir)
                for advice in warnings + import_advice(self._settings, self._services.database):
                    log.warning("%s", advice)
                    self._services.news.append(advice)
            return self._services

    def warm_up(self) -> None:
        threading.Thread(target=self._report, name="start-up", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stack.close()

    def _report(self) -> None:
        settings = self._settings
        mode = "off" if not settings.watch else "polling" if settings.poll else "on"
        log.info("Lorebank %s; data in %s; watching %s", __version__, settings.data_dir, mode)
        try:
            services = self.services()
        except LorebankError as error:
            log.error("%s", error)
            return
        log.info("Index %s; model %s", services.engine.index.name, services.engine.embedder.name)
        sources = services.workspace.source_set.current
        if not sources:
            log.info("No source folder: give DIR or --source-path to search files")
        deadline = time.monotonic() + _FIRST_SCAN_SECONDS
        for source in sources:
            while not (state := services.engine.indexing.progress().sources.get(source.id)):
                if time.monotonic() > deadline:
                    return
                time.sleep(0.1)
            found = f"{state.files} markdown files, {state.backlog} to index, {len(state.failures)} failed"
            log.log(
                logging.WARNING if state.problem else logging.INFO,
                "%s: %s",
                source.path,
                state.problem or found,
            )


def end_on_sigterm() -> None:
    """By default SIGTERM skips all clean-up, and as a container's first process it is ignored."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def end_at_once_on_signal(clean_up: Callable[[], None]) -> None:
    """For a main thread that an exception would not get out of."""

    def end(*_: object) -> None:
        clean_up()
        os._exit(0)

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGINT, end)
