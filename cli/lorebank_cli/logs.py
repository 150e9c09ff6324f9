"""Logging, always to stderr: stdout belongs to results and to the protocol."""

import json
import logging
import os
import sys
from datetime import UTC, datetime
from typing import TextIO

from lorebank_core.settings import Settings
from lorebank_core.system.outlet import Outlet
from lorebank_core.text import without_control_characters

_OUR_LOGGERS = ("lorebank_core", "lorebank_indexer", "lorebank_worker", "lorebank_server", "lorebank_cli")
_MOST_UNWRITTEN_BYTES = 1 << 20
_WRITING_SECONDS = 0.5


class _TextLines(logging.Formatter):
    """Formats each record so that users' text in it can neither command a terminal nor pass for a record."""

    def format(self, record: logging.LogRecord) -> str:
        return without_control_characters(super().format(record)).replace("\n", "\n    ")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _Dropping(logging.Handler):
    """A log handler that never blocks, and drops records that pile up: some clients never read our stderr."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._encoding = stream.encoding
        self._outlet = Outlet(stream.fileno())
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self._outlet.backlog > _MOST_UNWRITTEN_BYTES:
            self._dropped += 1
            return
        is_read = not self._outlet.backlog
        if self._dropped:
            gap = f"{self._dropped} log lines were dropped, since nobody read them"
            self._put(logging.LogRecord(__name__, logging.WARNING, "", 0, gap, None, None))
            self._dropped = 0
        self._put(record)
        if is_read:  # So a line is out before what is printed next, and before an exit.
            self._outlet.drain(_WRITING_SECONDS)

    def _put(self, record: logging.LogRecord) -> None:
        try:
            line = self.format(record)
        except (TypeError, ValueError):  # A faulty call of the logger must not fail the work that made it.
            self.handleError(record)
        else:
            self._outlet.put(f"{line}\n".encode(self._encoding, "backslashreplace"))


def configure(settings: Settings) -> None:
    # A service on Windows has no stderr at all, and a program that calls us may have put its own in place.
    may_block = sys.stderr and sys.stderr is sys.__stderr__ and not os.isatty(2)
    handler = _Dropping(sys.stderr) if may_block else logging.StreamHandler()
    as_text = _TextLines("%(asctime)s %(levelname)s %(message)s", "%X")
    handler.setFormatter(_JsonLines() if settings.log_format == "json" else as_text)
    # Other libraries stay quiet even with --debug: at that level they log headers and bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    show_at_least(settings)


def show_at_least(settings: Settings) -> None:
    """Lets through what these settings ask for, besides what others have."""
    for logger in map(logging.getLogger, _OUR_LOGGERS):
        logger.setLevel(min(logging.DEBUG if settings.debug else logging.INFO, logger.level or logging.INFO))
