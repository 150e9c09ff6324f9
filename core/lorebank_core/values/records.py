"""Records and their revisions.

What users call a record's type is `kind` here, as it is in the stored formats.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.values.branches import WrittenOn
from lorebank_core.values.publishing import Published
from lorebank_core.values.scopes import private_author_of
from lorebank_core.values.times import timestamp

MEMORY = "memory"
DECISION = "decision"
BUG = "bug"
HANDOFF = "handoff"
CURRENT_TASK = "current-task"
BLOCKER = "blocker"
COMPLETED = "progress"
PREFERENCE = "preference"

BUG_KINDS = (BUG, "fix")
RULE_KINDS = (PREFERENCE, "convention", "pattern")
PROGRESS_KINDS = (COMPLETED, CURRENT_TASK, BLOCKER)
OPEN_WORK_KINDS = (HANDOFF, CURRENT_TASK, BLOCKER)
"""The types that are closed when their work ends, and of which each author has their own."""

# The vocabularies have different words for one thing.
_FAMILIES = {BUG: BUG_KINDS, "fix": BUG_KINDS, "convention": RULE_KINDS, COMPLETED: PROGRESS_KINDS}

OPEN, FIXED = "open", "fixed"

LARGEST_ID = 2**63 - 1
ADDRESS_PREFIX = "lorebank://records/"


class State(StrEnum):
    ACTIVE = "active"
    DELETED = "deleted"
    SUPERSEDED = "superseded"
    CLOSED = "closed"
    """A handoff that was acknowledged, a task that was left, a blocker that was lifted."""
    PURGED = "purged"


class Action(StrEnum):
    CREATED = "created"
    REPEATED = "repeated"
    UPDATED = "updated"
    DELETED = "deleted"
    SUPERSEDED = "superseded"
    CLOSED = "closed"
    ROLLED_BACK = "rolled back"
    MOVED = "moved"
    MERGED = "merged"
    """The newer of two histories that an import brought together."""
    CONFIRMED = "confirmed"
    FOLLOWED = "followed its branch"
    """The record's branch was merged, renamed, deleted or restored."""
    PUBLISHED = "published"
    FOLLOWED_NOTE = "followed its note"
    """The record's note was merged, edited, moved or deleted on the trunk."""
    PURGED = "purged"


class Details(Struct, frozen=True, omit_defaults=True):
    """The fields that a decision, a bug, a rule or a handoff has besides its text."""

    context: str = ""
    alternatives: tuple[str, ...] = ()
    cause: str = ""
    solution: str = ""
    file: str = ""
    branch: str = ""
    commit: str = ""
    status: str = ""
    """A bug's status, if whether it has a solution does not tell: see `Body.bug_status`."""
    error: str = ""
    """The error message by which a bug shows."""
    applies_to: tuple[str, ...] = ()
    """The globs of the files that a rule is for."""
    commands: tuple[str, ...] = ()
    """How the commands start that a rule is for."""

    def labelled(self) -> list[tuple[str, str]]:
        fields = {
            "Context": self.context,
            "Rejected": "; ".join(self.alternatives),
            "Error": self.error,
            "Cause": self.cause,
            "Solution": self.solution,
            "File": self.file,
            "Applies to": ", ".join(self.applies_to),
            "Commands": "; ".join(self.commands),
            "Branch": self.branch,
            "Commit": self.commit[:12],
        }
        return [(label, value) for label, value in fields.items() if value]


TEXT_DETAILS = ("context", "error", "cause", "solution", "file")
LIST_DETAILS = ("alternatives", "applies_to", "commands")
EDITABLE_DETAILS = (*TEXT_DETAILS, *LIST_DETAILS, "status")
"""The details that an edit may change. The branch and commit where a record was written stay fixed."""


class Body(Struct, frozen=True, omit_defaults=True):
    """All of a record that can change. Its JSON is a stored format: add fields, and never alter one."""

    kind: str
    content: str
    state: State = State.ACTIVE
    tags: tuple[str, ...] = ()
    details: Details = Details()
    expires_at: str | None = None
    supersedes: int | None = None
    """The first of `superseded_ids`."""
    superseded_by: int | None = None
    also_supersedes: tuple[int, ...] = ()
    written_at_commit: str = ""
    """The project's HEAD when the content was written, used to compare the record with later code."""
    written_on: WrittenOn | None = None
    """The branch whose merge the record awaits. None if it holds on every branch."""
    confirmed_at: str | None = None
    published: Published | None = None
    supersedes_notes: tuple[str, ...] = ()
    """Each is a path from the repository's root, and then perhaps `#` and a heading."""

    @property
    def superseded_ids(self) -> tuple[int, ...]:
        return (self.supersedes, *self.also_supersedes) if self.supersedes else ()

    def superseding(self, ids: Sequence[int]) -> "Body":
        return replace(self, supersedes=ids[0] if ids else None, also_supersedes=tuple(ids[1:]))

    @property
    def bug_status(self) -> str | None:
        """Whether a bug is open or fixed: its stated status, or else whether it has a solution."""
        if self.kind not in BUG_KINDS:
            return None
        return self.details.status or (FIXED if self.details.solution or self.kind != BUG else OPEN)

    @property
    def is_active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def is_abandoned(self) -> bool:
        """Whether the record was written on a branch that was deleted without a merge."""
        return bool(self.written_on and self.written_on.deleted_at and not self.written_on.is_edit)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timestamp()

    @property
    def text(self) -> str:
        """The content, and the details that add to what it says. A task's branch only says whose it is."""
        details = (
            self.details.labelled()
            if self.kind not in (CURRENT_TASK, BLOCKER)
            else replace(self.details, branch="").labelled()
        )
        return "\n".join([self.content, *(f"{label}: {value}" for label, value in details)])


class Record(Struct, frozen=True):
    """A memory, decision, bug, note of progress or handoff, as of its latest revision."""

    id: int
    scope: str
    author: str
    created_at: str
    updated_at: str
    seq: int
    """The log position of the record's latest revision."""
    revision: int
    access_count: int
    body: Body

    @property
    def address(self) -> str:
        return f"{ADDRESS_PREFIX}{self.id}"

    @property
    def is_private(self) -> bool:
        return private_author_of(self.scope) is not None

    def is_as(self, earlier: "Record") -> bool:
        """Whether the record is unchanged since `earlier`. After a restore, `seq` alone could mislead."""
        return (self.seq, self.scope, self.body) == (earlier.seq, earlier.scope, earlier.body)


class Revision(Struct, frozen=True):
    """One change to a record, with all that the record then held."""

    record_id: int
    number: int
    snapshot_id: int | None
    action: str
    author: str
    client: str
    at: str
    body: Body


def listed(texts: Iterable[str] | None) -> tuple[str, ...]:
    """The value of one of LIST_DETAILS, without blank items."""
    return tuple(filter(str.strip, texts or ()))


def kinds_like(kind: str) -> tuple[str, ...]:
    """Returns the record types that a filter for `kind` matches."""
    return _FAMILIES.get(kind, (kind,))


@dataclass(frozen=True)
class ChangeInfo:
    """Who makes a change, when, and in which session."""

    author: str
    client: str
    at: str
    snapshot_id: int | None = None


def record_id_in(address: str) -> int | None:
    """The id in a record's address; None for any other text."""
    match = re.fullmatch(rf"{ADDRESS_PREFIX}(\d{{1,19}})", address.strip())
    return int(match[1]) if match else None
