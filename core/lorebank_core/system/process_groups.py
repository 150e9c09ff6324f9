"""Ending a child together with all that it has started."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from lorebank_core.system.programs import find_program

_ENDING_SECONDS = 5
"""How long a killed process is waited for. One that is stuck on a dead disk may never end."""


def kill_group(leader: int) -> None:
    """Kills a child and its group. The child must have been started in its own process group or session."""
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform != "win32":
            os.killpg(leader, signal.SIGKILL)
        elif taskkill := find_program("taskkill"):
            subprocess.run([taskkill, "/T", "/F", "/PID", str(leader)], capture_output=True, timeout=10)
        else:
            os.kill(leader, signal.SIGTERM)


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """Kills a child that is still running, with its group, and waits for it."""
    if process.poll() is None:
        kill_group(process.pid)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_ENDING_SECONDS)


def group_watchdog(leader: int) -> list[str]:
    """A command that kills a group when its own input ends, which happens however we end, even by SIGKILL."""
    return ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(leader)]
