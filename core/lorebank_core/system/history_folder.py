"""The folder in which what has been read of git's history is kept."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path


class HistoryFolder:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "cache" / "git"
        self._mark = self.path.with_name("git-cleared")
        self._mark_at_start = self._read_mark()

    @property
    def was_cleared(self) -> bool:
        """Whether what this process has read so far may be of a forgotten source, and must not be written."""
        return self._read_mark() != self._mark_at_start

    def stop_writers(self) -> None:
        """Stops running processes from writing the history they have read. Raises OSError, like `clear`."""
        self._mark.parent.mkdir(exist_ok=True)
        self._mark.write_text(secrets.token_hex(8))

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path)

    def _read_mark(self) -> str:
        with suppress(OSError):
            return self._mark.read_text()
        return ""
