"""Records and their revisions."""

from enum import StrEnum

from msgspec import Struct

MEMORY = "memory"
DECISION = "decision"
BUG = "bug"
HANDOFF = "handoff"
CURRENT_TASK = "current-task"
BLOCKER = "blocker"
COMPLETED = "progress"

BUG_KINDS = (BUG, "fix")
RULE_KINDS = ("preference", "convention", "pattern")
PROGRESS_KINDS = (COMPLETED, CURRENT_TASK, BLOCKER)

# The vocabularies have different words for one thing.
_FAMILIES = {BUG: BUG_KINDS, "fix": BUG_KINDS, "convention": RULE_KINDS, COMPLETED: PROGRESS_KINDS}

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
    PURGED = "purged"


class Details(Struct, frozen=True, omit_defaults=True):
    context: str = ""
    alternatives: tuple[str, ...] = ()
    cause: str = ""
    solution: str = ""
    file: str = ""
    branch: str = ""

    def labelled(self) -> list[tuple[str, str]]:
        fields = {
            "Context": self.context,
            "Rejected": "; ".join(self.alternatives),
            "Cause": self.cause,
            "Solution": self.solution,
            "File": self.file,
            "Branch": self.branch,
        }
        return [(label, value) for label, value in fields.items() if value]


class Body(Struct, frozen=True, omit_defaults=True):
    """All of a record that can change. Its JSON is a stored format: add fields, and never alter one."""

    kind: str
    content: str
    state: State = State.ACTIVE
    tags: tuple[str, ...] = ()
    details: Details = Details()
    expires_at: str | None = None
    supersedes: int | None = None
    superseded_by: int | None = None

    @property
    def is_active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def text(self) -> str:
        return "\n".join([self.content, *(f"{label}: {value}" for label, value in self.details.labelled())])


class Record(Struct, frozen=True):
    id: int
    scope: str
    author: str
    created_at: str
    updated_at: str
    seq: int
    """Its latest revision's place in the log."""
    revision: int
    access_count: int
    body: Body

    @property
    def address(self) -> str:
        return f"{ADDRESS_PREFIX}{self.id}"


class Revision(Struct, frozen=True):
    record_id: int
    number: int
    snapshot_id: int | None
    action: str
    author: str
    client: str
    at: str
    body: Body


def kinds_like(kind: str) -> tuple[str, ...]:
    return _FAMILIES.get(kind, (kind,))
