"""Starting one of our modules as a process that several clients share."""

import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

_MAX_LOG_BYTES = 1 << 20


def start_detached(
    module: str, arguments: Sequence[object], log: Path, environment: Mapping[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    """Raises OSError."""
    is_long = log.exists() and log.stat().st_size > _MAX_LOG_BYTES
    # -P keeps the working directory, which may be anybody's repository, off the import path.
    line = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    with log.open("wb" if is_long else "ab") as output:
        process = _spawn(line, output, environment)
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process


def resume(process: "subprocess.Popen[bytes]") -> None:
    """Has a child go on if it was suspended, and otherwise does nothing."""
    if sys.platform != "win32":
        process.send_signal(signal.SIGCONT)


def last_words(log: Path) -> str:
    """Why a process has failed. Raises OSError."""
    return log.read_text(errors="replace").strip().rpartition("\n")[2]


def _spawn(
    line: list[str], output: IO[bytes], environment: Mapping[str, str] | None
) -> "subprocess.Popen[bytes]":
    # A session of its own spares it the signals meant for one client, whose folder it must not hold either.
    return subprocess.Popen(
        line,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        cwd=Path(sys.executable).anchor,
        env=environment,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
