"""Checking a hit against the disk, so that a deleted or changed passage is never served as current."""

import os
from collections.abc import Callable
from enum import Enum, auto

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.inclusions import CachingFilter, InclusionCache
from lorebank_core.files.indexed_files import Passage
from lorebank_core.system.reading import DigestCache
from lorebank_core.workspace.sources import Source


class Freshness(Enum):
    CURRENT = auto()
    CHANGED = auto()
    GONE = auto()
    WITHHELD = auto()
    """It is rightly in the index, but for the owner alone."""


class FreshnessCheck:
    """Compares passages with their files, each file once. It serves one pass over one search's candidates."""

    def __init__(
        self,
        digests: DigestCache,
        inclusions: InclusionCache,
        on_stale: Callable[[str, str], None],
        *,
        for_owner: bool,
    ) -> None:
        self._digests = digests
        self._inclusions = inclusions
        self._on_stale = on_stale
        self._for_owner = for_owner
        self._filters: dict[str, CachingFilter] = {}
        self._verdicts: dict[tuple[str, str, str], Freshness] = {}

    @property
    def changed_files(self) -> int:
        return sum(verdict is Freshness.CHANGED for verdict in self._verdicts.values())

    def is_current(self, passage: Passage, source: Source) -> bool:
        version = (source.id, passage.path, passage.digest)
        if version not in self._verdicts:
            self._verdicts[version] = self._judge(passage, source)
            if self._verdicts[version] in (Freshness.CHANGED, Freshness.GONE):
                self._on_stale(source.id, passage.path)
        return self._verdicts[version] is Freshness.CURRENT

    def _judge(self, passage: Passage, source: Source) -> Freshness:
        if source.id not in self._filters:
            self._filters[source.id] = CachingFilter(source, self._inclusions, for_owner=self._for_owner)
        if not self._filters[source.id].includes(passage.path):
            owners = CachingFilter(source, self._inclusions, for_owner=True)
            return (
                Freshness.WITHHELD
                if not self._for_owner and owners.includes(passage.path)
                else Freshness.GONE
            )
        try:
            digest = self._digests.digest(os.path.join(source.path, passage.path))
        except FileNotFoundError:
            return Freshness.GONE
        except UnreadableFileError:
            return Freshness.CHANGED
        return Freshness.CURRENT if digest == passage.digest else Freshness.CHANGED
