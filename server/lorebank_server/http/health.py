"""Whether the gateway is alive, and whether it can answer well."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from lorebank_core.caller import Caller
from lorebank_core.services import Services
from lorebank_core.status import status_of


def health_routes(services: Callable[[], Services]) -> list[Route]:
    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    def ready(request: Request) -> JSONResponse:
        """States and counts only: no names of files, projects or hosts."""
        status = status_of(services(), Caller())
        parts = {"index": "ok", "model": "ok" if services().embedder.state().ready else "loading"}
        parts |= {"indexer": "ok" if all(source.scanned for source in status.sources) else "starting"}
        if services().settings.redis_url:
            unknown = not status.problems.keys().isdisjoint({"redis", "indexer"})
            parts |= {"redis": "ok", "worker": "unknown" if unknown else "ok"}
            parts |= {"indexer": "unknown"} if unknown else {}
        parts |= dict.fromkeys(status.problems, "down")
        is_ready = set(parts.values()) == {"ok"}
        body = {
            "status": "ready" if is_ready else "not ready",
            "parts": parts,
            "pending": status.pending + status.awaiting_vectors + status.pending_records,
            "failed": len(status.failures),
        }
        return JSONResponse(body, 200 if is_ready else 503)

    return [Route("/health", health), Route("/ready", ready)]
