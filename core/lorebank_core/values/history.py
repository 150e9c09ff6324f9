"""Snapshots, the differences between them, and plans to undo or erase."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.values.caller import Role
from lorebank_core.values.records import Body, Record, State
from lorebank_core.values.times import timestamp


class Snapshot(Struct, frozen=True):
    """A position in the log, with the changes that one author's session made in one scope."""

    id: int
    scope: str
    author: str
    client: str
    at: str
    position: int
    in_progress: bool
    """Whether the author's session is still open."""
    summary: str
    files: list[str]
    branch: str | None = None


class Difference(Struct, frozen=True):
    """A record at two positions in the log."""

    record_id: int
    before: Body | None
    after: Body | None
    """`before` or `after` is None if the record was not active at that position."""

    @property
    def verb(self) -> str:
        return self.verb_for(self.before is not None, self.after is not None)

    @staticmethod
    def verb_for(was_active: bool, is_active: bool) -> str:
        if was_active and is_active:
            return "changed"
        return "added" if is_active else "removed"


@dataclass(frozen=True)
class RollbackStep:
    """One record, and what a rollback would make of it."""

    record: Record
    target: Body
    stored: Body
    """The target as it will be written. `record` and `target` are for the preview, with secrets redacted."""

    @property
    def verb(self) -> str:
        if self.target.is_active == self.record.body.is_active:
            return "revert"
        return "restore" if self.target.is_active else "remove"


@dataclass
class RollbackPlan:
    """What a rollback would do: its preview, and then its instructions."""

    scope: str
    summary: str
    role: Role = Role.WRITE
    steps: list[RollbackStep] = field(default_factory=list)
    spared: list[Record] = field(default_factory=list)
    """The records that have changed again since, and so are left alone."""

    def add(self, record: Record, target: Body | None) -> None:
        """Adds a step, if one is needed. No target means that the record did not exist."""
        if target is None and record.body.is_active:
            target = replace(record.body, state=State.DELETED)
        if target and target != record.body:
            self.steps.append(RollbackStep(record, target, target))

    @property
    def fingerprint(self) -> str:
        """Ties a confirmation to the preview that was seen."""
        revisions = [(step.record.id, step.record.seq, step.target) for step in self.steps]
        return hashlib.sha256(repr(revisions).encode()).hexdigest()


@dataclass(frozen=True)
class Comparison:
    """What differs between two snapshots of one scope, the latest change first."""

    scope: str
    start: Snapshot | None
    """None to compare from the scope's empty beginning."""
    end: Snapshot | None
    """None to compare with the current state."""
    differences: list[Difference]
    """The latest few hundred differences for each verb."""
    counts: Counter[str]
    """The total number of differences for each verb."""


@dataclass(frozen=True)
class PurgePlan:
    records: list[Record]
    whole_scope: str | None = None
    """The scope, if all of it is purged. The summaries of its snapshots are then erased too."""
    of_others: list[Record] = field(default_factory=list)
    """Other authors' private records, which go too, and are not to be shown."""
    made_at: str = field(default_factory=timestamp)


@dataclass(frozen=True)
class PurgeResult:
    purged: list[Record]
    spared: list[Record]
    """The records that have changed since the plan was made, and so were left alone."""
    of_others: list[Record] = field(default_factory=list)
    """Other authors' private records, which were purged too, and are not to be shown."""
