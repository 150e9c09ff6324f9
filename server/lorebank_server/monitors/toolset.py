"""The monitors, as tools."""

import typing
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from lorebank_core.errors import LorebankError
from lorebank_server.monitors.commands import monitor_command, run_long_command
from lorebank_server.monitors.files import watch_file
from lorebank_server.monitors.session import MonitorArguments, Session
from lorebank_server.monitors.urls import poll_url
from lorebank_server.tools.tool import Effect, Invocation, Reply, Tool, description_of

_LONGEST_SILENCE_SECONDS = 10.0

Monitor = Callable[[Session, Any], Awaitable[str]]


def monitor_tools(most_seconds: float) -> list[Tool]:
    """The four monitors, none of which runs for longer than `most_seconds`."""
    return [
        _as_tool(monitor_command, Effect.ACTS_OUTSIDE, most_seconds),
        _as_tool(watch_file, Effect.WATCHES, most_seconds),
        _as_tool(poll_url, Effect.ACTS_OUTSIDE, most_seconds),
        _as_tool(run_long_command, Effect.ACTS_OUTSIDE, most_seconds),
    ]


def _as_tool(monitor: Monitor, effect: Effect, most_seconds: float) -> Tool:
    argument_type: type[MonitorArguments] = typing.get_type_hints(monitor)["arguments"]

    async def run(invocation: Invocation, given: dict[str, Any]) -> Reply:
        arguments = argument_type.parse(given)
        session = Session(min(arguments.timeout_seconds, most_seconds))
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_keep_reporting, invocation, session, arguments.interval)
                reply = Reply(await monitor(session, arguments))
                tasks.cancel_scope.cancel()
        except* LorebankError as failures:
            raise failures.exceptions[0] from None
        if arguments.timeout_seconds > most_seconds:
            reply.notices.append(
                f"timeout_seconds was cut to {most_seconds:g}, the limit that --max-monitor-seconds sets."
            )
        return reply

    return Tool(monitor.__name__, description_of(monitor), effect, argument_type, run, is_structured=True)


async def _keep_reporting(invocation: Invocation, session: Session, interval: float) -> None:
    while True:
        await invocation.report_progress(session.elapsed, session.seconds, session.state)
        await anyio.sleep(min(max(interval, 1), _LONGEST_SILENCE_SECONDS))
