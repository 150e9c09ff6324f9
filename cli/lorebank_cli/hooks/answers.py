"""What to say on an event. It is fetched first, and counts as said only once there is time to print it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from lorebank_cli.hooks.events import COMPACT, FILE, START, Event
from lorebank_cli.hooks.hearing import client_behind, is_own_rule, listener, starts_anew
from lorebank_cli.hooks.said import Said
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.settings import Settings
from lorebank_core.text import one_line
from lorebank_core.values.conversations import (
    HOOK_CLIENT,
    HOOK_OPENING,
    RECALL_TOOL,
    RECALLED_PROMPT_LENGTH,
    START_TOOL,
    RecalledItem,
)
from lorebank_server.messages import Message, Request
from lorebank_server.rpc_client import Transport, call_once, with_folder

Answer = Callable[[], str | None]

MOST_ITEMS = 3
MOST_CHARACTERS = 1200


@dataclass(frozen=True)
class Server:
    """The server that a hook asks. Methods raise a LorebankError."""

    transport: Transport
    settings: Settings
    folder: str
    is_quick: bool = True
    """Whether the server answers without a program being started for each call."""
    sends_conversations: bool = False
    reports_branches: bool = False

    def briefing(self, client: str) -> str:
        """Returns the opening briefing. Empty if it would tell this client's agent nothing new."""
        return self._call(START_TOOL, {"client": client})

    def recall(self, arguments: Message) -> list[RecalledItem]:
        try:
            return msgspec.json.decode(self._call(RECALL_TOOL, arguments), type=list[RecalledItem])
        except msgspec.DecodeError as error:
            raise UnavailableError(f"{self.transport.label} gave no usable answer.") from error

    def _call(self, tool: str, arguments: Message) -> str:
        params = with_folder({"name": tool, "arguments": arguments}, describe_folder(self.folder))
        result = call_once(self.transport, Request("tools/call", params, HOOK_CLIENT))
        text = "\n\n".join(block["text"] for block in result["content"])
        if result.get("isError"):
            raise UnavailableError(one_line(text, 500))
        return text


def answer_to(event: Event, client: str, server: Server, seconds: float = 0.0) -> Answer | None:
    """Returns a hook's answer, if any. A session's start may take `seconds`. Raises a LorebankError."""
    data_dir = server.settings.data_dir
    # This comes first, for the agent has forgotten even if no briefing is wanted or can be had.
    if (event.kind == COMPACT or starts_anew(client, event)) and (name := listener(client, event)):
        with suppress(OSError):  # Where nothing can be noted, there is nothing to forget.
            said = Said(data_dir, name)
            if event.kind == COMPACT:
                said.forget()
            else:
                said.restart()
    if event.kind not in server.settings.hooks:
        return None
    if event.kind == START:
        if server.reports_branches:
            from lorebank_server.branch_reporter import BranchReporter

            BranchReporter(server.transport).report(describe_folder(server.folder), seconds / 4)
        problems = _send_conversations(server, seconds / 4) if server.sends_conversations else []
        text = "\n\n".join(filter(None, [server.briefing(client_behind(client, event)), *problems]))
        return partial(_briefing, text, data_dir, listener(client, event)) if text else None
    if not server.is_quick:
        return None
    if event.kind == FILE:
        recalled = (item for file in event.files_read for item in server.recall({"file": file}))
        items = [item for item in recalled if not is_own_rule(client, item.source)]
    else:
        from lorebank_core.conversations.transcripts.cleaning import clean_line
        from lorebank_core.conversations.transcripts.tags import own_words

        prompt = clean_line(own_words(event.prompt), RECALLED_PROMPT_LENGTH)
        items = server.recall({"prompt": prompt, "conversation": event.conversation}) if prompt else []
    return partial(_recalled, items, data_dir, listener(client, event)) if items else None


def _send_conversations(server: Server, seconds: float) -> list[str]:
    """Returns what has gone wrong in that time."""
    problems = []

    def send() -> None:
        from lorebank_core.conversations.transcripts.collector import Collector
        from lorebank_server.conversation_sender import Sender

        try:
            sender = Sender(server.transport, server.settings.data_dir)
            Collector.of_this_machine(server.settings.conversation_path, sender).collect(seconds)
        except LorebankError as error:
            problems.append(f"This machine's conversations were not sent. {error}")

    # On a thread, so that one large transcript cannot cost the briefing.
    sending = threading.Thread(target=send, daemon=True)
    sending.start()
    sending.join(seconds)
    return problems


def _briefing(text: str, data_dir: Path, name: str) -> str | None:
    if name:
        with suppress(OSError):  # Better twice than never.
            said = Said(data_dir, name)
            if not said.claim_briefing(text):
                return None
            said.clear_old()
    return f"{HOOK_OPENING}\n\n{text}"


def _recalled(items: list[RecalledItem], data_dir: Path, name: str) -> str | None:
    parts = [HOOK_OPENING]
    with suppress(OSError):  # What cannot be noted as said is not said.
        said = Said(data_dir, name) if name else None
        for item in items:
            room = MOST_CHARACTERS - len("\n\n".join([*parts, ""]))
            if len(parts) > MOST_ITEMS or (len(item.text) > room and len(parts) > 1):
                continue
            if said is None or said.claim(item):
                parts.append(item.text if len(item.text) <= room else f"{item.text[: room - 1]}…")
    return "\n\n".join(parts) if len(parts) > 1 else None
