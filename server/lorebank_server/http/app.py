"""The gateway's routes."""

from starlette.applications import Starlette
from starlette.middleware import Middleware

from lorebank_core.services import Services
from lorebank_server.dashboard.routes import dashboard_routes
from lorebank_server.http.auth import AuthMiddleware
from lorebank_server.http.health import health_routes
from lorebank_server.http.host_guard import HostGuard
from lorebank_server.http.metrics import Metrics
from lorebank_server.http.transports import Transports


def build_app(services: Services) -> Starlette:
    settings, metrics = services.settings, Metrics(services)
    transports = Transports(services, metrics)
    return Starlette(
        routes=[*transports.routes(), *health_routes(services), metrics.route(), *dashboard_routes(services)],
        middleware=[
            Middleware(HostGuard, [*settings.allowed_hosts, settings.host]),
            Middleware(AuthMiddleware, services, metrics.refused),
        ],
        lifespan=lambda _: transports.running(),
    )
