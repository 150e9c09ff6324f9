"""MCP on stdio in front of a gateway, for clients that cannot reach one themselves.

The gateway keeps no sessions, so each request stands alone and a restart needs no reconnecting.
"""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from pydantic import BaseModel

from lorebank_core import __version__
from lorebank_core.errors import LorebankError, RefusedError, UnavailableError
from lorebank_core.settings import Settings, secret_of
from lorebank_server.instructions import instructions_for
from lorebank_server.mcp_server import Context, client_of
from lorebank_server.remote import RemoteError, endpoint, http_options, is_local, label_of, result_of
from lorebank_server.tools.tool import tool_result
from lorebank_server.tools.toolsets import TOOLSETS, select_tools

log = logging.getLogger(__name__)

Result = TypeVar("Result", bound=BaseModel)

_RESTART_SECONDS = 15.0
_LISTING_SECONDS = 2.0
_PAUSE_SECONDS = 0.25
_TIMEOUT = httpx.Timeout(55, connect=5)
_PROXY_FAILURES = (502, 503, 504)


class _UnreachedError(UnavailableError):
    """The request never left."""


class _Gateway:
    def __init__(self, settings: Settings) -> None:
        self._mcp = url = endpoint(settings, settings.url or "")
        self._health = url.copy_with(path=f"{url.path.removesuffix('/mcp')}/health", query=None)
        self.label = label_of(settings.url or "")
        token = secret_of(settings.token)
        if token and url.scheme == "http" and not is_local(url):
            log.warning("The token travels unencrypted; use https")
        self._client = httpx.AsyncClient(
            **http_options(url, token, settings.ca_file),
            timeout=_TIMEOUT,
            # On a connection kept from before a restart, nobody could tell whether a write had arrived.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    async def ask(self, context: Context, method: str, params: BaseModel | None, *, may_repeat: bool) -> Any:
        """Waits out a restart. What may not be repeated is sent once, and only when the gateway answers."""
        sent = (
            params.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"})
            if params
            else {}
        )
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": sent}
        headers = {"User-Agent": f"{re.sub('[^!-.0-~]+', '-', client_of(context)) or 'bridge'}/{__version__}"}
        deadline = time.monotonic() + _RESTART_SECONDS
        while True:
            is_sent = False
            try:
                if not may_repeat:
                    await self._send("GET", self._health)
                is_sent = True
                return result_of(
                    await self._send("POST", self._mcp, json=message, headers=headers), self.label
                )
            except RemoteError as error:
                raise MCPError(error.code, str(error)) from error
            except UnavailableError as error:
                if is_sent and not may_repeat and not isinstance(error, _UnreachedError):
                    raise UnavailableError(
                        f"{error} The write may or may not have been saved, and was not repeated. "
                        "Look for it before you try again."
                    ) from error
                if time.monotonic() > deadline:
                    raise UnavailableError(
                        f"{error} Nothing was changed. Check that it is running."
                    ) from error
            await anyio.sleep(_PAUSE_SECONDS)

    async def _send(self, verb: str, url: httpx.URL, **options: Any) -> httpx.Response:
        try:
            response = await self._client.request(verb, url, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise RefusedError(
                    f"{self.label} has a certificate that is not trusted ({error}). "
                    "Give its CA with --ca-file."
                ) from error
            raise _UnreachedError(f"{self.label} cannot be reached ({error or 'time-out'}).") from error
        except httpx.HTTPError as error:
            raise UnavailableError(f"{self.label} did not answer ({type(error).__name__}).") from error
        if response.status_code in _PROXY_FAILURES:
            raise UnavailableError(f"{self.label} is down ({response.status_code}).")
        return response


def build_bridge(settings: Settings) -> Server[Any]:
    gateway = _Gateway(settings)
    expected = select_tools(settings.toolsets, read_only=settings.read_only, debug=False)
    readers = select_tools(TOOLSETS, read_only=True, debug=True)

    def passing_on(method: str, kind: type[Result]) -> Callable[[Context, Any], Awaitable[Result]]:
        async def handler(context: Context, params: Any) -> Result:
            try:
                return kind.model_validate(await gateway.ask(context, method, params, may_repeat=True))
            except LorebankError as error:
                raise MCPError(types.INTERNAL_ERROR, str(error)) from error

        return handler

    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        """Desktop clients ask only once, so a gateway that is away must not leave them without tools."""
        try:
            with anyio.fail_after(_LISTING_SECONDS):
                return await passing_on("tools/list", types.ListToolsResult)(context, params)
        except (MCPError, TimeoutError) as error:
            log.warning("%s", str(error) or f"{gateway.label} does not answer yet.")
            return types.ListToolsResult(tools=[tool.listing() for tool in expected.values()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await gateway.ask(context, "tools/call", params, may_repeat=params.name in readers)
        except LorebankError as error:
            return tool_result(f"Error: {error}", is_error=True)
        return types.CallToolResult.model_validate(answer)

    has_handoffs, has_context = "handoff_list" in expected, "get_context" in expected
    return Server(
        "lorebank",
        version=__version__,
        instructions=instructions_for(expected),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=passing_on("prompts/list", types.ListPromptsResult) if has_handoffs else None,
        on_get_prompt=passing_on("prompts/get", types.GetPromptResult) if has_handoffs else None,
        on_list_resources=passing_on("resources/list", types.ListResourcesResult) if has_context else None,
        on_read_resource=passing_on("resources/read", types.ReadResourceResult) if has_context else None,
    )
