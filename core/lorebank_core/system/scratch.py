"""Temporary folders in the data folder, which a killed process does not leave for good."""

import errno
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lorebank_core.system.file_lock import held

_PREFIX = "lorebank-scratch-"
_LOCK = "in-use"
# Between making its folder and locking it, a live process looks like a dead one.
_UNLOCKED_SECONDS = 60


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    folder = parent / f"{_PREFIX}{secrets.token_hex(8)}"
    folder.mkdir(mode=0o700)
    try:
        with held(folder / _LOCK, mode=0o600):
            (folder / "work").mkdir()
            yield folder / "work"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def await_scratch(parent: Path, seconds: float) -> None:
    """Returns when the scratch folders that are there now have gone. Raises OSError."""
    deadline = time.monotonic() + seconds
    for work in list(parent.glob(f"{_PREFIX}*/work")):
        while work.exists():
            if time.monotonic() > deadline:
                reason = "an import, a backup or a restore is still at work there; let it end"
                raise OSError(errno.EBUSY, reason, str(work.parent))
            time.sleep(0.05)
            clear_abandoned_scratch(parent)


def clear_abandoned_scratch(parent: Path) -> None:
    """Removes the scratch folders whose processes have ended."""
    for folder in parent.glob(f"{_PREFIX}*"):
        from filelock import FileLock

        # It may be in use (filelock's Timeout is an OSError), another user's, or just gone.
        with suppress(OSError):
            if (folder / "work").exists() or time.time() - folder.stat().st_mtime > _UNLOCKED_SECONDS:
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)
