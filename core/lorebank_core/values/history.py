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
    """Its author is still at work."""
    summary: str
    files: list[str]
    branch: str | None = None


class Difference(Struct, frozen=True):
    """A record at two positions in the log."""

    record_id: int
    before: Body | None
    after: Body | None
    """Either is None where the record was not active."""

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
    """The target as it is written. For the preview, the other two have markers in place of secrets."""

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
    """Changed again since, and so left alone."""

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
    """None for the scope's empty start."""
    end: Snapshot | None
    """None for now."""
    differences: list[Difference]
    """The latest few hundred of each verb."""
    counts: Counter[str]
    """Of all, by verb."""


@dataclass(frozen=True)
class PurgePlan:
    records: list[Record]
    whole_scope: str | None = None
    """If all of a scope goes, so do the summaries of its snapshots."""
    of_others: list[Record] = field(default_factory=list)
    """Other authors' private records, which go too, and are not to be shown."""
    made_at: str = field(default_factory=timestamp)


@dataclass(frozen=True)
class PurgeResult:
    purged: list[Record]
    spared: list[Record]
    """Changed since the plan was made, and so left alone."""
    of_others: list[Record] = field(default_factory=list)
    """Purged as well, and not to be shown."""
