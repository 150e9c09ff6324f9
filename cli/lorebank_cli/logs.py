"""Logging, always to stderr: stdout belongs to results and to the protocol."""

import json
import logging
from datetime import UTC, datetime

from lorebank_core.settings import Settings

_OUR_LOGGERS = ("lorebank_core", "lorebank_indexer", "lorebank_worker", "lorebank_server", "lorebank_cli")


class _JsonLines(logging.Formatter):
    """Formats each record as one line of JSON."""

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


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    as_text = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%X")
    handler.setFormatter(_JsonLines() if settings.log_format == "json" else as_text)
    # Other libraries stay quiet even with --debug: at that level they log headers and bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for name in _OUR_LOGGERS:
        logging.getLogger(name).setLevel(logging.DEBUG if settings.debug else logging.INFO)
