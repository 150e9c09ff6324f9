"""MCP's two HTTP transports. The address may choose the project, toolsets, read-only and a cap on replies."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import cast

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError, StoreUnavailableError
from lorebank_core.settings import MIN_REPLY_TOKENS, Settings
from lorebank_core.system.memory import release_free_memory
from lorebank_core.values.caller import Caller, Role
from lorebank_server.catalog import ToolCatalog
from lorebank_server.http import sse_messages
from lorebank_server.http.auth import MAX_BODY_BYTES, Authenticator, principal_of
from lorebank_server.http.envelopes import Envelopes
from lorebank_server.http.mcp_server import build_server
from lorebank_server.http.metrics import Metrics
from lorebank_server.tools.toolsets import select_tools
from lorebank_server.tools.unlisted import UNLISTED

# HostGuard does these checks for every route, and its refusals name the setting.
_UNGUARDED = TransportSecuritySettings(enable_dns_rebinding_protection=False)
_RECHECK_SECONDS = 1.0
_LARGE_REQUEST_BYTES = 1 << 20


class _Endpoint:
    """An ASGI app as a route's endpoint. Starlette would take a bare method for a function of a request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except InvalidInputError as error:
            await PlainTextResponse(str(error), 400)(scope, receive, send)


class Transports:
    """The routes of Streamable HTTP and of legacy SSE."""

    def __init__(
        self, app: Lorebank, settings: Settings, authenticator: Authenticator, metrics: Metrics
    ) -> None:
        self._lorebank = app
        self._settings = settings
        self._authenticator = authenticator
        self._metrics = metrics
        self._sse = SseServerTransport(sse_messages.PATH, _UNGUARDED, max_request_body_size=MAX_BODY_BYTES)
        self._messages = sse_messages.SseMessages(self._sse, app.replicas)
        self._managers: dict[tuple[frozenset[str], frozenset[str], bool], StreamableHTTPSessionManager] = {}
        self._tasks: TaskGroup

    def routes(self) -> list[BaseRoute]:
        return [
            # With no sessions there is nothing to stream, so no GET stays open past a revocation.
            Route("/mcp", Envelopes(_Endpoint(self._streamable)), methods=["POST"]),
            Route("/mcp/", Envelopes(_Endpoint(self._streamable)), methods=["POST"]),
            Route("/sse", _Endpoint(self._stream), methods=["GET"]),
            Mount(sse_messages.PATH, Envelopes(self._messages)),
        ]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            self._messages.listen()
            yield
            self._tasks.cancel_scope.cancel()

    async def _streamable(self, scope: Scope, receive: Receive, send: Send) -> None:
        catalog = self._catalog(Request(scope))
        self._max_reply_tokens(Request(scope))  # A wrong one is refused now, and not in each call.
        key = (frozenset(catalog.tools), catalog.withheld, self._asks_for_project(Request(scope)))
        if key not in self._managers:
            self._managers[key] = await self._tasks.start(self._manage, catalog, key[2])
        await self._managers[key].handle_request(scope, receive, send)
        length = Request(scope).headers.get("content-length", "")
        if length.isdecimal() and int(length) > _LARGE_REQUEST_BYTES:
            await anyio.to_thread.run_sync(release_free_memory)

    async def _manage(
        self,
        catalog: ToolCatalog,
        asks_for_project: bool,
        task_status: TaskStatus[StreamableHTTPSessionManager],
    ) -> None:
        # Without sessions, a client outlives a restart. Plain JSON, because clients cap an event at 1 MiB.
        manager = StreamableHTTPSessionManager(
            build_server(
                catalog,
                lambda context: self._caller(cast(Request, context.request)),
                self._metrics,
                asks_for_project=asks_for_project,
            ),
            json_response=True,
            stateless=True,
            security_settings=_UNGUARDED,
            max_request_body_size=MAX_BODY_BYTES,
        )
        async with manager.run():
            task_status.started(manager)
            await anyio.sleep_forever()

    async def _stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(sse_messages.owned_by(sse_messages.owner_of(Request(scope)), scope))
        caller, key = self._caller(request), principal_of(request).key
        server = build_server(
            self._catalog(request),
            lambda _: caller,
            self._metrics,
            asks_for_project=self._asks_for_project(request),
        )
        async with (
            self._sse.connect_sse(scope, receive, send) as (reader, writer),
            anyio.create_task_group() as tasks,
        ):

            async def end_when_revoked() -> None:
                while await self._may_stay(request, key):
                    await anyio.sleep(_RECHECK_SECONDS)
                await writer.aclose()

            tasks.start_soon(end_when_revoked)
            await server.run(reader, writer, server.create_initialization_options())
            tasks.cancel_scope.cancel()

    async def _may_stay(self, request: Request, key: str) -> bool:
        try:
            principal = await self._authenticator.identify(request)
        except StoreUnavailableError:
            return True  # No message gets in meanwhile.
        return principal is not None and principal.key == key

    def _caller(self, request: Request) -> Caller:
        project = request.query_params.get("project") or self._settings.project
        return replace(
            principal_of(request).caller, project=project, max_reply_tokens=self._max_reply_tokens(request)
        )

    def _max_reply_tokens(self, request: Request) -> int | None:
        """The address's cap or the server's, whichever is lower."""
        asked = request.query_params.get("max_reply_tokens", "")
        if asked and not (asked.isdecimal() and len(asked) < 10 and int(asked) >= MIN_REPLY_TOKENS):
            raise InvalidInputError(f"max_reply_tokens must be a whole number, {MIN_REPLY_TOKENS} or more.")
        return min(filter(None, [int(asked or 0), self._settings.max_reply_tokens]), default=None)

    def _catalog(self, request: Request) -> ToolCatalog:
        settings, options = self._settings, request.query_params
        asked = [name.strip() for name in options.get("toolsets", "").split(",") if name.strip()]
        tools = select_tools(asked or settings.toolsets, read_only=False, debug=settings.debug)
        if "toolsets" in settings.model_fields_set:
            allowed = select_tools(settings.toolsets, read_only=False, debug=settings.debug)
            tools = {name: tool for name, tool in tools.items() if name in allowed}
        only_reads = principal_of(request).caller.role is Role.READ or options.get("read_only") in (
            "true",
            "1",
        )
        withheld = frozenset(
            name for name, tool in tools.items() if only_reads and not tool.effect.only_reads
        )
        offered = {name: tool for name, tool in tools.items() if name not in withheld}
        return ToolCatalog(offered, lambda: self._lorebank, withheld, unlisted=UNLISTED)

    def _asks_for_project(self, request: Request) -> bool:
        return not (request.query_params.get("project") or self._settings.project)
