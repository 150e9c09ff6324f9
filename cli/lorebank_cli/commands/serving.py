"""`stdio` and `serve`."""

import logging
import signal
import sys
from contextlib import closing

import click

from lorebank_cli.options import (
    MODEL_FLAGS,
    PROVIDER_FLAGS,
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
from lorebank_cli.wiring import open_app, operator
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode

log = logging.getLogger(__name__)

_SERVER_FLAGS = (*SOURCE_FLAGS, *TOOL_FLAGS, *RECORD_FLAGS, *WATCH_FLAGS, *MODEL_FLAGS, *PROVIDER_FLAGS)
_GATEWAY_FLAGS = ("host", "port", "allowed_hosts", "allow_anonymous", "rate_limit", "log_format")


@click.command()
@directory_argument
@with_settings(*_SERVER_FLAGS, "url", "ca_file", "max_monitor_seconds")
def stdio(settings: Settings) -> None:
    """Serve MCP on stdio; with --url, from a gateway. This is the default command."""
    from lorebank_server.client_folders import FolderFinder
    from lorebank_server.mcp_server import ToolCatalog, build_server
    from lorebank_server.stdio import local_tools, serve_stdio
    from lorebank_server.tools.toolsets import select_tools

    if settings.url:
        from lorebank_server.bridge import build_bridge

        bridge = build_bridge(settings, local_tools(settings))
        end_at_once_on_signal(lambda: None)
        serve_stdio(lambda _: bridge, lambda: None)
        return
    if settings.directory and not settings.directory.exists() and sys.stdin.isatty():
        raise InvalidInputError(
            f"{settings.directory.name!r} is no command and no folder. See `lorebank --help`."
        )
    tools = select_tools(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
    with closing(Runtime(settings, Mode.SERVE)) as runtime:
        # The read of stdin cannot be interrupted.
        end_at_once_on_signal(runtime.close)
        catalog = ToolCatalog(
            tools | local_tools(settings), runtime.app, unsent_notices=runtime.start_up_notices
        )
        caller, folders = (
            operator(settings),
            FolderFinder(list(filter(None, [settings.directory, *settings.source_path]))),
        )
        serve_stdio(
            lambda on_listed: build_server(catalog, lambda _: caller, folders, on_listed), runtime.warm_up
        )
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


@click.command()
@directory_argument
@with_settings(*_SERVER_FLAGS, *_GATEWAY_FLAGS, *QDRANT_FLAGS, *STACK_FLAGS)
def serve(settings: Settings) -> None:
    """Serve MCP over HTTP, at /mcp and /sse, and the dashboard."""
    from lorebank_server.http.gateway import bind, serve_http
    from lorebank_server.tools.toolsets import select_tools

    end_on_sigterm()
    select_tools(settings.toolsets, read_only=False, debug=False)  # A wrong name is an error now.
    if "monitor" in settings.toolsets:
        log.warning("The monitoring tools run commands, so they are never offered over HTTP")
    with open_app(settings) as app:
        listener = bind(settings, has_tokens=app.tokens.are_required())
    with listener, closing(Runtime(settings, Mode.GATEWAY)) as runtime:
        app = runtime.app()
        runtime.warm_up()
        serve_http(app, settings, listener)
