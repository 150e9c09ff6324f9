"""What every monitor has: a time limit, progress, and a place among the server's tools."""

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import anyio
from mcp import types
from pydantic import Field

from lorebank_core.errors import LorebankError
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.tool import REPLY_BUDGET, RESULT_SCHEMA, tool_result

OUTPUT_BUDGET = REPLY_BUDGET - 1000
SHORTEST_INTERVAL = 2.0

_LONGEST_SILENCE_SECONDS = 10.0

Report = Callable[[float, float, str], Awaitable[None]]


class MonitorArguments(Arguments):
    model_config = Arguments.model_config | {"allow_inf_nan": False}

    timeout_seconds: float = Field(300, gt=0)

    @property
    def interval(self) -> float:
        raise NotImplementedError


class Session:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.state = "Waiting"
        """For progress reports."""
        self._started = anyio.current_time()

    @property
    def elapsed(self) -> float:
        return anyio.current_time() - self._started

    def limited(self) -> anyio.CancelScope:
        return anyio.CancelScope(deadline=self._started + self.seconds)

    def verdict(self, reason: str | None) -> str:
        if reason:
            return f"Stopped after {self.elapsed:.1f} s: {reason}."
        return f"Timed out after {self.seconds:g} s."


@dataclass(frozen=True)
class Monitor:
    run: Callable[[Session, Any], Awaitable[str]]
    only_reads: bool = False

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def arguments(self) -> type[MonitorArguments]:
        declared: type[MonitorArguments] = typing.get_type_hints(self.run)["arguments"]
        return declared

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.run) or "").split())

    def listing(self) -> types.Tool:
        acts = not self.only_reads
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=self.arguments.input_schema(),
            output_schema=RESULT_SCHEMA,
            annotations=types.ToolAnnotations(
                read_only_hint=self.only_reads, destructive_hint=acts, open_world_hint=acts
            ),
        )

    async def call(self, given: dict[str, Any], most_seconds: float, report: Report) -> types.CallToolResult:
        async def keep_reporting(session: Session, interval: float) -> None:
            while True:
                await report(session.elapsed, session.seconds, session.state)
                await anyio.sleep(min(max(interval, 1), _LONGEST_SILENCE_SECONDS))

        async with anyio.create_task_group() as tasks:
            try:
                arguments = self.arguments.parse(given)
                session = Session(min(arguments.timeout_seconds, most_seconds))
                tasks.start_soon(keep_reporting, session, arguments.interval)
                text = await self.run(session, arguments)
            except LorebankError as error:
                return tool_result(f"Error: {error}", is_error=True)
            finally:
                tasks.cancel_scope.cancel()
        limit = f"timeout_seconds was cut to {most_seconds:g}, the limit that --max-monitor-seconds sets."
        return tool_result(text, [limit] * (arguments.timeout_seconds > most_seconds), is_structured=True)
