"""Calling tools from a command, as an agent in the same folder would: here, or at --url."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from lorebank_cli.output import say
from lorebank_cli.resident.client import Resident
from lorebank_cli.setup.connections import Address
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.git.client_folder import describe_folder, working_directory
from lorebank_core.settings import Settings
from lorebank_core.values.call import HistoryPending
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.publishing import PUBLISHABLE_TOOL
from lorebank_core.values.review import REVIEW_TOOL
from lorebank_server import offer
from lorebank_server.messages import PENDING_KEY, TERMINAL_SEARCH, Request, object_at
from lorebank_server.rpc_client import Transport, call_once, call_patiently, with_folder

_ANSWER_SECONDS = 55
_HISTORY_SECONDS = 30
_NO_CAP = 100_000_000


@dataclass
class Tools:
    transport: Transport
    folder: ClientFolder | None
    notices: list[str] = field(default_factory=list)
    awaits_history: bool = True
    """Whether a reading call is repeated until git's history has been read, and so its flags are known."""

    def text(self, tool: str, **arguments: object) -> str:
        """Calls a tool, keeps its notices, and returns its text. Raises a LorebankError."""
        params = with_folder({"name": tool, "arguments": arguments}, self.folder)
        may_repeat = tool in (TERMINAL_SEARCH, REVIEW_TOOL, PUBLISHABLE_TOOL) or offer.only_reads(tool)
        request, deadline = Request("tools/call", params, "lorebank"), time.monotonic() + _HISTORY_SECONDS
        while True:
            result = call_patiently(self.transport, request, may_repeat=may_repeat)
            text, *others = (str(block["text"]) for block in result["content"])
            # An agent can ask again. A command ends, and takes with it the process that was reading.
            is_reading = HistoryPending.code in object_at(result, "_meta").get(PENDING_KEY, ())
            if not (may_repeat and is_reading and self.awaits_history) or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        if result.get("isError"):
            raise LorebankError(
                text.removeprefix("Error: ").replace("the call with project=", "it with --project ")
            )
        self.notices += [line for other in others for line in other.splitlines() if line not in self.notices]
        return text

    def json(self, tool: str, **arguments: object) -> Any:
        try:
            return json.loads(self.text(tool, **arguments))
        except ValueError as error:
            raise UnavailableError(f"{self.transport.label} cut its answer short. Ask for less.") from error


@contextmanager
def open_tools(settings: Settings, *, covers_every_source: bool = False) -> Iterator[Tools]:
    """Yields the tools, and prints their notices at the end. Agents' toolsets and reply cap do not apply."""
    settings = settings.model_copy(update={"toolsets": ["default"], "max_reply_tokens": _NO_CAP})
    folder = describe_folder(path) if (path := working_directory()) else None
    if settings.url:
        transport = Address.of(settings, settings.url).transport(_ANSWER_SECONDS)
        call_once(transport, Request("ping", {}))  # A person is told at once that the address is wrong.
        yield (tools := Tools(transport, folder))
    else:
        if folder and not os.environ.get("CLAUDE_PROJECT_DIR"):
            folder = replace(folder, is_working_directory=True)
        with closing(Resident(settings, covers_every_source=covers_every_source)) as resident:
            yield (tools := Tools(resident, folder))
    for notice in tools.notices:
        say(notice, err=True)
