"""Removing a folder that git has written to."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path


def remove_folder(folder: Path) -> None:
    """Removes a folder, even git's read-only objects, which Windows would not delete. Raises OSError."""
    if os.path.lexists(folder):
        shutil.rmtree(folder, onerror=_unprotect)


def _unprotect(
    failed: Callable[[str], object], path: str, failure: tuple[object, BaseException, object]
) -> None:
    if (
        failed not in (os.unlink, os.rmdir)
        or not isinstance(failure[1], PermissionError)
        or os.path.islink(path)
    ):
        raise failure[1]
    os.chmod(path, stat.S_IRWXU)
    failed(path)
