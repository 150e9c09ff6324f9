"""Telling whether a name still means the file that a process has open."""

import os
from pathlib import Path

FileIdentity = tuple[int, int]


def identity_of(path: Path | str) -> FileIdentity | None:
    """Returns an identity that stays the same while a path names the same file. None if there is no file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino
