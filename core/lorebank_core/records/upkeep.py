"""Changes to many records that only the store's operator makes."""

import json
from collections.abc import Sequence

import msgspec

from lorebank_core.caller import Caller
from lorebank_core.projects.registry import Project, Registry
from lorebank_core.records.log import RecordLog, Signature
from lorebank_core.records.model import Action, Body, Record, State, timestamp
from lorebank_core.records.queries import IN_LIST
from lorebank_core.records.scopes import project_scope

_NOTHING = Body("", "", State.PURGED)


def merge_projects(log: RecordLog, caller: Caller, absorbed: Project, kept: Project) -> None:
    old, new = project_scope(absorbed.id), project_scope(kept.id)
    with log.database.write() as connection:
        Registry(log.database).merge(absorbed, kept)
        moved = log.where("scope = ? AND state != 'purged'", [old])
        for table in ("records", "snapshots"):
            connection.execute(f"UPDATE {table} SET scope = ? WHERE scope = ?", (new, old))
        for record in moved:
            # The revision is what tells every index.
            log.append(
                record.id, record.body, Action.MOVED, Signature(caller.author, caller.client, timestamp())
            )


def purgeable(log: RecordLog, scopes: Sequence[str], *, inactive_only: bool) -> list[Record]:
    return log.where(
        f"scope {IN_LIST} AND state != 'purged' AND (? OR state != 'active' OR expires_at <= ?)",
        [json.dumps(list(scopes)), not inactive_only, timestamp()],
    )


def purge(log: RecordLog, caller: Caller, records: Sequence[Record], whole_scope: str | None = None) -> bool:
    """Erases records with their history. False if a reader kept old pages in the write-ahead log.

    Blank rows stay: indexes find their place in the log by them, and no old export brings the text back.
    """
    with log.database.write() as connection:
        for record in records:
            log.append(
                record.id, _NOTHING, Action.PURGED, Signature(caller.author, caller.client, timestamp())
            )
            connection.execute(
                "UPDATE revisions SET body = ? WHERE record_id = ?",
                (msgspec.json.encode(_NOTHING).decode(), record.id),
            )
        connection.execute("UPDATE snapshots SET summary = '', files = '[]' WHERE scope = ?", (whole_scope,))
    with log.database.connection() as connection:
        connection.execute("VACUUM")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
