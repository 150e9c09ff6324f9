"""The MCP server, whatever the transport. Every call passes through here."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from lorebank_core import __version__
from lorebank_core.errors import InvalidInputError, LorebankError, RefusedError, UnavailableError
from lorebank_core.services import Services
from lorebank_core.text import one_line
from lorebank_core.values.caller import Caller
from lorebank_server.instructions import instructions_for
from lorebank_server.prompts import RESUME_SESSION, resume_session
from lorebank_server.resources import list_pages, read_page
from lorebank_server.tools.tool import REPLY_BUDGET, Call, Tool, tool_result

log = logging.getLogger(__name__)

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]


@dataclass(frozen=True)
class ToolCatalog:
    """What is served. The services open on first use, so that listing tools never waits for them."""

    tools: dict[str, Tool]
    services: Callable[[], Services]
    withheld: frozenset[str] = frozenset()
    """The writers that a caller who may only read is not offered."""
    observe: Callable[[str, bool, float], None] = lambda *_: None
    """Hears of each call: the tool, whether it failed, and its seconds."""


def build_server(
    catalog: ToolCatalog, caller_of: Callable[[Context], Caller], on_listed: Callable[[], None] = lambda: None
) -> Server[Any]:
    def caller(context: Context) -> Caller:
        return replace(caller_of(context), client=client_of(context))

    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        on_listed()
        return types.ListToolsResult(tools=[tool.listing() for tool in catalog.tools.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        on_listed()  # Some clients remember the list.
        started, name = time.monotonic(), params.name
        result = await _in_thread(lambda: _answer(catalog, caller(context), name, params.arguments or {}))
        catalog.observe(
            name if name in catalog.tools else "unknown", result.is_error, time.monotonic() - started
        )
        return result

    async def list_prompts(context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[RESUME_SESSION])

    async def get_prompt(context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name != RESUME_SESSION.name:
            raise MCPError(
                types.INVALID_PARAMS, f"There is no such prompt. The only one is {RESUME_SESSION.name}."
            )
        return resume_session(caller(context), (params.arguments or {}).get("project"))

    async def list_resources(context: Context, params: object) -> types.ListResourcesResult:
        return await _in_thread(lambda: list_pages(catalog.services(), caller(context)))

    async def read_resource(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return await _in_thread(lambda: read_page(catalog.services(), caller(context), params.uri))

    has_handoffs, has_context = "handoff_list" in catalog.tools, "get_context" in catalog.tools
    return Server(
        "lorebank",
        version=__version__,
        instructions=instructions_for(catalog.tools),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts if has_handoffs else None,
        on_get_prompt=get_prompt if has_handoffs else None,
        on_list_resources=list_resources if has_context else None,
        on_read_resource=read_resource if has_context else None,
    )


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
    except LorebankError as error:
        code = types.INTERNAL_ERROR if isinstance(error, UnavailableError) else types.INVALID_PARAMS
        raise MCPError(code, str(error)) from error


def client_of(context: Context) -> str:
    """Over stateless HTTP, an older client says its name only in the handshake; its User-Agent stands in."""
    introduced = context.session.client_params
    agent = context.request.headers.get("user-agent", "").partition("/")[0] if context.request else ""
    return (
        one_line(introduced.client_info.name if introduced else agent, 60).encode(errors="replace").decode()
    )


def _answer(catalog: ToolCatalog, caller: Caller, name: str, given: dict[str, Any]) -> types.CallToolResult:
    try:
        if name in catalog.withheld:
            raise RefusedError(f"{name} writes, and this connection may only read. It needs the write role.")
        if name not in catalog.tools:
            raise InvalidInputError(
                f"There is no tool {name[:60]!r}. The tools are: {', '.join(catalog.tools)}."
            )
        tool = catalog.tools[name]
        arguments = tool.arguments.parse(given)
        call = Call(catalog.services(), caller)
        reply = tool.run(call, arguments)
        notices = reply.notices + call.notices
        if len("\n".join([reply.text, *notices, *call.services.news])) <= REPLY_BUDGET:
            notices += call.services.news
            call.services.news.clear()
        return tool_result(reply.text, notices, is_structured=tool.is_structured)
    except LorebankError as error:
        return tool_result(f"Error: {error}", is_error=True)
    except Exception as error:  # A fault of ours: the client is told so, and the log has the details.
        log.exception("%s failed", name)
        return tool_result(
            f"Error: {name} failed unexpectedly ({type(error).__name__}). See the server's log.",
            is_error=True,
        )
