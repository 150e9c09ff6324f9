"""Changes to many records that only the store's operator makes."""

import json
from collections.abc import Sequence

import msgspec

from lorebank_core.records.log import ChangeInfo, RecordLog
from lorebank_core.records.queries import IN_LIST
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project
from lorebank_core.values.records import Action, Body, Record, State
from lorebank_core.values.scopes import project_scope
from lorebank_core.values.times import timestamp
from lorebank_core.workspace.registry import ProjectRegistry

_NOTHING = Body("", "", State.PURGED)


def merge_projects(log: RecordLog, caller: Caller, absorbed: Project, kept: Project) -> None:
    old, new = project_scope(absorbed.id), project_scope(kept.id)
    with log.database.write() as connection:
        ProjectRegistry(log.database).merge(absorbed, kept)
        moved = log.where("scope = ? AND state != 'purged'", [old])
        for table in ("records", "snapshots"):
            connection.execute(f"UPDATE {table} SET scope = ? WHERE scope = ?", (new, old))
        for record in moved:
            # The revision is what tells every index.
            log.append(
                record.id, record.body, Action.MOVED, ChangeInfo(caller.author, caller.client, timestamp())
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
                record.id, _NOTHING, Action.PURGED, ChangeInfo(caller.author, caller.client, timestamp())
            )
            connection.execute(
                "UPDATE revisions SET body = ? WHERE record_id = ?",
                (msgspec.json.encode(_NOTHING).decode(), record.id),
            )
        connection.execute("UPDATE snapshots SET summary = '', files = '[]' WHERE scope = ?", (whole_scope,))
    with log.database.connection() as connection:
        connection.execute("VACUUM")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
