"""Writing a file that the user has named: whole or not at all, and never over one that is not ours."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lorebank_core.errors import InvalidInputError, RefusedError


@contextmanager
def replacing(path: Path, signature: bytes, offset: int = 0) -> Iterator[Path]:
    """Yields an empty draft that takes the file's place. Our own files have `signature` at `offset`."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        if path.exists() and not _starts_like(path, signature, offset):
            raise RefusedError(f"{path} exists and is not an earlier file of this kind. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _starts_like(path: Path, signature: bytes, offset: int) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(offset + len(signature))[offset:] == signature or path.stat().st_size == 0
