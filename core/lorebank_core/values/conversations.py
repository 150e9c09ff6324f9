"""Past conversations with agents. These types are stored, so only add fields."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

ADDRESS_PREFIX = "lorebank://conversations/"
ID_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}"
LATEST_TIME = 4e9
HASHED_FOLDER = "sha256:"
"""The prefix of a conversation's folder when its client gives only the hash of the path."""

SENDING_TOOL = "lorebank/conversations"
"""The tool to which the hook and the bridge send conversations. No client is offered it."""

CLIENT_LABELS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "copilot-cli": "Copilot CLI",
    "vscode": "VS Code",
    "cline": "Cline",
    "cursor": "Cursor",
}

_ADDRESS = re.compile(rf"({ID_PATTERN})(?:/([0-9]{{1,9}}))?")

_Time = Annotated[float, Meta(ge=0, le=LATEST_TIME)]
_Count = Annotated[int, Meta(ge=0, le=1 << 60)]


class Failure(Struct, frozen=True, omit_defaults=True):
    """A command that failed with an error of its own, and what overcame that, if anything did."""

    command: str
    lines: tuple[str, ...]
    """The lines of its output that tell the error. No other output is kept."""
    steps: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    """The commands that were run, and the files that were edited, until it worked."""
    passed: str = ""
    """The command that then did the same job. Empty unless the error was overcome."""
    explanation: str = ""
    """What the assistant said of it."""

    @property
    def tells_a_fix(self) -> bool:
        """False too if all that differed has been cut off, or hidden as a secret."""
        return bool(
            self.passed and (self.passed != self.command or self.steps or self.edited or self.explanation)
        )

    def with_texts(self, change: Callable[[str], str]) -> "Failure":
        lines, steps, edited = (tuple(map(change, each)) for each in (self.lines, self.steps, self.edited))
        return Failure(
            change(self.command), lines, steps, edited, change(self.passed), change(self.explanation)
        )


class Exchange(Struct, frozen=True, omit_defaults=True):
    """A prompt and what the assistant said and touched until the next. A long one goes on in another."""

    prompt: str = ""
    replies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    at: _Time = 0.0
    """When the exchange began, in seconds since 1970; 0 if the client does not say."""
    branch: str = ""
    is_summary: bool = False
    """Whether the only reply is the summary that the client kept when it compacted the conversation."""
    is_unfinished: bool = False
    """Whether the exchange ends without a final reply."""
    is_delegated: bool = False
    """Whether the prompt is a task that another agent gave."""
    is_rewound: bool = False
    """Whether the user took the exchange back. It is then passed on only so that the store drops it."""
    is_restored: bool = False
    """Whether the exchange only seemed taken back, so the store accepts it again. Sent, but not stored."""
    failures: tuple[Failure, ...] = ()

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(line for each in self.failures for line in each.lines))

    @property
    def texts(self) -> tuple[str, ...]:
        """All that was said, touched and reported."""
        return (self.prompt, *self.replies, *self.files, *self.commands, *self.errors)


class Whereabouts(Struct, frozen=True):
    """Where something was said, as far as the client tells."""

    folder: str = ""
    remote: str = ""
    branch: str = ""


class Conversation(Struct, frozen=True, omit_defaults=True):
    """What was said in one project during one session of a client."""

    id: Annotated[str, Meta(pattern=rf"^{ID_PATTERN}\Z")]
    """The client's own session id, unless the session began in another project."""
    client: str
    parent: str = ""
    """The id of the conversation whose sub-agent held this one."""
    title: str = ""
    folder: str = ""
    remote: str = ""
    branch: str = ""
    started_at: _Time = 0.0
    ended_at: _Time = 0.0
    session: str = ""
    """The client's session id, if `id` differs from it."""
    is_unattended: bool = False
    """A program gave its prompts, and no person did."""

    @property
    def session_id(self) -> str:
        return self.session or self.id

    @property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(self.folder, self.remote, self.branch)

    @property
    def client_label(self) -> str:
        return CLIENT_LABELS.get(self.client, self.client)

    def address(self, number: int | None = None) -> str:
        """Returns the address of the conversation, or of its exchange with this number (from 1)."""
        return f"{ADDRESS_PREFIX}{self.id}" + (f"/{number}" if number else "")


class Part(Struct, frozen=True):
    """Consecutive exchanges of a conversation, as they are stored or sent."""

    conversation: Conversation
    skipped: _Count
    """How many exchanges precede this part in its transcript file."""
    exchanges: list[Exchange]
    is_last: bool


class Closing(Struct, frozen=True):
    """The end of a reading of a whole transcript, after which older copies of its exchanges can go."""

    conversation: Conversation
    """The conversation, with the transcript's first and last times as its start and end."""
    withheld: tuple[_Time, ...] = ()
    """The times of the exchanges that were held outside the served projects."""
    is_discarded: bool = False


class StoredConversation(Struct, frozen=True):
    conversation: Conversation
    owner: str
    """The author id of the conversation's owner."""
    project_id: str
    count: int
    """The number of exchanges."""
    number: int
    """The conversation's row number in the store."""


class Forgotten(Struct, frozen=True, omit_defaults=True):
    """A rule to forget the conversations with an id or session, with their sub-agents', or else those begun
    before a time."""

    owner: str
    id: str = ""
    project_id: str = ""
    """Empty for every project."""
    before: float = 0.0


class Outcome(StrEnum):
    """What became of a part."""

    STORED = "stored"
    FORGOTTEN = "forgotten"
    NOT_SERVED = "not served"


class Receipt(Struct, frozen=True):
    outcome: Outcome
    session: str = ""
    """The session id under which the part was stored."""
    had: _Count = 0
    has: _Count = 0
    """How many exchanges the store held of that session, before and after."""
    has_unchecked: bool = False
    """Whether some stored exchanges are from an earlier release or an export, and wait for a Closing."""


class Checkpoint(Struct, frozen=True):
    """Where the last exchange begins in a transcript that only grows, and what was known until there."""

    offset: _Count
    skipped: _Count
    conversation: Conversation
    records: _Count = 0
    unreadable: _Count = 0
    held_by: str = ""
    projects: tuple[str, ...] = ()
    """The ids of the projects that earlier exchanges went to. An empty id stands for all unserved folders."""
    digest: str = ""
    """A hash of the file's start and of the bytes before the offset, to detect a rewritten file."""
    stored: _Count = 0
    """How many exchanges the store held of the session. If it has fewer, the file is read from its start."""


class TranscriptState(Struct, frozen=True, omit_defaults=True):
    """What the last reading of a client's file found. It holds nothing of what was said."""

    signature: str
    """The file's size and modification time. Empty if it could not be opened, so that it is tried again."""
    client: str = ""
    path: str = ""
    problem: str = ""
    """Why the file could not be read."""
    records: _Count = 0
    unreadable: _Count = 0
    """How many of the file's records are damaged or of an unknown type."""
    exchanges: _Count = 0
    """How many exchanges were passed on. If the reading was resumed, only at least 1 if any ever was."""
    unserved: tuple[Whereabouts, ...] = ()
    """The unserved folders whose exchanges were left out."""
    conversation: Conversation | None = None
    """The conversation as last read, which stands in for the file's first lines if it loses them."""
    checkpoint: Checkpoint | None = None

    @property
    def seems_changed(self) -> bool:
        """Whether so much of the file is unreadable that its format seems to have changed."""
        is_mostly_unread = 4 * self.unreadable > 3 * self.records or (
            self.unreadable > 2 and not self.exchanges
        )
        return bool(self.signature) and is_mostly_unread


class AskStates(Struct, tag="states"):
    """SENDING_TOOL takes one of the types of `Sending`, each of which is a method of a Destination."""


class NoteState(Struct, tag="note"):
    key: Annotated[str, Meta(max_length=64)]
    state: TranscriptState


class AskProject(Struct, tag="project"):
    whereabouts: Whereabouts


class PutPart(Struct, tag="part"):
    part: Part
    is_named: bool


class Close(Struct, tag="close"):
    closing: Closing


Sending = AskStates | NoteState | AskProject | PutPart | Close


class ImportedConversations(Struct):
    """What an import of conversations did. This is also the result of `conversation import --json`."""

    conversations: int = 0
    exchanges: int = 0
    forgotten: int = 0
    """How many conversations were left out because they were erased here."""
    without_project: int = 0
    unreadable_records: int = 0
    unknown_files: int = 0


class ConversationPage(Struct, frozen=True):
    stored: StoredConversation
    first: int
    exchanges: list[Exchange]


def id_and_number(address: str) -> tuple[str, int] | None:
    """Parses a conversation's address or bare id into its id and exchange number (by default, 1)."""
    match = _ADDRESS.fullmatch(address.strip().removeprefix(ADDRESS_PREFIX))
    return (match[1], max(int(match[2] or 1), 1)) if match else None
