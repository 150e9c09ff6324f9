"""Undoing changes. A rollback only adds revisions, so it can be undone in turn."""

from datetime import UTC, datetime, timedelta
from itertools import takewhile

from msgspec.structs import replace

from lorebank_core.errors import ConflictError, NotFoundError
from lorebank_core.records.lookup import find_record, get_record, get_snapshot
from lorebank_core.records.sessions import Sessions
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.history import RollbackPlan, RollbackStep, Snapshot
from lorebank_core.values.records import Action, Body, Record, Revision, State
from lorebank_core.values.scopes import require_writable
from lorebank_core.values.times import timestamp

_RECOVERED_HANDOFF_DAYS = 7


class Rollback:
    """Plans a rollback for a preview, and carries out what was planned."""

    def __init__(self, store: Store, sessions: Sessions) -> None:
        self._store = store.whole
        self._showing = store.showing
        self._sessions = sessions

    def of_snapshot(self, caller: Caller, snapshot_id: int) -> RollbackPlan:
        """Plans to undo one snapshot's own changes."""
        store = self._store
        with store.read():
            snapshot = get_snapshot(store, caller, snapshot_id)
            plan = RollbackPlan(snapshot.scope, f"Undid snapshot {snapshot.id}")
            for record in store.records.changed_by(snapshot.id):
                _undo(plan, record, store.log.of_record(record.id), snapshot.id)
            _spare_what_stays_replaced(plan)
            self._follow_corrections(caller, plan)
        return self._for_preview(plan)

    def to_snapshot(self, caller: Caller, snapshot_id: int) -> RollbackPlan:
        """Plans to return the whole project to how it was at a snapshot, whoever has changed it since."""
        store = self._store
        with store.read():
            snapshot = get_snapshot(store, caller, snapshot_id)
            plan = RollbackPlan(snapshot.scope, f"Returned to snapshot {snapshot.id}", Role.ADMIN)
            for record in store.records.changed_since(snapshot.scope, snapshot.position):
                plan.add(record, store.log.body_at(record.id, snapshot.position))
            self._follow_corrections(caller, plan)
        return self._for_preview(plan)

    def of_record(self, caller: Caller, record_id: int, number: int | None = None) -> RollbackPlan:
        """Plans to return one record to a revision: by default, to what it was before its latest change."""
        with self._store.read():
            record = get_record(self._store, caller, record_id)
            revisions = self._store.log.of_record(record_id)
        if number is None:
            earlier = (each.body for each in reversed(revisions) if each.body != record.body)
            target = next((body for body in earlier if not self._yields_to_deleted(body)), None)
        elif 1 <= number <= len(revisions):
            target = revisions[number - 1].body
        else:
            raise NotFoundError(f"Record {record_id} has revisions 1 to {len(revisions)}.")
        if target and target.has_expired:
            expiry = datetime.now(UTC) + timedelta(days=_RECOVERED_HANDOFF_DAYS)
            target = replace(target, expires_at=timestamp(expiry))
        plan = RollbackPlan(record.scope, f"Rolled back record {record_id}")
        plan.add(record, target)
        self._follow_corrections(caller, plan)
        return self._for_preview(plan)

    def apply(self, call: Call, plan: RollbackPlan) -> tuple[Snapshot, list[Record]]:
        """Does what was previewed, or nothing. Returns the rollback's own snapshot, and what it changed."""
        require_writable(call.caller, plan.scope)
        call.caller.require(plan.role)
        changed = []
        with self._store.write():
            change = self._sessions.open_session(call, plan.scope, separate=True)
            for step in plan.steps:
                current = self._store.records.get(step.record.id)
                if current is None or not self._showing.record(current).is_as(step.record):
                    raise ConflictError(
                        f"Record {step.record.id} has changed since the preview, so nothing was done. "
                        "Try again."
                    )
                require_writable(call.caller, current.scope)
                changed.append(self._sessions.append(step.record.id, step.stored, Action.ROLLED_BACK, change))
            return self._sessions.take_snapshot(change, plan.summary), changed

    def _for_preview(self, plan: RollbackPlan) -> RollbackPlan:
        show = self._showing
        plan.steps = [
            RollbackStep(show.record(step.record), show.body(step.target), step.stored) for step in plan.steps
        ]
        plan.spared = list(map(show.record, plan.spared))
        return plan

    def _follow_corrections(self, caller: Caller, plan: RollbackPlan) -> None:
        """Undoing a correction brings back what it retired, and redoing it retires that again."""
        planned = {step.record.id for step in plan.steps} | {record.id for record in plan.spared}
        retired = self._store.records.superseded_by_each()
        for step in list(plan.steps):
            before, after = _in_force(step.record.body), _in_force(step.target)
            if step.target.state is State.DELETED:
                before |= retired.get(step.record.id, set())  # The dashboard retires without a correction.
            for id_ in sorted(before ^ after):
                other = find_record(self._store, caller, id_)
                if other is None or id_ in planned:
                    continue
                planned.add(id_)
                body = other.body
                if id_ in before and body.state is State.SUPERSEDED and body.superseded_by == step.record.id:
                    plan.add(other, replace(body, state=State.ACTIVE, superseded_by=None))
                elif id_ in after and self._was_only_brought_back(other):
                    plan.add(other, replace(body, state=State.SUPERSEDED, superseded_by=step.record.id))

    def _yields_to_deleted(self, body: Body) -> bool:
        """Whether a record is retired in favour of a correction that has been undone."""
        successor = self._store.records.get(body.superseded_by or 0)
        return successor is not None and successor.body.state is State.DELETED

    def _was_only_brought_back(self, record: Record) -> bool:
        return record.body.is_active and self._store.log.of_record(record.id)[-1].action == Action.ROLLED_BACK


def _in_force(body: Body) -> set[int]:
    """The records that a body keeps retired. One that is superseded in turn has passed them on."""
    return set() if body.state is State.DELETED else set(body.superseded_ids)


def _spare_what_stays_replaced(plan: RollbackPlan) -> None:
    """A record is not brought back beside a correction of it that stays."""
    staying = {record.id for record in plan.spared if record.body.state is not State.DELETED}
    for step in list(plan.steps):
        if step.record.body.superseded_by in staying and step.target.is_active:
            plan.steps.remove(step)
            plan.spared.append(step.record)


def _undo(plan: RollbackPlan, record: Record, revisions: list[Revision], snapshot_id: int) -> None:
    later = list(takewhile(lambda each: each.snapshot_id != snapshot_id, reversed(revisions)))
    until_then = revisions[: len(revisions) - len(later)]
    if record.body != until_then[-1].body or any(each.action == Action.REPEATED for each in later):
        plan.spared.append(record)
        return
    # Only the last unbroken run: what a teammate did in the middle of the session stays.
    before = next((each for each in reversed(until_then) if each.snapshot_id != snapshot_id), None)
    plan.add(record, before.body if before else None)
