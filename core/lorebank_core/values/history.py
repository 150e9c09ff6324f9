"""Snapshots, the differences between them, and plans to undo them."""

from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.values.caller import Role
from lorebank_core.values.records import Body, Record, State


class Snapshot(Struct, frozen=True):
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


class Difference(Struct, frozen=True):
    record: Record
    before: Body | None
    after: Body | None
    """Either is None where the record was not active."""


@dataclass(frozen=True)
class RollbackStep:
    record: Record
    target: Body

    @property
    def verb(self) -> str:
        return (
            "revert"
            if self.target.is_active == self.record.body.is_active
            else "restore"
            if self.target.is_active
            else "remove"
        )


@dataclass
class RollbackPlan:
    scope: str
    summary: str
    role: Role = Role.WRITE
    steps: list[RollbackStep] = field(default_factory=list)
    spared: list[Record] = field(default_factory=list)
    """Changed again since, and so left alone."""

    def add(self, record: Record, target: Body | None) -> None:
        """No target means that the record did not exist."""
        if target is None and record.body.is_active:
            target = replace(record.body, state=State.DELETED)
        if target and target != record.body:
            self.steps.append(RollbackStep(record, target))
