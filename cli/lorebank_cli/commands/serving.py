"""`stdio` and `serve`."""

import signal
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from lorebank_cli.options import (
    MODEL_FLAGS,
    QDRANT_FLAGS,
    RECORD_FLAGS,
    SOURCE_FLAGS,
    STACK_FLAGS,
    TOOL_FLAGS,
    WATCH_FLAGS,
    directory_argument,
    with_settings,
)
from lorebank_cli.runtime import Runtime, end_at_once_on_signal, end_on_sigterm
from lorebank_cli.wiring import operator
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings

if TYPE_CHECKING:
    from lorebank_server.mcp_server import Offer

_SERVER_FLAGS = (*SOURCE_FLAGS, *TOOL_FLAGS, *RECORD_FLAGS, *WATCH_FLAGS, *MODEL_FLAGS)


@click.command()
@directory_argument
@with_settings(*_SERVER_FLAGS)
def stdio(settings: Settings) -> None:
    """Serve MCP on stdio. This is the default command."""
    from lorebank_server.stdio import serve_stdio

    if settings.directory and not settings.directory.exists() and sys.stdin.isatty():
        raise InvalidInputError(
            f"{settings.directory.name!r} is no command and no folder. See `lorebank --help`."
        )
    with closing(Runtime(settings)) as runtime:
        # The read of stdin cannot be interrupted.
        end_at_once_on_signal(runtime.close)
        serve_stdio(_offer(settings, runtime), operator(settings), runtime.warm_up)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


@click.command()
@directory_argument
@with_settings(
    *_SERVER_FLAGS, "host", "port", "allowed_hosts", "allow_anonymous", *QDRANT_FLAGS, *STACK_FLAGS
)
def serve(settings: Settings) -> None:
    """Serve MCP over HTTP, at /mcp and /sse."""
    from lorebank_server.http.gateway import bind, serve_http

    end_on_sigterm()
    with closing(Runtime(settings, leads_stack=True)) as runtime, bind(settings) as listener:
        offer = _offer(settings, runtime)
        runtime.services()
        runtime.warm_up()
        serve_http(settings, offer, listener)


def _offer(settings: Settings, runtime: Runtime) -> "Offer":
    from lorebank_server.mcp_server import Offer
    from lorebank_server.tools.toolsets import select_tools

    tools = select_tools(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
    return Offer(tools, runtime.services)
