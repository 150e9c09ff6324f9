"""MCP on standard input and output."""

import logging
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from lorebank_core.settings import Settings
from lorebank_server import bad_messages
from lorebank_server.tools.tool import Tool
from lorebank_server.tools.toolsets import WITH_MONITORS

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 1.0
_REPLY_SECONDS = 0.02


MakeServer = Callable[[Callable[[], None]], Server[Any]]
_Incoming = SessionMessage | Exception
_Reply = Callable[[SessionMessage], Awaitable[None]]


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

    to_server, screened = anyio.create_memory_object_stream[_Incoming]()
    async with stdio_server() as (reader, writer), reader, anyio.create_task_group() as tasks:
        tasks.start_soon(warm_up_after_handshake)
        tasks.start_soon(_screen, server, reader, to_server, writer.send)
        await server.run(screened, writer, server.create_initialization_options())
        tasks.cancel_scope.cancel()


async def _screen(
    server: Server[Any],
    incoming: AsyncIterable[_Incoming],
    to_server: ObjectSendStream[_Incoming],
    reply: _Reply,
) -> None:
    """Passes the client's messages on, but for bad lines and an opening `server/discover`, which it answers.

    The SDK holds a connection to the protocol of its first request. A client that tires of waiting for
    `server/discover` goes on with the older protocol's `initialize`, so that request must not count.
    """
    has_chosen_protocol = False
    async with to_server:
        async for item in incoming:
            if isinstance(item, ValidationError) and (error := bad_messages.reply_to(item)):
                log.warning("%s", error.error.message)
                await reply(SessionMessage(error))
                continue
            if isinstance(item, SessionMessage) and isinstance(item.message, types.JSONRPCRequest):
                if item.message.method == "server/discover" and not has_chosen_protocol:
                    await _answer_apart(server, item, reply)
                    continue
                has_chosen_protocol = True
            await to_server.send(item)


async def _answer_apart(server: Server[Any], request: SessionMessage, reply: _Reply) -> None:
    """Has the server answer one request, on a connection of its own."""
    to_server, requests = anyio.create_memory_object_stream[_Incoming]()
    answers, from_server = anyio.create_memory_object_stream[SessionMessage]()
    async with anyio.create_task_group() as tasks, to_server, from_server:
        tasks.start_soon(server.run, requests, answers, server.create_initialization_options())
        await to_server.send(request)
        await reply(await from_server.receive())
