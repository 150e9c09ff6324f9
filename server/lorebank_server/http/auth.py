"""Who a request is from, and whether it may come in. Every route is behind this, unless it is named here."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import anyio.to_thread
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lorebank_core.app.facade import Lorebank, Replicas
from lorebank_core.errors import StoreUnavailableError
from lorebank_core.settings import Settings
from lorebank_core.system import owner_secret
from lorebank_core.values.caller import Caller, Role
from lorebank_server.gateway_address import NOT_BEGUN_HEADER
from lorebank_server.http.rate_limit import RateLimit
from lorebank_server.offer import OUR_TOOLSETS

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 8 * 1024 * 1024
SIGN_IN_PATH = "/dashboard/sign-in"
SIGN_IN_COOKIE = "lorebank_sign_in"

_THREADS = 40
_PROBES = ("/health", "/serving")
_OPEN_PATHS = ("/ready", SIGN_IN_PATH)
# Only here does a cookie count: a browser sends it by itself, and only these routes guard against that.
_BROWSER_PATHS = ("/dashboard", "/api/dashboard/")


@dataclass(frozen=True)
class Principal:
    """Whom a request is from, and how that was shown."""

    caller: Caller
    key: str
    """A key that tells this principal from all others."""
    has_bearer: bool = False
    is_signed_in: bool = False

    @property
    def is_anonymous(self) -> bool:
        return not (self.has_bearer or self.is_signed_in)


class Authenticator:
    """Tells who a request is from. It asks the database every time, so that a revocation acts at once."""

    def __init__(self, app: Lorebank, settings: Settings, *, admits_anonymous: bool) -> None:
        """With `admits_anonymous`, a caller needs no token for as long as there is none."""
        self._tokens = app.tokens
        self._admits_anonymous = admits_anonymous
        self._settings = settings
        self._threads = anyio.CapacityLimiter(_THREADS)

    async def identify(self, request: HTTPConnection) -> Principal | None:
        if self._settings.database_url:  # A server may keep us waiting. A file is quicker than a thread.
            principal = await anyio.to_thread.run_sync(self._principal, request, limiter=self._threads)
        else:
            principal = self._principal(request)
        if principal and self._settings.read_only:
            return replace(principal, caller=replace(principal.caller, role=Role.READ))
        return principal

    def _principal(self, request: HTTPConnection) -> Principal | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if secret and (token := self._tokens.by_secret(secret)):
            return Principal(token.caller(), token.hash, has_bearer=True)
        cookie = (
            request.cookies.get(SIGN_IN_COOKIE) if request.scope["path"].startswith(_BROWSER_PATHS) else None
        )
        if cookie and (token := self._tokens.by_sign_in(cookie)):
            return Principal(token.caller(), token.hash, is_signed_in=True)
        # An owner whose secret has ended is told so, and is not quietly served as a stranger.
        if (
            not self._admits_anonymous
            or secret.startswith(owner_secret.PREFIX)
            or self._tokens.are_required()
        ):
            return None
        as_original = set(self._settings.toolsets).isdisjoint(OUR_TOOLSETS)
        return Principal(self._tokens.anonymous(as_original=as_original), _address_of(request))


def principal_of(request: HTTPConnection) -> Principal:
    """A request's principal, on any route that is not open."""
    principal: Principal = request.state.principal
    return principal


def _address_of(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


class AuthMiddleware:
    """Refuses a request that lacks a token, comes too often or is too large. It notes the principal of the
    rest."""

    def __init__(
        self,
        app: ASGIApp,
        authenticator: Authenticator,
        rate_limit: int,
        replicas: Replicas | None,
        on_refused: Callable[[int], None],
    ) -> None:
        self._app = app
        self._authenticator = authenticator
        self._rate_limit = rate_limit
        self._on_refused = on_refused
        self._rate = RateLimit(rate_limit, replicas)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_screened = scope["type"] != "lifespan" and scope["path"] not in _PROBES
        if is_screened and (refusal := await self._refusal(HTTPConnection(scope))):
            self._on_refused(refusal.status_code)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        try:
            request.state.principal = principal = await self._authenticator.identify(request)
        except StoreUnavailableError as error:
            log.warning("%s", error)  # It names the database, which is not for a stranger to know.
            return PlainTextResponse(
                "The server cannot read its database. Nothing was changed.",
                503,
                {NOT_BEGUN_HEADER: "database"},
            )
        if delay := self._rate.delay_for(principal.key if principal else _address_of(request)):
            limit = f"{self._rate_limit:,} requests a minute (--rate-limit)"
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
