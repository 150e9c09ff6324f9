"""What differs between two positions in the log."""

from lorebank_core.store.store import Store
from lorebank_core.values.history import Difference
from lorebank_core.values.records import LARGEST_ID, Body, Record


def differences(store: Store, scope: str, start: int, end: int = LARGEST_ID) -> list[Difference]:
    """The records of a scope that differ, the latest change first."""
    found = []
    with store.read():
        changed = store.records.changed_since(scope, min(start, end))
        for record in sorted(changed, key=lambda each: each.seq, reverse=True):
            before, after = (_active_body(store, record, position) for position in (start, end))
            if before != after:
                found.append(Difference(record, before, after))
    return found


def _active_body(store: Store, record: Record, position: int) -> Body | None:
    body = store.log.body_at(record.id, position)
    return body if body and body.is_active else None
