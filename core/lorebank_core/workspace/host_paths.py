"""Paths as clients write them, on a machine that may not be this one."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from lorebank_core.errors import InvalidInputError
from lorebank_core.text import MAX_PATH_CHARACTERS, MAX_PATH_FOLDERS, fold_name, is_plausible_path

HOME = "~/"

_DRIVE = re.compile(r"/?([A-Za-z]):(?=/|$)")
_ENCODED_DRIVE = re.compile(r"/?[A-Za-z]%3A", re.IGNORECASE)
_FILE_URL = re.compile(r"file:(?://(?:localhost)?(?=/|[A-Za-z](?::|%3A)))?", re.IGNORECASE)


@dataclass(frozen=True)
class HostPath:
    """A path in any system's spelling, or a `file:` address, taken apart."""

    anchor: str
    """"/", "//" for a network share, a drive such as "E:", HOME, or empty for a relative path."""
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "HostPath":
        text = text.strip()
        if url := _FILE_URL.match(text):
            text = unquote(text[url.end() :])
        elif _ENCODED_DRIVE.match(text):
            text = unquote(text)
        if "\0" in text:
            raise InvalidInputError("A path cannot hold a NUL character.")
        share = text.startswith("\\\\")
        text = text.replace("\\", "/").removeprefix("//?/")
        if drive := _DRIVE.match(text):
            anchor, text = f"{drive[1].upper()}:", text[drive.end() :]
        elif text.startswith("~/"):
            anchor, text = HOME, text[2:]
        elif share:
            anchor = "//"
        else:
            anchor = "/" if text.startswith("/") else ""
        return cls(anchor, tuple(part for part in text.split("/") if part not in ("", ".")))

    @property
    def is_windows(self) -> bool:
        return self.anchor not in ("", "/", HOME)

    def below(self, root: "HostPath") -> tuple[str, ...] | None:
        """The parts that follow a root, or None if the path does not start with it."""
        head = self.parts[: len(root.parts)]
        same = (
            list(map(fold_name, head)) == list(map(fold_name, root.parts))
            if self.is_windows
            else head == root.parts
        )
        return self.parts[len(root.parts) :] if same and self.anchor == root.anchor else None

    def joined(self, *parts: str) -> "HostPath":
        return HostPath(self.anchor, self.parts + parts)

    def __str__(self) -> str:
        if self.is_windows:
            return ("\\\\" if self.anchor == "//" else f"{self.anchor}\\") + "\\".join(self.parts)
        return self.anchor + "/".join(self.parts)


def require_plausible(text: str | None) -> None:
    """Refuses a path, or a project's name, that no real one is as long as."""
    if text and not is_plausible_path(text):
        raise InvalidInputError(
            f"{text[:60]!r}… is too long. A path or a project may have {MAX_PATH_CHARACTERS:,} characters "
            f"and {MAX_PATH_FOLDERS} folders."
        )
