"""Changes to many records at once, which belong to no session."""

from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.values.history import PurgePlan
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


def purge_records(store: Store, caller: Caller, plan: PurgePlan) -> None:
    """Erases records with their history."""
    with store.write():
        for record in plan.records:
            store.log.purge(record.id, _change_by(caller))
        if plan.whole_scope:
            store.snapshots.erase_summaries(plan.whole_scope)


def _change_by(caller: Caller) -> ChangeInfo:
    return ChangeInfo(caller.author, caller.client, timestamp())
