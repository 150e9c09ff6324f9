"""Git's processes, and the folder for a key's copy. Neither outlives this process, however that ends."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lorebank_core.system.process_groups import end_group, group_watchdog

_POLL_SECONDS = 0.1


class StoppedError(Exception):
    """The process is ending, which is no fault of a remote's."""


def run_child(
    line: list[str],
    folder: Path,
    environment: dict[str, str],
    streams: tuple[IO[bytes], IO[bytes]],
    seconds: float,
    stopping: threading.Event,
) -> int | None:
    """Runs a command and returns its exit status, or None on timeout. Raises StoppedError and OSError."""
    deadline = time.monotonic() + seconds
    process = subprocess.Popen(
        line,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=streams[0],
        stderr=streams[1],
        start_new_session=True,
    )
    try:
        with _watchdog(group_watchdog(process.pid)):
            while time.monotonic() < deadline:
                if stopping.is_set():
                    raise StoppedError
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_POLL_SECONDS)
            return None
    finally:
        end_group(process)


@contextmanager
def key_folder() -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix="lorebank-key-") as folder,
        _watchdog(["/bin/sh", "-c", 'read _; command -p rm -rf -- "$0"', folder]),
    ):
        yield Path(folder)


@contextmanager
def _watchdog(line: list[str]) -> Iterator[None]:
    """Runs a command that waits for its input to end, and so acts if we die within the block."""
    if sys.platform == "win32":
        yield
        return
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
    )
    assert process.stdin
    with process.stdin:
        try:
            yield
        finally:
            end_group(process)
