"""The lines of the files that hits come from, kept for later searches."""

from collections.abc import Sequence
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.markup.blocks import lines_of
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.reading import digest_of, read_bytes
from lorebank_core.workspace.note_text import decode_note

_KEPT_BYTES = 8 << 20
_BYTES_PER_LINE = 60


class LineCache:
    def __init__(self) -> None:
        self._kept: SizedCache[str, Sequence[str]] = SizedCache(_KEPT_BYTES)

    def of(self, path: str, digest: str) -> Sequence[str]:
        """The lines of this version of a file. None at all, if the file has changed this very moment."""
        if lines := self._kept.get(digest):
            return lines
        try:
            data = read_bytes(Path(path))
            if digest_of(data) != digest:
                return ()
            lines = lines_of(decode_note(data).text)
        except (FileNotFoundError, UnreadableFileError):
            return ()
        self._kept.put(digest, lines, len(data) + _BYTES_PER_LINE * len(lines))
        return lines
