"""The gateway's routes."""

from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from lorebank_core.caller import Caller
from lorebank_core.settings import Settings
from lorebank_server.http.health import health_routes
from lorebank_server.http.host_guard import HostGuard
from lorebank_server.mcp_server import Offer, build_server

# HostGuard does these checks for every route, and its refusals name the setting.
_UNGUARDED = TransportSecuritySettings(enable_dns_rebinding_protection=False)
_SSE_MESSAGES = "/messages/"


class _SseEndpoint:
    def __init__(self, settings: Settings, offer: Offer) -> None:
        self.transport = SseServerTransport(_SSE_MESSAGES, _UNGUARDED)
        self._settings = settings
        self._offer = offer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = _caller(self._settings, Request(scope))
        server = build_server(self._offer, lambda _: caller)
        async with self.transport.connect_sse(scope, receive, send) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())


def build_app(settings: Settings, offer: Offer) -> Starlette:
    # Without sessions, a client outlives a restart. Plain JSON, because clients cap an event at 1 MiB.
    manager = StreamableHTTPSessionManager(
        build_server(offer, lambda context: _caller(settings, context.request)),
        json_response=True,
        stateless=True,
        security_settings=_UNGUARDED,
    )
    streamable, sse = StreamableHTTPASGIApp(manager), _SseEndpoint(settings, offer)
    return Starlette(
        routes=[
            Route("/mcp", streamable),
            Route("/mcp/", streamable),
            Route("/sse", sse, methods=["GET"]),
            Mount(_SSE_MESSAGES, sse.transport.handle_post_message),
            *health_routes(offer.services),
        ],
        middleware=[Middleware(HostGuard, [*settings.allowed_hosts, settings.host])],
        lifespan=lambda _: manager.run(),
    )


def _caller(settings: Settings, request: Request | None) -> Caller:
    return Caller(
        project=(request and request.query_params.get("project")) or settings.project, author=settings.author
    )
