"""Checking a hit against the disk, so that a deleted or changed passage is never served as current."""

import os
from collections.abc import Callable
from enum import Enum, auto
from functools import cache

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.notes import Note, read_note
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.reading import is_settled, signature_of
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source

Signature = tuple[int, ...]
"""The parts of a file's status that change when the file does. Empty for a file that is not there."""

_BYTES_PER_PATH = 300
_inclusions: SizedCache[tuple[Source, str, bool], dict[str, Signature | None]] = SizedCache(4 << 20)
"""For each included file, signatures of the paths that decided its inclusion. They are quicker to check."""


class Staleness(Enum):
    CHANGED = auto()
    GONE = auto()
    WITHHELD = auto()
    """The file is rightly in the index, but only the owner may see it."""


class FreshnessCheck:
    """Compares passages with their files, each file once. It serves one pass over one search's candidates."""

    def __init__(self, on_stale: Callable[[str, str], None], *, for_owner: bool) -> None:
        self._on_stale = on_stale
        self._for_owner = for_owner
        self._filter_of = cache(lambda source: FileFilter(source, for_owner=for_owner))
        self._signature = cache(_signature)
        self._verdicts: dict[tuple[str, str, str], Note | Staleness] = {}

    @property
    def changed_files(self) -> int:
        return sum(verdict is Staleness.CHANGED for verdict in self._verdicts.values())

    def note_of(self, source: Source, path: str, digest: str) -> Note | None:
        """The note that a passage is from, if the disk still has that version and the caller may see it."""
        if (version := (source.id, path, digest)) not in self._verdicts:
            self._verdicts[version] = self._judge(source, path, digest)
            if self._verdicts[version] in (Staleness.CHANGED, Staleness.GONE):
                self._on_stale(source.id, path)
        return verdict if isinstance(verdict := self._verdicts[version], Note) else None

    def _judge(self, source: Source, path: str, digest: str) -> Note | Staleness:
        if not self._is_included(source, path):
            is_owners = not self._for_owner and FileFilter(source, for_owner=True).includes(path)
            return Staleness.WITHHELD if is_owners else Staleness.GONE
        try:
            note = read_note(source, path)
        except FileNotFoundError:
            return Staleness.GONE
        except UnreadableFileError:
            return Staleness.CHANGED
        return note if note.digest == digest else Staleness.CHANGED

    def _is_included(self, source: Source, path: str) -> bool:
        known = _inclusions.get(key := (source, path, self._for_owner))
        if known and all(self._signature(each) == signature for each, signature in known.items()):
            return True
        rules = self._filter_of(source)
        if not rules.includes(path):
            return False
        signatures = {each: self._signature(each) for each in rules.deciding_paths(path)}
        if signatures and None not in signatures.values():
            _inclusions.put(key, signatures, _BYTES_PER_PATH * len(signatures))
        return True


def _signature(path: str) -> Signature | None:
    """Returns a file's signature, or None if the file is too fresh to trust one or cannot be examined."""
    try:
        status = os.stat(path)
    except OSError as error:
        return () if isinstance(error, FileNotFoundError) else None
    return signature_of(status) if is_settled(status) else None
