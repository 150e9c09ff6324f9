"""The hook's way to a server: the same that its client takes."""

import os
from contextlib import suppress

from lorebank_cli.hooks.answers import Server
from lorebank_cli.hooks.events import Event
from lorebank_cli.main import stdio_flags
from lorebank_cli.options import settings_from
from lorebank_cli.quick_hook import QuickHook
from lorebank_cli.resident import wire
from lorebank_cli.resident.client import Resident
from lorebank_cli.setup.clients import known_clients
from lorebank_cli.setup.connections import Address, Connection, Launch, direct, own_program
from lorebank_cli.setup.entries import configured
from lorebank_core.settings import Settings, load_settings
from lorebank_core.system.programs import find_program
from lorebank_core.system.reading import digest_of
from lorebank_server.messages import Request
from lorebank_server.rpc_client import StdioTransport, call_once

_ENTRIES = {"copilot": ("copilot-cli", "vscode")}


def server_for(client: str, flags: list[str], folder: str, http_seconds: float) -> Server:
    """Returns the server that a client's hook should ask. Raises a LorebankError."""
    connection = _connection(client, flags)
    own = _own_settings(connection, folder) if isinstance(connection, Launch) else None
    if own and not own.url:
        return Server(Resident(own), own, folder)
    settings = own or load_settings({})
    connection = Address.of(own, own.url or "") if own else direct(connection)
    if isinstance(connection, Address):
        sends = bool(own and own.conversations and not own.read_only)
        transport = connection.transport(http_seconds)
        return Server(
            transport, settings, folder, sends_conversations=sends, reports_branches=not settings.read_only
        )
    command = [connection.command, *connection.args]
    # A bridge has nothing to watch, and refuses the flag.
    if not any(arg.partition("=")[0] in ("--url", "LOREBANK_URL") for arg in connection.args):
        command.append("--no-watch")
    program = StdioTransport(command, folder if os.path.isdir(folder) else None, os.environ | connection.env)
    return Server(program, settings, folder, is_quick=False)


def open_short_way(server: Server, client: str, event: Event, run: QuickHook) -> None:
    """Has the resident answer this conversation's later hooks itself. Raises a LorebankError."""
    if isinstance(server.transport, Resident) and event.conversation and run.link:
        hook = {"identity": digest_of(run.identity), "link": run.link, "client": client}
        about = {"folder": event.folder, "conversation": event.conversation}
        call_once(server.transport, Request(wire.REMEMBER_HOOK, hook | about))


def _own_settings(launch: Launch, folder: str) -> Settings | None:
    """Returns a launch's settings if it runs this very program, which then stands in and saves a start."""
    program = find_program(launch.command)
    if not program or os.path.realpath(program) != os.path.realpath(own_program()):
        return None
    os.environ.update(launch.env)
    with suppress(OSError):
        os.chdir(folder)
    if (flags := stdio_flags(launch.args)) is None:
        return None
    return settings_from(flags)


def _connection(client: str, flags: list[str]) -> Connection:
    for each in () if flags else known_clients():
        if each.name in _ENTRIES.get(client, (client,)) and (entry := configured(each, each.files[0])):
            return entry
    return Launch(own_program(), flags, dict(os.environ))
