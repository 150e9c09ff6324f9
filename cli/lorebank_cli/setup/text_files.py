"""Changing a file that is the user's: in its own encoding, with a backup, and all at once."""

import codecs
import contextlib
import difflib
import glob
import os
import shutil
import stat
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.reading import describe_os_error

MAX_BYTES = 100 << 20

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class TextFile:
    """A file's text, and the byte order mark that says how to write it back."""

    text: str = ""
    bom: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        """Reads a file. A missing one is empty, and bytes that are not UTF-8 are carried through."""
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
                raise UnreadableFileError(f"not a regular file of up to {MAX_BYTES >> 20} MiB")
            data = path.read_bytes()
            bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
            text = data[len(bom) :].decode(_BOMS.get(bom, "utf-8"), "surrogateescape")
        except FileNotFoundError:
            return cls()
        except (OSError, UnicodeError) as error:
            raise UnreadableFileError(
                describe_os_error(error) if isinstance(error, OSError) else str(error)
            ) from error
        if "\0" in text:
            raise UnreadableFileError("not text in UTF-8, or in UTF-16 with a byte order mark")
        return cls(text, bom)

    def encoded(self, text: str) -> bytes:
        return self.bom + text.encode(_BOMS.get(self.bom, "utf-8"), "surrogateescape")


def backups_of(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{glob.escape(path.name)}.lorebank-*.bak"))


@dataclass(frozen=True)
class Edit:
    """One change to one file.

    Every method raises UnreadableFileError, and leaves the file alone, if it cannot be done."""

    path: Path
    rewrite: Callable[[str], str]
    """Turns the old text into the new, or raises ValueError. An empty result removes the file."""
    is_private: bool = False
    needs_backup: bool = True
    is_program: bool = False
    for_backup: Callable[[str], str] = str
    """Takes out of the old text what its backup must not keep."""

    def preview(self) -> list[str]:
        """The changed lines alone: their neighbours may hold other servers' secrets."""
        old = TextFile.read(self.path).text
        lines = difflib.unified_diff(old.splitlines(), self._new(old).splitlines(), n=0, lineterm="")
        return [line for line in list(lines)[2:] if not line.startswith("@@")]

    def apply(self) -> Path | None:
        """Makes the change, and returns the backup. It reads the file anew, for its owner may have written
        since."""
        old = TextFile.read(self.path)
        if (new := self._new(old.text)) == old.text:
            return None
        target, backup = Path(os.path.realpath(self.path)), None
        try:
            if old.text and self.needs_backup:
                stamp = f"{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}"
                backup = self.path.with_name(f"{self.path.name}.lorebank-{stamp}.bak")
                self._write(backup, old.encoded(self.for_backup(old.text)), like=target)
            if new or self.path.is_symlink():
                self._write(target, old.encoded(new), like=target)
                if self.is_program:
                    target.chmod(target.stat().st_mode | stat.S_IXUSR)
            else:
                target.unlink()
        except OSError as error:
            raise UnreadableFileError(f"cannot be written: {error.strerror}") from error
        return backup

    def _new(self, old: str) -> str:
        try:
            return self.rewrite(old)
        except (ValueError, RecursionError) as error:
            raise UnreadableFileError(f"cannot be parsed: {error}") from error

    def _write(self, path: Path, data: bytes, like: Path) -> None:
        """Writes a file with the mode and the owner of another."""
        if self.is_private:
            # On macOS and Windows, our config folder is the data folder.
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with atomic_write(path) as draft:
            draft.write_bytes(data)
            if like.exists():
                if not self.is_private:
                    shutil.copymode(like, draft)
                with contextlib.suppress(PermissionError, AttributeError):  # It matters under sudo.
                    os.chown(draft, like.stat().st_uid, like.stat().st_gid)
