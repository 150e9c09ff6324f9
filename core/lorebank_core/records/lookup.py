"""Finding records and snapshots for a caller. What it may not see does not exist."""

from lorebank_core.errors import NotFoundError
from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import Record
from lorebank_core.values.scopes import may_see


def find_record(store: Store, caller: Caller, record_id: int) -> Record | None:
    """A record in any state."""
    record = store.records.get(record_id)
    return record if record and may_see(caller, record.scope) else None


def get_record(store: Store, caller: Caller, record_id: int) -> Record:
    if record := find_record(store, caller, record_id):
        return record
    raise NotFoundError(f"There is no record {record_id}. Take an id from a search or a list.")


def get_snapshot(store: Store, caller: Caller, snapshot_id: int) -> Snapshot:
    snapshot = store.snapshots.get(snapshot_id)
    if snapshot and may_see(caller, snapshot.scope):
        return snapshot
    raise NotFoundError(f"There is no snapshot {snapshot_id}. See `lorebank history`.")


def latest_snapshots(store: Store, caller: Caller, limit: int, offset: int = 0) -> list[Snapshot]:
    """The latest snapshots and open sessions of every scope."""
    scopes = [scope for scope in store.snapshots.scopes() if may_see(caller, scope)]
    return store.snapshots.latest(scopes, limit, offset)
