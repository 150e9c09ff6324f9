"""Checking a hit against the disk, so that a deleted or changed passage is never served as current."""

import os
from enum import Enum, auto

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.reading import DigestCache
from lorebank_core.files.rules import is_admitted
from lorebank_core.index.files import Passage
from lorebank_core.projects.sources import Source


class Freshness(Enum):
    CURRENT = auto()
    CHANGED = auto()
    GONE = auto()


def freshness_of(passage: Passage, source: Source, digests: DigestCache) -> Freshness:
    if not is_admitted(source, passage.path):
        return Freshness.GONE
    try:
        digest = digests.digest(os.path.join(source.path, passage.path))
    except FileNotFoundError:
        return Freshness.GONE
    except UnreadableFileError:
        return Freshness.CHANGED
    return Freshness.CURRENT if digest == passage.digest else Freshness.CHANGED
