"""`watch_file`."""

import codecs
import os
import stat
from pathlib import Path
from typing import NamedTuple

import anyio
from pydantic import Field

from lorebank_core.credentials.detector import redacted
from lorebank_core.errors import InvalidInputError
from lorebank_core.system.reading import describe_os_error
from lorebank_server.monitors.scanning import OutputScanner, Pattern, compiled
from lorebank_server.monitors.session import OUTPUT_BUDGET, MonitorArguments, Session

_LOOK_SECONDS = 0.5
# A log is read as it grows, so only a mark can tell. UTF-32's starts with UTF-16's, so it goes first.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BLOCK_BYTES = 1 << 18
_LARGE_BYTES = 8 << 20
"""A larger file that grows is taken for a log, and only its new part is read."""


class FileArguments(MonitorArguments):
    """The arguments of `watch_file`."""

    path: str = Field(pattern=r"^[^\x00]+$")
    pattern: str = Field("", description="A regular expression; without one, any change")
    interval_seconds: float = Field(5, description="Seconds between progress reports")
    tail_lines: int = Field(50, ge=0)

    @property
    def interval(self) -> float:
        return self.interval_seconds


class _Version(NamedTuple):
    inode: int
    size: int
    modified: int


async def watch_file(session: Session, arguments: FileArguments) -> str:
    """Wait until a file holds a pattern or, without one, until it changes or appears. Use to follow a log."""
    path = Path(os.path.expanduser(arguments.path))
    reason, scan = None, None
    try:
        async with compiled(arguments.pattern) as pattern:
            with session.limited():
                seen = _version_of(path)
                scan = await _scanned(path, pattern, None, seen)
                while not reason:
                    if scan and scan.has_matched:
                        reason = "the pattern matched"
                        break
                    await anyio.sleep(_LOOK_SECONDS)
                    if (now := _version_of(path)) != seen:
                        scan = await _scanned(path, pattern, seen, now)
                        if not pattern:
                            reason = f"the file {_change_between(seen, now)}"
                        seen = now
    except OSError as error:
        raise InvalidInputError(f"Cannot read {str(path)[:300]}: {describe_os_error(error)}.") from error
    end = scan.tail(arguments.tail_lines, OUTPUT_BUDGET.size, redacted) if scan else "[no such file]"
    return f"{session.verdict(reason)}\n\n{end}"


def _change_between(before: _Version | None, now: _Version | None) -> str:
    if now is None:
        return "was deleted"
    return "changed" if before else "was created"


def _version_of(path: Path) -> _Version | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInputError(f"{path} is not a regular file.")
    return _Version(status.st_ino, status.st_size, status.st_mtime_ns)


async def _scanned(
    path: Path, pattern: Pattern | None, before: _Version | None, now: _Version | None
) -> OutputScanner | None:
    if now is None:
        return None
    if not pattern:
        known = now.size  # Only its end is wanted.
    elif before and before.inode == now.inode and _LARGE_BYTES < before.size < now.size:
        known = before.size
    else:
        known = 0
    try:
        async with await anyio.open_file(path, "rb") as file:
            bom = await file.read(4)
            encoding = next((name for mark, name in _BOMS if bom.startswith(mark)), None)
            scan = OutputScanner(pattern, encoding or "utf-8")
            if start := max(known - _BLOCK_BYTES, 0) // 4 * 4:
                await scan.take(bom if encoding else b"")
            await file.seek(start)
            while data := await file.read(min(_BLOCK_BYTES, max(now.size - await file.tell(), 0))):
                await scan.take(data)
    except FileNotFoundError:
        return None
    return scan
