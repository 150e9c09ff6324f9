"""What a reader makes of a client's records."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from lorebank_core.conversations.transcripts.json_values import records_at, text_at, texts_in

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class About:
    """Facts of the conversation. The first id and parent hold; the others hold for what is said next."""

    id: str = ""
    """Set only if the client gives an id. Files with the same id are one conversation."""
    parent: str = ""
    folder: str = ""
    remote: str = ""
    branch: str = ""
    title: str = ""
    held_by: Literal["", "person", "program"] = ""
    """Who gives the prompts. A conversation counts as a person's if any was a person's."""
    is_discarded: bool = False
    """Whether the client held the conversation for itself, as to review an approval. None of it is kept."""


@dataclass(frozen=True)
class Said:
    text: str
    at: float = 0.0


class Prompt(Said):
    pass


class Reply(Said):
    pass


class Summary(Said):
    pass


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: object
    at: float = 0.0
    folder: str = ""
    """Where the tool ran, if the call names a folder. It may be relative to the conversation's folder."""
    id: str = ""
    """The client's id of the call, by which its Exit is known."""


@dataclass(frozen=True)
class Exit:
    """A command has run to its end. A call that was refused, interrupted or left running has no Exit."""

    id: str
    has_failed: bool
    """Whether the exit status was other than 0. What the output says does not matter."""
    output: str


@dataclass(frozen=True)
class Mark:
    """Names this point of the conversation, to which the user may go back."""

    name: str


@dataclass(frozen=True)
class Rewind:
    """The user took back every exchange that has begun since the Mark of this name.

    If the name is unknown, a reading that began in the middle of the file begins again at its start.
    One that began at the start takes nothing back.
    """

    name: str


@dataclass(frozen=True)
class Restore:
    """Exchanges that begin while `is_on` are in use, though an earlier reading may have rewound them."""

    is_on: bool


@dataclass(frozen=True)
class Unreadable:
    """A record that is damaged, or of an unknown sort."""


@dataclass(frozen=True)
class NextRecord:
    offset: int | None = None
    """The offset at which the record begins, if reading could resume there."""


Event = About | Said | ToolUse | Exit | Mark | Rewind | Restore | Unreadable | NextRecord
Events = Iterator[Event]


def answer_events(answered: Iterable[tuple[str, Iterable[str]]], at: float) -> Events:
    """Yields a reply for each of the agent's answered questions, and a prompt for the user's answer."""
    for question, answers in answered:
        if answer := "\n".join(filter(None, answers)):
            yield from [Reply(question, at)] if question else []
            yield Prompt(answer, at)


def message_events(role: str, content: object, at: float) -> Events:
    """Yields the events of a message in the shape of Anthropic's API, which three clients use."""
    if role not in ("user", "assistant") or not isinstance(content, str | list):
        yield Unreadable()
    elif role == "user":
        # Text beside a tool's result is the client's own remark on it.
        if not any(block.get("type") == "tool_result" for block in records_at(content)):
            yield Prompt("\n".join(texts_in(content)), at)
    elif isinstance(content, str):
        yield Reply(content, at)
    else:
        for block in records_at(content):
            if block.get("type") == "text":
                yield Reply(text_at(block, "text"), at)
            elif block.get("type") == "tool_use":
                yield ToolUse(text_at(block, "name"), block.get("input"), at, id=text_at(block, "id"))
