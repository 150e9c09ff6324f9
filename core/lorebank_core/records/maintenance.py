"""Changes to many records at once, which belong to no session."""

from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.values.history import PurgePlan, PurgeResult
from lorebank_core.values.records import Action, ChangeInfo, Record
from lorebank_core.values.times import timestamp


def move_records(store: Store, caller: Caller, old_scope: str, new_scope: str) -> None:
    """Moves all of a scope's records and snapshots to another."""
    with store.write():
        moved = store.records.in_scopes([old_scope])
        store.records.move_scope(old_scope, new_scope)
        store.snapshots.move_scope(old_scope, new_scope)
        for record in moved:
            # The revision is what tells every index.
            store.log.append(record.id, record.body, Action.MOVED, _change_by(caller))


def move_record(store: Store, caller: Caller, record: Record, scope: str) -> None:
    with store.write():
        store.records.move(record.id, scope)
        store.log.append(record.id, record.body, Action.MOVED, _change_by(caller))


def purge_records(store: Store, caller: Caller, plan: PurgePlan) -> PurgeResult:
    """Erases records with their history, but none that has changed since the plan was made."""
    result = PurgeResult([], [])
    with store.write():
        for planned in plan.records:
            current = store.records.get(planned.id)
            if current and current.is_as(planned):
                store.log.purge(current.id, _change_by(caller))
                result.purged.append(current)
            elif current:
                result.spared.append(current)
        if plan.whole_scope:
            store.snapshots.erase_summaries(plan.whole_scope, plan.made_at)
    return result


def _change_by(caller: Caller) -> ChangeInfo:
    return ChangeInfo(caller.author, caller.client, timestamp())
