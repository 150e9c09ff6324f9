"""The database's file and the two that SQLite keeps beside it, which it finds by name alone.

If the database is moved while it is open, they stay behind. A new database of that name would take the old
one's write-ahead log for its own, and the moved one would lack its latest writes.
"""

import os
import stat
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from lorebank_core.system.file_lock import held

LOG_SUFFIX = "-wal"
_SHARED_MEMORY_SUFFIX = "-shm"
SIDE_SUFFIXES = (LOG_SUFFIX, _SHARED_MEMORY_SUFFIX)


def dated_beside(path: Path, label: str) -> Path:
    """A new name, beside the database, for a file that is kept."""
    return path.with_name(f"{label}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db")


def create_if_missing(path: Path) -> None:
    """Creates the file for whoever may use its folder, so that a container's --user can change later."""
    if path.exists():
        return
    with held(Path(f"{path}.lock"), mode=0o666):
        if path.exists():
            return
        move_log_aside(path, dated_beside(path, "moved"))
        path.touch(0o600)
        _share_like_folder(path)


def move_log_aside(path: Path, new_path: Path) -> None:
    """Gives the write-ahead log to a database of another name. Those who have it open go on using it."""
    with suppress(FileNotFoundError):
        os.replace(f"{path}{LOG_SUFFIX}", f"{new_path}{LOG_SUFFIX}")
    Path(f"{path}{_SHARED_MEMORY_SUFFIX}").unlink(missing_ok=True)


def replace_database(path: Path, replacement: Path, kept_as: Path) -> None:
    """Puts a closed database in another's place, with no moment in which a new store could be made there."""
    _share_like_folder(replacement, path.parent)
    try:
        os.link(path, kept_as)
    except OSError:  # Some file systems have no links.
        os.replace(path, kept_as)
    move_log_aside(path, kept_as)
    os.replace(replacement, path)


def _share_like_folder(path: Path, folder: Path | None = None) -> None:
    folder_mode = (folder or path.parent).stat().st_mode
    is_sticky = folder_mode & stat.S_ISVTX
    for_group = 0o060 if folder_mode & stat.S_IWGRP and not is_sticky else 0
    for_others = 0o006 if folder_mode & stat.S_IWOTH and not is_sticky else 0
    with suppress(PermissionError):  # Some shared file systems have no modes.
        path.chmod(0o600 | for_group | for_others)
