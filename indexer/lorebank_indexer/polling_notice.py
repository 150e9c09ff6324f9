"""A file in the data folder by which a server that has to poll tells `lorebank status`, another process."""

import logging
import time
from pathlib import Path

log = logging.getLogger(__name__)

_RENEWAL_SECONDS = 5.0
_LIFETIME_SECONDS = 30.0
"""So that the notice of a process that was killed lapses."""


class PollingNotice:
    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / "polling.txt"
        self._renewal_at: float | None = None

    def publish(self, reason: str | None) -> None:
        """Call it every few seconds. None withdraws the notice; others who poll soon write it again."""
        try:
            if reason is None and self._renewal_at is not None:
                self._renewal_at = None
                self._file.unlink(missing_ok=True)
            elif reason and time.monotonic() >= (self._renewal_at or 0):
                self._renewal_at = time.monotonic() + _RENEWAL_SECONDS
                self._file.write_text(reason, encoding="utf-8")
        except OSError as error:
            log.debug("Cannot write %s: %s", self._file, error)  # The log has the reason itself.

    def read(self) -> str | None:
        try:
            is_current = time.time() - self._file.stat().st_mtime < _LIFETIME_SECONDS
            return self._file.read_text(encoding="utf-8") or None if is_current else None
        except FileNotFoundError:
            return None
