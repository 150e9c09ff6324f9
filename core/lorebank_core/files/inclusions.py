"""Remembering that a file is included, for as long as nothing that decides it has changed."""

import os

from lorebank_core.system.cache import SizedCache
from lorebank_core.system.reading import is_settled, signature_of
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source

Signature = tuple[int, ...]
"""Empty for a file that is not there."""

InclusionCache = SizedCache[tuple[Source, str, bool], dict[str, Signature | None]]
"""For each included file, the folders and files on which that rested."""

_BYTES_PER_PATH = 300


class CachingFilter:
    """As a FileFilter, and like one to be kept only briefly. Reading the rules costs ten times as much."""

    def __init__(self, source: Source, cache: InclusionCache, *, for_owner: bool) -> None:
        self._source = source
        self._cache = cache
        self._filter = FileFilter(source, for_owner=for_owner)
        self._for_owner = for_owner
        self._signatures: dict[str, Signature | None] = {}

    def includes(self, relative: str) -> bool:
        key = (self._source, relative, self._for_owner)
        known = self._cache.get(key)
        if known and all(self._signature(path) == signature for path, signature in known.items()):
            return True
        if not self._filter.includes(relative):
            return False
        signatures = {path: self._signature(path) for path in self._filter.deciding_paths(relative)}
        if signatures and None not in signatures.values():
            self._cache.put(key, signatures, _BYTES_PER_PATH * len(signatures))
        return True

    def _signature(self, path: str) -> Signature | None:
        """None if it cannot be trusted."""
        if path not in self._signatures:
            try:
                status = os.stat(path)
                self._signatures[path] = signature_of(status) if is_settled(status) else None
            except OSError as error:
                self._signatures[path] = () if isinstance(error, FileNotFoundError) else None
        return self._signatures[path]
