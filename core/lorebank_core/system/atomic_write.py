"""Writing a file whole or not at all."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ABANDONED_SECONDS = 3600


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields an empty draft, for its owner alone, that takes the file's place if the block succeeds.

    The draft is on disk before it does. Raises OSError.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".lorebank-{secrets.token_hex(8)}.tmp")
    try:
        # Kept open, for the block may give the draft a mode that does not let us write.
        with open(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "rb+") as file:
            yield draft
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def drafts_in(folder: Path) -> list[Path]:
    return list(folder.glob(f".lorebank-{'[0-9a-f]' * 16}.tmp*"))


def clear_abandoned_drafts(folder: Path) -> None:
    """Removes the drafts that killed processes have left in a folder."""
    for draft in drafts_in(folder):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()
