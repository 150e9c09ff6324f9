"""The gateway's socket, and the HTTP server on it."""

import ipaddress
import logging
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.settings import Settings
from lorebank_core.system.open_files import allow_many_open_files
from lorebank_server.dashboard.routes import dashboard_routes
from lorebank_server.http.auth import Authenticator, AuthMiddleware
from lorebank_server.http.connections import KEEP_ALIVE_SECONDS, Connection
from lorebank_server.http.health import health_routes
from lorebank_server.http.host_guard import HostGuard
from lorebank_server.http.metrics import Metrics
from lorebank_server.http.transports import Transports

log = logging.getLogger(__name__)


def bind(settings: Settings, *, has_tokens: bool) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not ipaddress.ip_address(address[0]).is_loopback and not (has_tokens or settings.allow_anonymous):
            raise RefusedError(
                f"Listening on {host} would open all that is shared to anyone who can reach this machine. "
                "Make a token first (`lorebank token create NAME --role admin`), or say that you mean it "
                "with --allow-anonymous."
            )
        listener = socket.create_server((address[0], port), family=family)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    # Connections inherit this; without it each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_http(
    app: Lorebank, settings: Settings, listener: socket.socket, *, admits_anonymous: bool = True
) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info("Serving /mcp and /dashboard at http://%s:%d", host, listener.getsockname()[1])
    Connection.most = allow_many_open_files() // 2
    config = uvicorn.Config(
        build_web_app(app, settings, admits_anonymous=admits_anonymous),
        http=Connection,
        # As many are accepted at once, before any old one can be closed.
        backlog=Connection.most // 8,
        log_config=None,
        access_log=False,
        # A replica finishes its calls while the others take new ones. A lone gateway is missed meanwhile.
        timeout_graceful_shutdown=8 if settings.database_url else 1,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def build_web_app(app: Lorebank, settings: Settings, *, admits_anonymous: bool) -> Starlette:
    app.tokens.owners_secret()  # The first start makes it.
    metrics, authenticator = Metrics(app), Authenticator(app, settings, admits_anonymous=admits_anonymous)
    transports = Transports(app, settings, authenticator, metrics)
    return Starlette(
        routes=[*transports.routes(), *health_routes(app, settings), metrics.route(), *dashboard_routes(app)],
        middleware=[
            Middleware(HostGuard, [*settings.allowed_hosts, settings.host]),
            Middleware(AuthMiddleware, authenticator, settings.rate_limit, app.replicas, metrics.refused),
        ],
        lifespan=lambda _: transports.running(),
    )
