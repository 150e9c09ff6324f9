"""What Jujutsu's files say of a workspace. Its program is not run, for that would record the working copy."""

import os
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import read_bytes

REPOSITORY = ".jj/repo"
"""The repository: a folder in the first workspace, and in the others a file with that folder's path."""
STATE = ".jj/working_copy/checkout"

# The numbers of fields in jj's protocol buffers.
_OPERATION_OF_STATE, _NAME_OF_STATE, _VIEW_OF_OPERATION, _WORKSPACES_OF_VIEW = 2, 3, 1, 8
_KEY, _VALUE = 1, 2
_NUMBER, _BYTES = 0, 2


def folders_of(root: Path) -> tuple[Path, Path]:
    """A workspace's repository, and the git folder that holds its commits. Either may be missing."""
    repository = _followed(root / REPOSITORY)
    return repository, _followed(repository / "store/git_target")


def working_commit(root: Path, repository: Path) -> str | None:
    """The commit that jj last made of a workspace's files."""
    try:
        state = dict(_fields(read_bytes(root / STATE)))
        operation = read_bytes(repository / "op_store/operations" / state[_OPERATION_OF_STATE].hex())
        view = read_bytes(repository / "op_store/views" / dict(_fields(operation))[_VIEW_OF_OPERATION].hex())
        entries = (dict(_fields(entry)) for number, entry in _fields(view) if number == _WORKSPACES_OF_VIEW)
        return {each[_KEY]: each[_VALUE] for each in entries}[state[_NAME_OF_STATE]].hex()
    except (FileNotFoundError, UnreadableFileError, LookupError):
        return None


def _followed(pointer: Path) -> Path:
    """Returns the path that a pointer file contains, or `pointer` itself if it is not a readable file."""
    try:
        return Path(os.path.realpath(pointer.parent / os.fsdecode(read_bytes(pointer).strip(b"\0\r\n"))))
    except (FileNotFoundError, UnreadableFileError, ValueError):
        return pointer


def _fields(message: bytes) -> list[tuple[int, bytes]]:
    """Returns a protobuf message's bytes fields with their numbers. Raises LookupError if it is malformed."""
    found, at = [], 0
    while at < len(message):
        tag, at = _varint(message, at)
        length, at = _varint(message, at)
        if tag & 7 == _BYTES:
            found.append((tag >> 3, message[at : at + length]))
            at += length
        elif tag & 7 != _NUMBER:
            raise LookupError(tag)
    return found


def _varint(message: bytes, start: int) -> tuple[int, int]:
    """Returns the protobuf varint at `start`, and the offset after it."""
    number = 0
    for count, byte in enumerate(message[start : start + 10]):
        number |= (byte & 127) << 7 * count
        if byte < 128:
            return number, start + count + 1
    raise LookupError(start)
