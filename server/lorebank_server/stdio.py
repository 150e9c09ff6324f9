"""MCP on standard input and output."""

from collections.abc import Callable
from typing import Any

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from lorebank_core.settings import Settings
from lorebank_server.tools.tool import Tool
from lorebank_server.tools.toolsets import WITH_MONITORS

_HANDSHAKE_SECONDS = 1.0
_REPLY_SECONDS = 0.02


MakeServer = Callable[[Callable[[], None]], Server[Any]]


def local_tools(settings: Settings) -> dict[str, Tool]:
    """The tools that act on the user's own machine, which only a server on stdio may offer."""
    if not WITH_MONITORS.intersection(settings.toolsets):
        return {}
    from lorebank_server.monitors.toolset import monitor_tools

    tools = monitor_tools(settings.max_monitor_seconds)
    return {tool.name: tool for tool in tools if tool.effect.only_reads or not settings.read_only}


def serve_stdio(make_server: MakeServer, warm_up: Callable[[], None]) -> None:
    """Serves until the input ends. `make_server` is given what to call when the tools have been listed;
    `warm_up` is called after that, and must return at once."""
    anyio.run(_serve, make_server, warm_up)


async def _serve(make_server: MakeServer, warm_up: Callable[[], None]) -> None:
    listed = anyio.Event()
    server = make_server(listed.set)

    async def warm_up_after_handshake() -> None:
        # Loading the model holds the GIL, and some clients give the handshake only three seconds.
        with anyio.move_on_after(_HANDSHAKE_SECONDS):
            await listed.wait()
        await anyio.sleep(_REPLY_SECONDS)
        warm_up()

    async with stdio_server() as (reader, writer), anyio.create_task_group() as tasks:
        tasks.start_soon(warm_up_after_handshake)
        await server.run(reader, writer, server.create_initialization_options())
        tasks.cancel_scope.cancel()
