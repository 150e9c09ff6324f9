"""What to say on an event. It is fetched first, and counts as said only once there is time to print it."""

import math
import shlex
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import msgspec

from lorebank_cli.hooks.events import BEFORE_TOOL, COMPACT, Event
from lorebank_cli.hooks.hearing import client_behind, hears_only_holds, is_own_rule, listener, starts_anew
from lorebank_cli.hooks.messages import HookMessage, Listener
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.replies.size import UNITS_PER_TOKEN, size_of
from lorebank_core.settings import Settings
from lorebank_core.text import one_line
from lorebank_core.values.hooks import (
    DELIVERED_TOOL,
    HOOK_CLIENT,
    RECALL_TOOL,
    RECALLED_PROMPT_LENGTH,
    START_TOOL,
    HookKind,
    RecalledItem,
)
from lorebank_server.messages import Message, Request
from lorebank_server.rpc_client import Transport, call_once, with_folder

Answer = Callable[[], HookMessage | None]

_MOST_COMMANDS, _MOST_WORDS, _LONGEST_WORD = 30, 40, 60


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

    def report(self, message: HookMessage) -> None:
        """Tells the server what the agent has been told, for `status`. Call it once that is printed."""
        sizes = {source: size_of(text) for source, text in message.parts.items()}
        # The words around the items are counted with the first.
        sizes[next(iter(sizes))] += size_of(message.text) - sum(sizes.values())
        items = [
            {"source": each, "tokens": math.ceil(size / UNITS_PER_TOKEN)} for each, size in sizes.items()
        ]
        if self.is_quick:
            with suppress(LorebankError):  # The agent has its answer, and only the tally is short.
                self._call(DELIVERED_TOOL, {"hook": message.hook, "items": items})

    def _call(self, tool: str, arguments: Message) -> str:
        params = with_folder({"name": tool, "arguments": arguments}, describe_folder(self.folder))
        result = call_once(self.transport, Request("tools/call", params, HOOK_CLIENT))
        text = "\n\n".join(block["text"] for block in result["content"])
        if result.get("isError"):
            raise UnavailableError(one_line(text, 500))
        return text


def answer_to(event: Event, client: str, server: Server, seconds: float = 0.0) -> Answer | None:
    """Returns a hook's answer, if any. A session's start may take `seconds`. Raises a LorebankError."""
    client = client_behind(client, event)

    def agent() -> Listener:
        """It is made only when there is something to say, since for Gemini that reads the transcript."""
        return Listener(server.settings.data_dir, listener(client, event))

    # This comes first, for the agent has forgotten even if no briefing is wanted or can be had.
    if event.moment == COMPACT or starts_anew(client, event):
        agent().forget(is_compacted=event.moment == COMPACT)
    kinds = [each for each in event.kinds if each in server.settings.hooks]
    if kinds == ["start"]:
        if server.reports_branches:
            from lorebank_server.branch_reporter import BranchReporter

            BranchReporter(server.transport).report(describe_folder(server.folder), seconds / 4)
        problems = _send_conversations(server, seconds / 4) if server.sends_conversations else []
        text = "\n\n".join(filter(None, [server.briefing(client), *problems]))
        return partial(agent().briefing, text) if text else None
    if not (kinds and server.is_quick):
        return None
    answers: list[Answer] = []
    if (
        event.moment == BEFORE_TOOL
        and (line := _outline_of(event))
        and (rules := server.recall({"command": line}))
    ):
        answers.append(partial(agent().hold, rules))
    for kind in () if hears_only_holds(client, event) else kinds:
        if items := [each for each in _recalled(kind, event, server) if not is_own_rule(client, each.source)]:
            answers.append(partial(agent().news, kind, items))
    return (lambda: next(filter(None, (answer() for answer in answers)), None)) if answers else None


def _recalled(kind: HookKind, event: Event, server: Server) -> list[RecalledItem]:
    if kind in ("file", "action"):
        files = event.call.files_read if kind == "file" else event.call.files_edited
        return list({each.key: each for file in files for each in server.recall({"file": file})}.values())
    from lorebank_core.analysis.error_lines import LONGEST_LINE, other_lines
    from lorebank_core.conversations.transcripts.cleaning import clean_line
    from lorebank_core.conversations.transcripts.tags import own_words

    if kind == "failure":
        lines = {
            "error": event.error_lines,
            "around_error": other_lines(event.failed_output, event.error_lines),
        }
        cleaned = {name: [clean_line(each, LONGEST_LINE) for each in own] for name, own in lines.items()}
        return server.recall(cleaned | {"conversation": event.conversation})
    prompt = clean_line(own_words(event.prompt), RECALLED_PROMPT_LENGTH)
    return server.recall({"prompt": prompt, "conversation": event.conversation}) if prompt else []


def _outline_of(event: Event) -> str:
    """As much of a command line as a rule could name. Its secrets, messages and scripts stay here."""
    from lorebank_core.conversations.transcripts.cleaning import clean_message

    commands = (
        shlex.join(word if len(word) <= _LONGEST_WORD else "_" for word in command.words[:_MOST_WORDS])
        for command in event.call.commands[:_MOST_COMMANDS]
    )
    return clean_message("\n".join(commands))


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
