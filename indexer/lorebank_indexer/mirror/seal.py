"""Telling whether a clone is still as we left it. `git fsck` would read all of it at every look."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

_SEAL = "lorebank-seal"
_UNSEALED = (_SEAL, "index")
"""The files in `.git` that the seal does not cover. Anybody's `git status` rewrites the index."""


def seal(clone: Path) -> None:
    (clone / ".git" / _SEAL).write_bytes(b"%b %b" % (_of_history(clone), _of_files(clone)))


def has_its_history(clone: Path) -> bool:
    return _sealed(clone)[0] == _of_history(clone)


def has_its_files(clone: Path) -> bool:
    return _sealed(clone)[2] == _of_files(clone)


def _sealed(clone: Path) -> tuple[bytes, bytes, bytes]:
    try:
        return (clone / ".git" / _SEAL).read_bytes().partition(b" ")
    except FileNotFoundError:
        return b"", b"", b""


def _of_history(clone: Path) -> bytes:
    return _digest(clone / ".git", _UNSEALED)


def _of_files(clone: Path) -> bytes:
    return _digest(clone, (".git",))


def _digest(folder: Path, left_out: tuple[str, ...]) -> bytes:
    return hashlib.sha256(ascii(list(_listing(folder, left_out))).encode()).hexdigest().encode()


def _listing(folder: str | Path, left_out: tuple[str, ...] = ()) -> Iterator[tuple[object, ...]]:
    with os.scandir(folder) as entries:
        kept = sorted((each for each in entries if each.name not in left_out), key=lambda each: each.name)
    for entry in kept:
        if entry.is_dir(follow_symlinks=False):
            yield entry.name, *_listing(entry.path)
        else:
            status = entry.stat(follow_symlinks=False)
            yield entry.name, status.st_size, status.st_mtime_ns
