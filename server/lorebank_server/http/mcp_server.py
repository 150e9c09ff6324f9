"""A catalog as a server of the MCP SDK, which speaks the protocol over HTTP."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import BaseModel

from lorebank_core import __version__
from lorebank_core.errors import UnavailableError
from lorebank_core.values.caller import Caller
from lorebank_server import client_folders, offer
from lorebank_server.catalog import ToolCatalog
from lorebank_server.http.metrics import Metrics
from lorebank_server.instructions import instructions_for
from lorebank_server.messages import INTERNAL_ERROR, Request, RpcError, client_name, tool_result
from lorebank_server.threads import run_for

Context = ServerRequestContext[Any, Any]
Result = TypeVar("Result", bound=BaseModel)


def build_server(
    catalog: ToolCatalog, caller_of: Callable[[Context], Caller], metrics: Metrics, *, asks_for_project: bool
) -> Server[Any]:
    """`asks_for_project` is for a client whose address names none, since we cannot see its folder."""
    prompts, has_pages = offer.prompts_for(catalog.tools), offer.has_pages(catalog.tools)
    lists = offer.lists_for(catalog.listed, prompts)

    def handler(kind: type[Result]) -> Callable[[Context, Any], Awaitable[Result]]:
        async def handle(context: Context, params: Any) -> Result:
            if context.method in lists:
                return kind.model_validate(lists[context.method])
            request = _request_of(context)
            caller = replace(
                caller_of(context), client=request.client, folder=client_folders.told_folder(request)
            )
            try:
                return kind.model_validate(
                    await run_for(caller, "resources", partial(catalog.answer, caller, request))
                )
            except (RpcError, UnavailableError) as error:
                raise MCPError(getattr(error, "code", INTERNAL_ERROR), str(error)) from error

        return handle

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        request, started = _request_of(context), time.monotonic()
        if client_folders.may_ask_for_roots(request) and client_folders.moves_unannounced(request):
            return types.InputRequiredResult.model_validate(client_folders.ROOTS_QUESTION)
        caller = replace(
            caller_of(context), client=request.client, folder=client_folders.told_folder(request)
        )
        name = params.name if params.name in catalog.tools else "unknown"
        try:
            result = await run_for(caller, name, partial(catalog.answer, caller, request))
        except UnavailableError as error:
            result = tool_result(f"Error: {error}", is_error=True)
        except RpcError as error:
            metrics.called(name, True, time.monotonic() - started)
            raise MCPError(error.code, str(error)) from error
        metrics.called(name, result["isError"], time.monotonic() - started)
        return types.CallToolResult.model_validate(result)

    return Server(
        "lorebank",
        version=__version__,
        instructions=instructions_for(catalog.listed, asks_for_project=asks_for_project),
        on_list_tools=handler(types.ListToolsResult),
        on_call_tool=call_tool,
        on_list_prompts=handler(types.ListPromptsResult) if prompts else None,
        on_get_prompt=handler(types.GetPromptResult) if prompts else None,
        on_list_resources=handler(types.ListResourcesResult) if has_pages else None,
        on_list_resource_templates=handler(types.ListResourceTemplatesResult),
        on_read_resource=handler(types.ReadResourceResult) if has_pages else None,
    )


def _request_of(context: Context) -> Request:
    introduced, capabilities = context.session.client_params, context.session.client_capabilities
    # Without a session, an older client says its name only in the handshake, so its User-Agent stands in.
    agent = context.request.headers.get("user-agent", "").partition("/")[0] if context.request else ""
    return Request(
        context.method,
        dict(context.params or {}),
        client_name(introduced.client_info.name if introduced else agent),
        offers_roots=capabilities is not None and capabilities.roots is not None,
        is_stateless=context.protocol_version >= "2026",
    )
