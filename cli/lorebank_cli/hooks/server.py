"""The hook's way to a server: the same that its client takes."""

import os
from contextlib import suppress

import msgspec

from lorebank_cli.main import stdio_flags
from lorebank_cli.options import settings_from
from lorebank_cli.resident.client import Resident
from lorebank_cli.setup.clients import known_clients
from lorebank_cli.setup.connections import Address, Connection, Launch, direct, own_program
from lorebank_cli.setup.entries import configured
from lorebank_core.errors import UnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.settings import Settings, load_settings
from lorebank_core.system.programs import find_program
from lorebank_core.text import one_line
from lorebank_core.values.conversations import HOOK_CLIENT, RECALL_TOOL, START_TOOL, RecalledItem
from lorebank_server.messages import Message, Request
from lorebank_server.rpc_client import StdioTransport, Transport, call_once, with_folder

_ENTRIES = {"copilot": ("copilot-cli", "vscode")}


class Server:
    """Methods raise a LorebankError."""

    def __init__(self, client: str, flags: list[str], folder: str, http_seconds: float) -> None:
        self._folder = folder
        connection = _connection(client, flags)
        own = _own_settings(connection, folder) if isinstance(connection, Launch) else None
        self.settings = own or load_settings({})
        self.is_quick = True
        """Whether it answers without a program being started for each call."""
        self.sends_conversations = bool(own and own.url and own.conversations and not own.read_only)
        if own and not own.url:
            self.transport: Transport = Resident(own)
            return
        connection = Address.of(own, own.url or "") if own else direct(connection)
        if isinstance(connection, Address):
            self.transport = connection.transport(http_seconds)
            return
        self.is_quick = False
        environment = os.environ | connection.env
        command = [connection.command, *connection.args]
        # A bridge has nothing to watch, and refuses the flag.
        if not any(arg.partition("=")[0] in ("--url", "LOREBANK_URL") for arg in connection.args):
            command.append("--no-watch")
        self.transport = StdioTransport(command, folder if os.path.isdir(folder) else None, environment)

    def briefing(self, client: str) -> str:
        """Empty when there is nothing that this client's agent cannot know."""
        return self._call(START_TOOL, {"client": client})

    def recall(self, arguments: Message) -> list[RecalledItem]:
        try:
            return msgspec.json.decode(self._call(RECALL_TOOL, arguments), type=list[RecalledItem])
        except msgspec.DecodeError as error:
            raise UnavailableError(f"{self.transport.label} gave no usable answer.") from error

    def _call(self, tool: str, arguments: Message) -> str:
        params = with_folder({"name": tool, "arguments": arguments}, describe_folder(self._folder))
        result = call_once(self.transport, Request("tools/call", params, HOOK_CLIENT))
        text = "\n\n".join(block["text"] for block in result["content"])
        if result.get("isError"):
            raise UnavailableError(one_line(text, 500))
        return text


def _own_settings(launch: Launch, folder: str) -> Settings | None:
    """If it starts this very program, this process takes its place, which saves a second start."""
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
