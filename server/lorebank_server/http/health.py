"""Whether the gateway is alive, and whether it can answer well."""

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from lorebank_core.app.facade import Lorebank
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller


def health_routes(app: Lorebank) -> list[Route]:
    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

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

    return [Route("/health", health), Route("/ready", ready)]
