"""Undoing. A rollback only adds revisions, so it can be undone in turn."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile

from msgspec.structs import replace

from lorebank_core.errors import ConflictError, NotFoundError
from lorebank_core.records.log import RecordLog
from lorebank_core.records.queries import Queries
from lorebank_core.records.snapshots import Snapshots
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.history import RollbackPlan, Snapshot
from lorebank_core.values.records import Action, Record, Revision
from lorebank_core.values.scopes import require_writable
from lorebank_core.values.times import timestamp

_RECOVERED_HANDOFF_DAYS = 7


class Rollback:
    def __init__(self, log: RecordLog, queries: Queries, snapshots: Snapshots) -> None:
        self._log = log
        self._queries = queries
        self._snapshots = snapshots

    def of_snapshot(self, caller: Caller, snapshot_id: int) -> RollbackPlan:
        """Undoes one snapshot's own changes."""
        with self._log.database.read():
            snapshot = self._snapshots.get(caller, snapshot_id)
            plan = RollbackPlan(snapshot.scope, f"Undid snapshot {snapshot.id}")
            touched = "id IN (SELECT record_id FROM revisions WHERE snapshot_id = ?) AND state != 'purged'"
            for record in self._log.where(touched, [snapshot.id]):
                _undo(plan, record, self._log.revisions(record.id), snapshot.id)
        return plan

    def to_snapshot(self, caller: Caller, snapshot_id: int) -> RollbackPlan:
        """Returns the whole project to how it was at a snapshot, whoever has changed it since."""
        with self._log.database.read():
            snapshot = self._snapshots.get(caller, snapshot_id)
            plan = RollbackPlan(snapshot.scope, f"Returned to snapshot {snapshot.id}", Role.ADMIN)
            changed = "seq > ? AND scope = ? AND state != 'purged'"
            for record in self._log.where(changed, [snapshot.position, snapshot.scope]):
                plan.add(record, self._log.body_at(record.id, snapshot.position))
        return plan

    def of_record(self, caller: Caller, record_id: int, number: int | None = None) -> RollbackPlan:
        """Returns one record to a revision: by default, to what it was before its latest change."""
        with self._log.database.read():
            record = self._queries.get(caller, record_id)
            revisions = self._log.revisions(record_id)
        if number is None:
            target = next((each.body for each in reversed(revisions) if each.body != record.body), None)
        elif 1 <= number <= len(revisions):
            target = revisions[number - 1].body
        else:
            raise NotFoundError(f"Record {record_id} has revisions 1 to {len(revisions)}.")
        if target and target.expires_at and target.expires_at <= timestamp():
            expiry = datetime.now(UTC) + timedelta(days=_RECOVERED_HANDOFF_DAYS)
            target = replace(target, expires_at=timestamp(expiry))
        plan = RollbackPlan(record.scope, f"Rolled back record {record_id}")
        plan.add(record, target)
        return plan

    def apply(self, caller: Caller, plan: RollbackPlan) -> Snapshot:
        """Does what was previewed, or nothing."""
        require_writable(caller, plan.scope)
        caller.require(plan.role)
        with self._log.database.write():
            change = self._snapshots.open_session(caller, plan.scope, apart=True)
            for step in plan.steps:
                current = self._log.get(step.record.id)
                if current is None or current.seq != step.record.seq:
                    raise ConflictError(
                        f"Record {step.record.id} has changed since the preview, so nothing was done. "
                        "Try again."
                    )
                self._snapshots.append(step.record.id, step.target, Action.ROLLED_BACK, change)
            return self._snapshots.take(change, plan.summary)


def _undo(plan: RollbackPlan, record: Record, revisions: list[Revision], snapshot_id: int) -> None:
    later = list(takewhile(lambda each: each.snapshot_id != snapshot_id, reversed(revisions)))
    until_then = revisions[: len(revisions) - len(later)]
    if record.body != until_then[-1].body or any(each.action == Action.REPEATED for each in later):
        plan.spared.append(record)
        return
    # Only the last unbroken run: what a teammate did in the middle of the session stays.
    before = next((each for each in reversed(until_then) if each.snapshot_id != snapshot_id), None)
    plan.add(record, before.body if before else None)
