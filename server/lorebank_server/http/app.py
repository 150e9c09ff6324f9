"""The gateway's routes."""

from starlette.applications import Starlette
from starlette.middleware import Middleware

from lorebank_core.app.facade import Lorebank
from lorebank_core.settings import Settings
from lorebank_server.dashboard.routes import dashboard_routes
from lorebank_server.http.auth import Authenticator, AuthMiddleware
from lorebank_server.http.health import health_routes
from lorebank_server.http.host_guard import HostGuard
from lorebank_server.http.metrics import Metrics
from lorebank_server.http.transports import Transports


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
