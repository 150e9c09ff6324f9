"""Writing a file that the user has named: whole or not at all, and never over one that is not ours."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.system.atomic_write import atomic_write, clear_abandoned_drafts


@contextmanager
def replacing(path: Path, signature: bytes, offset: int = 0) -> Iterator[Path]:
    """Yields an empty draft that takes the file's place. Our own files have `signature` at `offset`."""
    path = Path(os.path.realpath(path))
    try:
        if path.exists() and not _starts_like(path, signature, offset):
            raise RefusedError(f"{path} exists and is not an earlier file of this kind. Choose another name.")
        clear_abandoned_drafts(path.parent)
        with atomic_write(path) as draft:
            yield draft
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror}.") from error


def _starts_like(path: Path, signature: bytes, offset: int) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(offset + len(signature))[offset:] == signature or path.stat().st_size == 0
