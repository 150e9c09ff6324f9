"""Child processes that never outlive their call, nor this process."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import anyio
from anyio.abc import Process

from lorebank_core.errors import UnavailableError

# Its input ends when we do, even by SIGKILL.
_GUARD = 'read _; kill -s KILL -- "-$0"'
_LAST_WORDS_SECONDS = 0.5
_POLL_SECONDS = 0.05


@asynccontextmanager
async def child(command: str | Sequence[str], *, has_input: bool = False) -> AsyncIterator[Process]:
    """A text runs in the shell. Errors join the output, and the whole process group ends with the block."""
    async with AsyncExitStack() as stack:
        with anyio.CancelScope(shield=True):
            process = await _start(command, subprocess.PIPE if has_input else subprocess.DEVNULL, stack)
            if sys.platform != "win32":
                await _start(["/bin/sh", "-c", _GUARD, str(process.pid)], subprocess.PIPE, stack)
                stack.callback(_kill_group, process)  # Before its guard.
        yield process


async def output_of(process: Process) -> AsyncGenerator[bytes, None]:
    """Until the process has ended: what it leaves in the background may hold the pipe open for ever."""
    assert process.stdout
    last_call = float("inf")
    while anyio.current_time() < last_call:
        data = b""
        with anyio.move_on_after(_POLL_SECONDS):
            try:
                data = await process.stdout.receive()
            except anyio.EndOfStream:
                if process.returncode is not None:
                    return
                await anyio.sleep_forever()
        if data:
            yield data
        if process.returncode is not None:
            last_call = min(last_call, anyio.current_time() + _LAST_WORDS_SECONDS)


async def _start(command: str | Sequence[str], stdin: int, stack: AsyncExitStack) -> Process:
    try:
        process = await anyio.open_process(
            command, stdin=stdin, stderr=subprocess.STDOUT, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The command could not be started: {error}.") from error
    stack.push_async_callback(_end, process)
    return process


async def _end(process: Process) -> None:
    _kill_group(process)
    with anyio.move_on_after(1, shield=True):
        await process.aclose()


def _kill_group(process: Process) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
