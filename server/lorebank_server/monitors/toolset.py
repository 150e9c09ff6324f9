"""The monitors, as tools."""

import typing
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import anyio

from lorebank_core.errors import LorebankError
from lorebank_core.settings import Settings
from lorebank_core.system.cancellation import cancelled_by, raise_if_cancelled
from lorebank_core.values.caller import Caller
from lorebank_server.catalog import ToolCatalog
from lorebank_server.messages import Message, Request
from lorebank_server.monitors.commands import monitor_command, run_long_command
from lorebank_server.monitors.files import watch_file
from lorebank_server.monitors.session import MonitorArguments, Session
from lorebank_server.monitors.urls import poll_url
from lorebank_server.tools.tool import Effect, Invocation, Reply, Tool, description_of

_LONGEST_SILENCE_SECONDS = 10.0
_POLL_SECONDS = 0.1

Monitor = Callable[[Session, Any], Awaitable[str]]


def run_monitor(settings: Settings, request: Request) -> Message:
    """Answers a call of one of the monitor tools."""
    tools = {tool.name: tool for tool in monitor_tools(settings.max_monitor_seconds)}
    with cancelled_by(request.cancellation):
        return ToolCatalog(tools, _no_store).answer(
            Caller(local=True, max_reply_tokens=settings.max_reply_tokens), request
        )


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

    def run(invocation: Invocation, given: dict[str, Any]) -> Reply:
        return anyio.run(observe, invocation, given)

    async def observe(invocation: Invocation, given: dict[str, Any]) -> Reply:
        arguments = argument_type.parse(given)
        session = Session(min(arguments.timeout_seconds, most_seconds))
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_keep_reporting, invocation, session, arguments.interval)
                tasks.start_soon(_end_if_cancelled)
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
        invocation.report_progress(session.elapsed, session.seconds, session.state)
        await anyio.sleep(min(max(interval, 1), _LONGEST_SILENCE_SECONDS))


async def _end_if_cancelled() -> None:
    while True:
        raise_if_cancelled()
        await anyio.sleep(_POLL_SECONDS)


def _no_store() -> NoReturn:
    raise RuntimeError("The monitors have no store.")
