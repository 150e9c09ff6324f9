"""Prometheus's /metrics."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from lorebank_core.app.facade import Lorebank
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_server.http.auth import principal_of


class Metrics(Collector):
    """Counts tool calls and refusals, and reads the rest from the status when it is scraped."""

    def __init__(self, app: Lorebank) -> None:
        self._health = app.health
        self._registry = registry = CollectorRegistry()
        self._calls = Counter("lorebank_tool_calls", "Tool calls.", ["tool", "outcome"], registry=registry)
        self._seconds = Histogram(
            "lorebank_tool_seconds", "Time taken by tool calls.", ["tool"], registry=registry
        )
        self._refusals = Counter("lorebank_refusals", "Requests turned away.", ["status"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def called(self, tool: str, has_failed: bool, seconds: float) -> None:
        self._calls.labels(tool, "error" if has_failed else "ok").inc()
        self._seconds.labels(tool).observe(seconds)

    def refused(self, status: int) -> None:
        self._refusals.labels(status).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._health.status(Call(Caller()))
        for name, meaning, value in (
            ("files", "Notes on disk.", status.files),
            ("pending_files", "Files that are not fully indexed.", status.pending + status.awaiting_vectors),
            ("failed_files", "Files that cannot be indexed.", len(status.failures)),
            ("chunks", "Passages in the index.", status.chunks),
            ("records", "Active records.", status.records),
            ("pending_records", "Records that are not fully indexed.", status.pending_records),
        ):
            yield GaugeMetricFamily(f"lorebank_{name}", meaning, value)
        up = GaugeMetricFamily("lorebank_part_up", "Whether a part works.", labels=["part"])
        for part, state in self._health.parts(status).items():
            up.add_metric([part], state == "ok")
        yield up

    def route(self) -> Route:
        def metrics(request: Request) -> Response:
            if principal_of(request).caller.projects is not None:
                return PlainTextResponse("Metrics cover every project, so they need an unlimited token.", 403)
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

        return Route("/metrics", metrics)
