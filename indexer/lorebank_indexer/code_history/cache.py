"""What has been read of repositories, kept so that neither a new commit nor a restart reads it all again."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.history_folder import HistoryFolder
from lorebank_core.system.reading import digest_of

log = logging.getLogger(__name__)

Value = TypeVar("Value")

_FORMAT = 5
"""The cache's format version. Raise it when what is kept, or how it is made, changes."""
_UNUSED_SECONDS = 30 * 86400
_MEMORY_BYTES = 96 << 20
_DIGEST_LENGTH = 32


class HistoryCache:
    """Files in a folder; or memory, where that cannot be written. Anything in it may be lost at any time."""

    def __init__(self, folder: HistoryFolder | None) -> None:
        self._folder = folder
        self._in_memory: SizedCache[str, bytes] = SizedCache(_MEMORY_BYTES)

    def get(self, name: str, type_: type[Value]) -> Value | None:
        data = self._in_memory.get(name) or b""
        if not data and (file := self._file(name)):
            with suppress(OSError):
                data = file.read_bytes()
                os.utime(file)
        content = data[_DIGEST_LENGTH:]
        if data[:_DIGEST_LENGTH] != digest_of(content).encode():
            return None
        return msgspec.msgpack.decode(content, type=type_)

    def put(self, name: str, value: object) -> None:
        content = msgspec.msgpack.encode(value)
        digest = digest_of(content).encode()
        if self._folder and self._folder.was_cleared:
            self._folder = None
        if file := self._file(name):
            try:
                with atomic_write(file) as draft, draft.open("wb") as output:
                    output.writelines((digest, content))
                return
            except OSError as error:
                log.debug("Git's history is kept in memory from now on: %s", error)
                self._folder = None
        self._in_memory.put(name, digest + content, len(content))

    def clear_unused(self) -> None:
        with suppress(OSError):
            for file in self._folder.path.iterdir() if self._folder else ():
                if time.time() - file.stat().st_mtime > _UNUSED_SECONDS:
                    file.unlink()

    def _file(self, name: str) -> Path | None:
        return self._folder.path / digest_of(os.fsencode(f"{_FORMAT} {name}")) if self._folder else None
