"""Telling that a disk is full, which the failure that it causes often does not say."""

import errno
import shutil
from pathlib import Path

_RESERVE_BYTES = 8 << 20
"""The least free disk space. With less, the next write to the embedded index may not fit."""

FREE_SOME = "Free some disk space and try again."


def is_full(folder: Path, needed: int = _RESERVE_BYTES) -> bool:
    try:
        total, _, free = shutil.disk_usage(folder)
    except OSError:
        return False  # The folder has gone, which is another fault.
    return total > 0 and free < needed  # Some network file systems give no sizes.


def require_room(folder: Path, needed: int = _RESERVE_BYTES) -> None:
    if is_full(folder, needed):
        raise OSError(errno.ENOSPC, "No space left on device")


def remedy_for(error: OSError, otherwise: str) -> str:
    return FREE_SOME if error.errno in (errno.ENOSPC, errno.EDQUOT) else otherwise


def full_disk_notice(folder: Path) -> str:
    return f"The disk of {folder} is full, so writes may fail and nothing new is indexed. {FREE_SOME}"
