"""MCP on standard input and output."""

from collections.abc import Callable

import anyio
from mcp.server.stdio import stdio_server

from lorebank_core.caller import Caller
from lorebank_server.mcp_server import Offer, build_server

_HANDSHAKE_SECONDS = 1.0
_REPLY_SECONDS = 0.02


def serve_stdio(offer: Offer, caller: Caller, warm_up: Callable[[], None]) -> None:
    """Serves until the input ends. `warm_up` must return at once; it is called after the handshake."""
    anyio.run(_serve, offer, caller, warm_up)


async def _serve(offer: Offer, caller: Caller, warm_up: Callable[[], None]) -> None:
    listed = anyio.Event()
    server = build_server(offer, lambda _: caller, listed.set)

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
