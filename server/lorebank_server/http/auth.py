"""Who a request is from, and whether it may come in. Every route is behind this, unless it is named here."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.services import Services
from lorebank_core.tokens import Tokens
from lorebank_core.values.caller import Caller, Role

MAX_BODY_BYTES = 8 * 1024 * 1024
SIGN_IN_PATH = "/dashboard/sign-in"
SIGN_IN_COOKIE = "lorebank_sign_in"

_OPEN_PATHS = ("/health", "/ready", SIGN_IN_PATH)
# Only here does a cookie count: a browser sends it by itself, and only these routes guard against that.
_BROWSER_PATHS = ("/dashboard", "/api/dashboard/")
_BURST_SECONDS = 10
_MOST_BUCKETS = 10_000


@dataclass(frozen=True)
class Principal:
    caller: Caller
    key: str
    """Tells it from other visitors."""
    has_bearer: bool = False
    is_signed_in: bool = False


def identify(services: Services, request: HTTPConnection) -> Principal | None:
    """Asks the database every time, so that a revocation acts at once."""
    settings, tokens = services.settings, Tokens(services.database)
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if not tokens.are_required():
        principal = Principal(Caller(author=settings.author), _address_of(request))
    elif scheme.lower() == "bearer" and (token := tokens.by_secret(secret.strip())):
        principal = Principal(token.caller(), token.hash, has_bearer=True)
    elif request.scope["path"].startswith(_BROWSER_PATHS) and (
        token := tokens.by_sign_in(request.cookies.get(SIGN_IN_COOKIE, ""))
    ):
        principal = Principal(token.caller(), token.hash, is_signed_in=True)
    else:
        return None
    return (
        replace(principal, caller=replace(principal.caller, role=Role.READ))
        if settings.read_only
        else principal
    )


def principal_of(request: HTTPConnection) -> Principal:
    """On any route that is not open."""
    principal: Principal = request.state.principal
    return principal


def _address_of(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


class RateLimit:
    """A bucket for each visitor, which holds ten seconds' worth."""

    def __init__(self, per_minute: int) -> None:
        self._per_second = per_minute / 60
        self._capacity = max(self._per_second * _BURST_SECONDS, 1)
        self._buckets: dict[str, tuple[float, float]] = {}

    def delay_for(self, key: str) -> float:
        """0 if the request may pass; otherwise the seconds until one may."""
        if not self._per_second:
            return 0
        now = time.monotonic()
        level, at = self._buckets.pop(key, (self._capacity, now))
        level = min(level + (now - at) * self._per_second, self._capacity)
        self._buckets[key] = (level - 1 if level >= 1 else level, now)
        if len(self._buckets) > _MOST_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        return 0 if level >= 1 else (1 - level) / self._per_second


class AuthMiddleware:
    def __init__(self, app: ASGIApp, services: Services, on_refused: Callable[[int], None]) -> None:
        self._app = app
        self._services = services
        self._on_refused = on_refused
        self._rate = RateLimit(services.settings.rate_limit)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_screened = scope["type"] != "lifespan" and scope["path"] != "/health"
        if is_screened and (refusal := self._refusal(HTTPConnection(scope))):
            self._on_refused(refusal.status_code)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        try:
            request.state.principal = principal = identify(self._services, request)
        except StoreUnavailableError:
            return PlainTextResponse("The database cannot be read. See the server's disk.", 503)
        if delay := self._rate.delay_for(principal.key if principal else _address_of(request)):
            limit = f"{self._services.settings.rate_limit:,} requests a minute (--rate-limit)"
            return PlainTextResponse(
                f"Over the limit of {limit}.", 429, {"Retry-After": str(math.ceil(delay))}
            )
        path = request.scope["path"]
        if principal is None and path not in _OPEN_PATHS:
            if path.startswith("/dashboard") and "text/html" in request.headers.get("accept", ""):
                return RedirectResponse(SIGN_IN_PATH, 303)
            return PlainTextResponse(
                "This needs a token that is not revoked or expired, as `Authorization: Bearer TOKEN`.",
                401,
                {"WWW-Authenticate": "Bearer"},
            )
        length = request.headers.get("content-length", "0")
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return PlainTextResponse(f"A request may have {MAX_BODY_BYTES >> 20} MiB. Split it.", 413)
        return None
