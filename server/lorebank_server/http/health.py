"""Whether the gateway is alive, and whether it can answer well."""

import time

import anyio.to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from lorebank_core.app.facade import Lorebank
from lorebank_core.settings import Settings
from lorebank_core.system.owner_secret import FINGERPRINT_HEADER, fingerprint_of, read_owner_secret
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller

_PROBE_SECONDS = 0.25


def health_routes(app: Lorebank, settings: Settings) -> list[Route]:
    probing, can_serve, probed_at = anyio.Lock(), False, 0.0

    async def serving(request: Request) -> JSONResponse:
        """The public check for a load balancer, which must not drop every gateway when a worker is down."""
        nonlocal can_serve, probed_at
        async with probing:
            if time.monotonic() > probed_at + _PROBE_SECONDS:
                can_serve, probed_at = await anyio.to_thread.run_sync(app.health.can_serve), time.monotonic()
        return JSONResponse({"status": "serving" if can_serve else "not serving"}, 200 if can_serve else 503)

    async def health(request: Request) -> JSONResponse:
        secret = read_owner_secret(settings.data_dir)
        return JSONResponse(
            {"status": "ok"}, headers={FINGERPRINT_HEADER: fingerprint_of(secret)} if secret else None
        )

    def ready(request: Request) -> JSONResponse:
        """Gives the parts' states, and counts too for those who may see every project. Never a name."""
        status = app.health.status(Call(Caller()))
        parts = app.health.parts(status)
        is_ready = set(parts.values()) == {"ok"}
        body: dict[str, object] = {"status": "ready" if is_ready else "not ready", "parts": parts}
        if (principal := request.state.principal) and principal.caller.projects is None:
            body["pending"] = status.pending + status.awaiting_vectors + status.pending_records
            body["failed"] = len(status.failures)
        return JSONResponse(body, 200 if is_ready else 503)

    return [Route("/health", health), Route("/serving", serving), Route("/ready", ready)]
