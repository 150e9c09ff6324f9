"""`stdio` and `serve`."""

import logging
import signal
import sys
import threading
from contextlib import AbstractContextManager, closing, nullcontext

import click

from lorebank_cli.flag_groups import (
    BRIDGE,
    GATEWAY,
    STDIO,
)
from lorebank_cli.options import with_settings
from lorebank_cli.resident.client import Resident
from lorebank_cli.signals import end_at_once_on_signal, end_on_sigterm
from lorebank_cli.usage import directory_argument
from lorebank_core.errors import ConflictError, InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from lorebank_server.offer import tool_names
from lorebank_server.stdio.folders import FolderFinder
from lorebank_server.stdio.lines import Lines
from lorebank_server.stdio.relay import Relay
from lorebank_server.stdio.server import StdioServer

log = logging.getLogger(__name__)


@click.command()
@directory_argument
@click.option("--plugin", is_flag=True, help="Offer nothing if Claude Code has an entry from `configure`.")
@with_settings(*STDIO, at_server=BRIDGE)
def stdio(settings: Settings, plugin: bool) -> None:
    """Serve MCP on stdio; with --url, from a gateway. This is the default command."""
    lines = Lines(sys.stdin.buffer, sys.stdout.buffer)
    if plugin:
        from lorebank_cli.setup.plugin import should_stand_aside

        if should_stand_aside():
            without_tools = settings.model_copy(update={"toolsets": []})
            StdioServer(lines, Relay(without_tools, Resident(without_tools), FolderFinder())).serve()
            return
    if settings.url:
        from lorebank_server.stdio.bridge import Bridge

        end_at_once_on_signal(lambda: None)
        StdioServer(lines, Bridge(settings)).serve()
        return
    if settings.directory and not settings.directory.exists() and sys.stdin.isatty():
        raise InvalidInputError(
            f"{settings.directory.name!r} is no command and no folder. See `lorebank --help`."
        )
    served = list(filter(None, [settings.directory, *settings.source_path]))
    with closing(Resident(settings, keeps_current=True)) as resident:
        relay = Relay(settings, resident, FolderFinder(served))
        end_at_once_on_signal(resident.close)
        resident.connect_in_background()
        StdioServer(lines, relay).serve()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


@click.command()
@directory_argument
@with_settings(*GATEWAY)
def serve(settings: Settings) -> None:
    """Serve MCP over HTTP, at /mcp and /sse, and the dashboard."""
    from lorebank_cli.runtime import log_start_up, start_up_notices
    from lorebank_cli.wiring import open_app
    from lorebank_server.http.gateway import bind, serve_http

    end_on_sigterm()
    tool_names(settings.toolsets)  # A wrong name is an error now.
    if "monitor" in settings.toolsets:
        log.warning("The monitoring tools run commands, so they are never offered over HTTP")
    with open_app(settings) as app:
        listener = bind(settings, has_tokens=app.tokens.are_required())
    with listener, _mirroring(settings), open_app(settings, Mode.GATEWAY) as app:
        for notice in start_up_notices(settings, app):
            log.warning("%s", notice)
        threading.Thread(
            target=log_start_up, args=(settings, lambda: app, log.log), name="start-up", daemon=True
        ).start()
        serve_http(app, settings, listener)


def _mirroring(settings: Settings) -> AbstractContextManager[None]:
    if settings.directory or not settings.git_remote:
        return nullcontext()
    from lorebank_indexer.mirror.service import Mirror

    try:
        return Mirror(settings, settings.mirror_folder).keeping()
    except ConflictError as error:
        log.info("%s", error)
        return nullcontext()
