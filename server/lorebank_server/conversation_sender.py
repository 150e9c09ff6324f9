"""Sending this machine's conversations to a gateway, already redacted."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from lorebank_core.conversations.transcripts.collector import Collector
from lorebank_core.errors import RefusedError, UnavailableError
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.git.former_worktrees import checkout_that_had
from lorebank_core.settings import Settings
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.system.reading import digest_of
from lorebank_core.text import is_plausible_path
from lorebank_core.values.conversations import (
    SENDING_TOOL,
    AskProject,
    AskStates,
    Close,
    Closing,
    Conversation,
    NoteState,
    Part,
    PutPart,
    Receipt,
    Sending,
    TranscriptState,
    Whereabouts,
)
from lorebank_server.messages import Request
from lorebank_server.rpc_client import Transport, call_once

_REMEMBERED_SECONDS = 600.0
_PAUSE_AFTER_FAILURE_SECONDS = 60.0


class Sender:
    """A gateway as a Destination. Of a project that it does not know, it hears only the path and remote."""

    def __init__(self, transport: Transport, data_dir: Path, project: str | None = None) -> None:
        self._transport = transport
        self._project = project
        self._unsent = data_dir / "unsent" / digest_of(transport.label.encode())
        """Holds the states of the transcripts that were not sent in full, which stay on this machine."""
        self._states: dict[str, TranscriptState] = {}
        self._projects: dict[Whereabouts, str | None] = {}
        self._known_until = 0.0

    def states(self) -> dict[str, TranscriptState]:
        if time.monotonic() >= self._known_until:
            unsent = {key: state for key, state in self._states.items() if not _is_sent(state)}
            self._states = self._ask(AskStates(), dict[str, TranscriptState]) | unsent
            for path in self._unsent.glob("*"):
                with suppress(OSError, msgspec.DecodeError):  # Its transcript is then read again.
                    self._states[path.name] = msgspec.json.decode(path.read_bytes(), type=TranscriptState)
            self._projects, self._known_until = {}, time.monotonic() + _REMEMBERED_SECONDS
        return dict(self._states)

    def note(self, key: str, state: TranscriptState) -> None:
        if is_sent := _is_sent(state):
            self._ask(NoteState(key, state), None)
        self._states[key] = state
        with suppress(OSError):  # The next process then reads the transcript again.
            if is_sent:
                (self._unsent / key).unlink(missing_ok=True)
            else:
                for folder in (*reversed(self._unsent.parents[:2]), self._unsent):
                    folder.mkdir(0o700, parents=True, exist_ok=True)
                (self._unsent / key).write_bytes(msgspec.json.encode(state))

    def project_of(self, where: Whereabouts) -> str | None:
        if where not in self._projects:
            asked = Whereabouts(where.folder, _remote_of(where))
            self._projects[where] = self._ask(AskProject(asked), str | None)
        return self._projects[where]

    def put(self, part: Part, *, is_named: bool) -> Receipt:
        part = replace(part, conversation=_with_remote(part.conversation))
        return cast(Receipt, self._ask(PutPart(part, is_named), Receipt))

    def close(self, closing: Closing) -> Receipt:
        closing = replace(closing, conversation=_with_remote(closing.conversation))
        return cast(Receipt, self._ask(Close(closing), Receipt))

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
    """Starts a task that sends this machine's conversations to a gateway until this process ends."""
    collector = Collector.of_this_machine(settings.conversation_path, Sender(transport, settings.data_dir))

    def step() -> float:
        collector.collect()
        return settings.rescan_seconds

    PeriodicTask("conversations", step, _PAUSE_AFTER_FAILURE_SECONDS).start()


def _is_sent(state: TranscriptState) -> bool:
    return bool(state.exchanges) and not state.unserved


def _with_remote(conversation: Conversation) -> Conversation:
    return replace(conversation, remote=_remote_of(conversation.whereabouts))


def _remote_of(where: Whereabouts) -> str:
    """Finds a folder's git remote, even if the folder is gone: a gateway knows a laptop's folder by it."""
    if remote := describe_folder(where.folder).remote or where.remote:
        return remote
    is_path = os.path.isabs(where.folder) and is_plausible_path(where.folder)
    checkout = checkout_that_had(Path(where.folder), where.branch) if is_path else None
    return (checkout.remote() if checkout else None) or ""
