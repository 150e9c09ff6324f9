"""The MCP server, whatever the transport. Every call passes through here."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from lorebank_core import __version__
from lorebank_core.caller import Caller
from lorebank_core.errors import InvalidInputError, LorebankError
from lorebank_core.services import Services
from lorebank_server.instructions import instructions_for
from lorebank_server.tools.tool import Call, Reply, Tool

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any, Any]


@dataclass(frozen=True)
class Offer:
    """What is served. The services open on first use, so that listing tools never waits for them."""

    tools: dict[str, Tool]
    services: Callable[[], Services]


def build_server(
    offer: Offer, caller_of: Callable[[Context], Caller], on_listed: Callable[[], None] = lambda: None
) -> Server[Any]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        on_listed()
        return types.ListToolsResult(tools=[tool.listing() for tool in offer.tools.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await anyio.to_thread.run_sync(
            _answer, offer, caller_of(context), params.name, params.arguments or {}, abandon_on_cancel=True
        )

    return Server(
        "lorebank",
        version=__version__,
        instructions=instructions_for(offer.tools),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _answer(offer: Offer, caller: Caller, name: str, given: dict[str, Any]) -> types.CallToolResult:
    try:
        if name not in offer.tools:
            raise InvalidInputError(
                f"There is no tool {name[:60]!r}. The tools are: {', '.join(offer.tools)}."
            )
        tool = offer.tools[name]
        arguments = tool.arguments.parse(given)
        return _result(tool.run(Call(offer.services(), caller), arguments))
    except LorebankError as error:
        return _result(Reply(f"Error: {error}"), is_error=True)
    except Exception as error:  # A fault of ours: the client is told so, and the log has the details.
        log.exception("%s failed", name)
        message = f"Error: {name} failed unexpectedly ({type(error).__name__}). See the server's log."
        return _result(Reply(message), is_error=True)


def _result(reply: Reply, *, is_error: bool = False) -> types.CallToolResult:
    texts = [reply.text, "\n".join(reply.notices)] if reply.notices else [reply.text]
    return types.CallToolResult(content=[types.TextContent(text=text) for text in texts], is_error=is_error)
