"""Reading a file as text, however it was saved."""

import hashlib
import os
import stat
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.errors import UnreadableFileError

MAX_FILE_BYTES = 10 * 1024 * 1024

# Among all that the detector knows, a Western text with one or two accents passes for Baltic or Turkish.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "euc_jp", "gb18030", "cp949", "big5"),
)

# File systems round their timestamps, by up to two seconds.
_TIMESTAMP_MARGIN_NS = 2_500_000_000


@dataclass(frozen=True)
class Decoded:
    text: str
    warning: str | None = None


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """Reads a regular file that is within the size limit, or so many bytes of any.

    Raises FileNotFoundError if the file is gone, and UnreadableFileError for any other trouble.
    """
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableFileError("not a regular file")
            if most is None and status.st_size > MAX_FILE_BYTES:
                raise UnreadableFileError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB; split it")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(most)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise FileNotFoundError(path) from error
    except OSError as error:
        raise UnreadableFileError(describe_os_error(error)) from error


def describe_os_error(error: OSError) -> str:
    """Returns the reason for a failed read, for the user, with a remedy if permission was denied."""
    reason = (error.strerror or str(error)).lower()
    if isinstance(error, PermissionError) and hasattr(os, "getuid"):
        return (
            f"{reason} for uid {os.getuid()}; make it readable, or run as its owner "
            "(docker run --user UID:GID, or LOREBANK_USER with compose)"
        )
    return reason


def decode(data: bytes) -> Decoded:
    """Decodes a file's bytes. Raises UnreadableFileError for binary data."""
    encoding = encoding_of(data)
    if encoding is None:
        raise UnreadableFileError("binary data, not text")
    warning = None if encoding.startswith("utf") else f"not UTF-8; read as {encoding}"
    return Decoded(data.decode(encoding, errors="replace"), warning)


def encoding_of(data: bytes) -> str | None:
    """Returns the encoding, or None for binary data. Valid UTF-8 needs no detector, so none is loaded."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf-8-sig"
    import chardet

    return chardet.detect(data, max_bytes=len(data), compat_names=False, include_encodings=_ENCODINGS)[
        "encoding"
    ]


def read_text(path: Path) -> str:
    return decode(read_bytes(path)).text


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def signature_of(status: os.stat_result) -> tuple[int, ...]:
    """Returns the parts of a file's status that change when the file does."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_settled(status: os.stat_result) -> bool:
    """Whether a signature can be trusted: a second edit within a tick of the clock would not change it."""
    return abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _TIMESTAMP_MARGIN_NS


class DigestCache:
    """A cache of files' digests, which reads a file again only when it may have changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[int, ...], str]] = {}

    def digest(self, path: str) -> str:
        """Returns the digest of a file's content. Raises as `read_bytes` does."""
        try:
            status = os.stat(path)
        except OSError:
            self._known.pop(path, None)
            return digest_of(read_bytes(Path(path)))
        signature = signature_of(status)
        known = self._known.get(path)
        if known and known[0] == signature:
            return known[1]
        digest = digest_of(read_bytes(Path(path)))
        if is_settled(status):
            self._known[path] = (signature, digest)
        return digest
