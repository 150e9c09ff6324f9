"""Sending this machine's conversations to a gateway, already redacted."""

import time
from typing import Any

import msgspec
from msgspec.structs import replace

from lorebank_core.conversations.collector import Collector
from lorebank_core.errors import RefusedError, UnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.settings import Settings
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.values.conversations import (
    SENDING_TOOL,
    AskServed,
    AskStates,
    NoteState,
    Outcome,
    Part,
    PutPart,
    Sending,
    TranscriptState,
)
from lorebank_server.messages import Request
from lorebank_server.rpc_client import Transport, call_once

_REMEMBERED_SECONDS = 600.0
_PAUSE_AFTER_FAILURE_SECONDS = 60.0


class Sender:
    """A gateway as a Destination. Of a project that it does not know, it hears only the path and remote."""

    def __init__(self, transport: Transport, project: str | None = None) -> None:
        self._transport = transport
        self._project = project
        self._states: dict[str, TranscriptState] = {}
        self._served: dict[tuple[str, str], bool] = {}
        self._known_until = 0.0

    def states(self) -> dict[str, TranscriptState]:
        if time.monotonic() >= self._known_until:
            unsent = {key: state for key, state in self._states.items() if state.unserved}
            self._states = self._ask(AskStates(), dict[str, TranscriptState]) | unsent
            self._served, self._known_until = {}, time.monotonic() + _REMEMBERED_SECONDS
        return dict(self._states)

    def note(self, key: str, state: TranscriptState) -> None:
        if not state.unserved:
            self._ask(NoteState(key, state), None)
        self._states[key] = state

    def serves(self, folder: str, remote: str) -> bool:
        if (folder, remote) not in self._served:
            self._served[folder, remote] = self._ask(AskServed(folder, _remote_of(folder, remote)), bool)
        return self._served[folder, remote]

    def put(self, part: Part) -> Outcome:
        conversation = part.conversation
        conversation = replace(conversation, remote=_remote_of(conversation.folder, conversation.remote))
        return Outcome(self._ask(PutPart(replace(part, conversation=conversation)), Outcome))

    def _ask(self, message: Sending, answer_type: Any) -> Any:
        arguments = {"message": msgspec.json.encode(message).decode(), "project": self._project}
        try:
            result = call_once(
                self._transport,
                Request("tools/call", {"name": SENDING_TOOL, "arguments": arguments}, "conversations"),
            )
            text = result["content"][0]["text"]
            if result.get("isError"):
                raise RefusedError(text)
            return msgspec.json.decode(text, type=answer_type)
        except (RefusedError, LookupError, TypeError, msgspec.DecodeError) as error:
            raise UnavailableError(f"{self._transport.label} takes no conversations. {error}") from error


def keep_sending(settings: Settings, transport: Transport) -> None:
    """For as long as this process lives."""
    collector = Collector.of_this_machine(settings.conversation_path, Sender(transport))

    def step() -> float:
        collector.collect()
        return settings.rescan_seconds

    PeriodicTask("conversations", step, _PAUSE_AFTER_FAILURE_SECONDS).start()


def _remote_of(folder: str, recorded: str) -> str:
    return describe_folder(folder).remote or recorded
