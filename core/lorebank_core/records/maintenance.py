"""Changes to many records at once, which belong to no session."""

from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.values.history import PurgePlan, PurgeResult
from lorebank_core.values.records import Action, ChangeInfo, Record
from lorebank_core.values.scopes import moved_to, project_id_of, shared_scope
from lorebank_core.values.times import timestamp


def move_records(store: Store, caller: Caller, old_project_id: str, new_project_id: str) -> None:
    """Moves all of a project's records and snapshots to another. The private ones stay so."""
    with store.write():
        for old in _scopes_of(store):
            if project_id_of(old) == old_project_id:
                moved, new = store.whole.records.in_scopes([old]), moved_to(old, new_project_id)
                store.records.move_scope(old, new)
                store.snapshots.move_scope(old, new)
                for record in moved:
                    # The revision is what tells every index.
                    store.log.append(record.id, record.body, Action.MOVED, _change_by(caller))


def move_record(store: Store, caller: Caller, record: Record, scope: str) -> None:
    with store.write():
        store.records.move(record.id, scope)
        for whole in store.whole.records.with_ids([record.id]):
            store.log.append(record.id, whole.body, Action.MOVED, _change_by(caller))


def purge_records(store: Store, caller: Caller, plan: PurgePlan) -> PurgeResult:
    """Erases records with their history, but none that has changed since the plan was made."""
    result = PurgeResult([], [])
    with store.write():
        for records, purged in ((plan.records, result.purged), (plan.of_others, result.of_others)):
            for planned in records:
                current = store.records.get(planned.id)
                if current and current.is_as(planned):
                    purged.append(current)
                elif current and records is plan.records:
                    result.spared.append(current)
        ids = [each.id for each in result.purged + result.of_others]
        store.erasures.purge_records(ids, _change_by(caller))
        for scope in _scopes_of(store):
            if shared_scope(scope) == plan.whole_scope:
                store.erasures.erase_summaries(scope, plan.made_at)
    return result


def _scopes_of(store: Store) -> list[str]:
    return sorted({*store.records.scopes(), *store.snapshots.scopes()})


def _change_by(caller: Caller) -> ChangeInfo:
    return ChangeInfo(caller.author, caller.client, timestamp())
