"""Whether the gateway is alive, and whether it can answer well."""

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from lorebank_core.services import Services
from lorebank_core.status import parts_of, status_of
from lorebank_core.values.caller import Caller


def health_routes(services: Services) -> list[Route]:
    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    def ready(request: Request) -> JSONResponse:
        """States only; counts too for those who may see every project. Never a name."""
        status = status_of(services, Caller())
        parts = parts_of(services, status)
        is_ready = set(parts.values()) == {"ok"}
        body: dict[str, object] = {"status": "ready" if is_ready else "not ready", "parts": parts}
        if (principal := request.state.principal) and principal.caller.projects is None:
            body["pending"] = status.pending + status.awaiting_vectors + status.pending_records
            body["failed"] = len(status.failures)
        return JSONResponse(body, 200 if is_ready else 503)

    return [Route("/health", health), Route("/ready", ready)]
