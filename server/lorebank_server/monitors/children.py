"""Child processes that never outlive their call, nor this process."""

import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import anyio
from anyio.abc import Process

from lorebank_core.errors import UnavailableError
from lorebank_core.system.process_groups import group_watchdog, kill_group

_DRAIN_SECONDS = 0.5
_POLL_SECONDS = 0.05


@asynccontextmanager
async def child(command: str | Sequence[str], *, has_input: bool = False) -> AsyncIterator[Process]:
    """Runs a command for the length of the block, and then kills its whole process group.

    A string runs in the shell. Its stderr joins its stdout.
    """
    async with AsyncExitStack() as stack:
        with anyio.CancelScope(shield=True):
            stdin = subprocess.PIPE if has_input else subprocess.DEVNULL
            process = await _start(command, stdin, stack)
            if sys.platform != "win32":
                await _start(group_watchdog(process.pid), subprocess.PIPE, stack)
                stack.callback(kill_group, process.pid)  # Before its watchdog.
        yield process


async def output_of(process: Process) -> AsyncGenerator[bytes, None]:
    """Yields a process's output until the process has ended.

    It does not wait for the pipe to close: what the process leaves in the background may hold it open for
    ever.
    """
    assert process.stdout
    deadline = float("inf")
    while anyio.current_time() < deadline:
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
            deadline = min(deadline, anyio.current_time() + _DRAIN_SECONDS)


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
    kill_group(process.pid)
    with anyio.move_on_after(1, shield=True):
        await process.aclose()
