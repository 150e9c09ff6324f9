"""Host and Origin checks, which keep a web page from reaching the gateway through its visitor's browser."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_REMEDY = "If it is yours, add it to --allowed-hosts (LOREBANK_ALLOWED_HOSTS)."


class HostGuard:
    """ASGI middleware against DNS rebinding: refuses a request whose Host or Origin is not allowed."""

    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._allowed = {*_LOOPBACK_NAMES, *filter(None, map(_host_name, allowed_hosts))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host, origin = headers.get("host", ""), headers.get("origin")
            if _host_name(host) not in self._allowed:
                app = PlainTextResponse(f"The Host {host[:100]!r} is not allowed. {_REMEDY}", 421)
            elif origin is not None and _host_name(origin) not in self._allowed:
                app = PlainTextResponse(f"The Origin {origin[:100]!r} is not allowed. {_REMEDY}", 403)
        await app(scope, receive, send)


def _host_name(address: str) -> str | None:
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None
