"""One spelling for a path, on file systems that accept several."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from lorebank_core.text import fold_name


def real_path(path: str | Path) -> Path:
    """Resolves links, and spells each name as it is stored. On macOS, `realpath` keeps the typed case."""
    folder, *names = Path(os.path.realpath(path)).parts
    for name in names:
        folder = os.path.join(folder, _as_stored(folder, name))
    return Path(folder)


def _as_stored(folder: str, name: str) -> str:
    # Listing a folder is slow, and where case counts, this one look shows that there is no need.
    if name.isascii() and not os.path.lexists(os.path.join(folder, name.swapcase())):
        return name
    with suppress(OSError):
        os.lstat(os.path.join(folder, name))
        return _listed_as(folder, name, os.stat(folder).st_mtime_ns)
    return name


@lru_cache(maxsize=4096)
def _listed_as(folder: str, name: str, folder_version: int) -> str:
    listed = os.listdir(folder)
    if name in listed:
        return name
    return next((each for each in listed if fold_name(each) == fold_name(name)), name)
