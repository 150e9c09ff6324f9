"""The notes that a check covers."""

from collections.abc import Iterable
from functools import cache

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import decode, read_bytes
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source


class Notes:
    """Reads the notes below one folder of a checkout, each once, and remembers those that it could not."""

    def __init__(self, source: Source, folder: str) -> None:
        self.source = source
        self.notices: set[str] = set()
        self.is_served = cache(FileFilter(source).includes)
        self._prefix = f"{folder}/" if folder else ""
        self._read: dict[str, tuple[bytes, str]] = {}

    def among(self, paths: Iterable[str]) -> list[str]:
        """Those of some notes that lie in the folder. Whether one is served is slower to tell."""
        return [path for path in paths if path.startswith(self._prefix)]

    def read(self, path: str) -> tuple[bytes, str]:
        """A note's bytes and its text, unredacted and with line feeds. Both are empty if it is unreadable."""
        if path not in self._read:
            self._read[path] = b"", ""
            try:
                data = read_bytes(self.source.folder / path)
                self._read[path] = data, decode(data).text.replace("\r\n", "\n").replace("\r", "\n")
            except FileNotFoundError:
                pass  # It is a broken link, or left out of a sparse checkout.
            except UnreadableFileError as error:
                self.skip(path, error)
        return self._read[path]

    def skip(self, path: str, error: UnreadableFileError) -> None:
        if self.is_served(path):
            self.notices.add(f"{path} was not checked: {error}.")
