"""Replacing the database's rows with those of a backup, while others use it."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from lorebank_core.errors import InvalidInputError
from lorebank_core.store.database import Connection, Database
from lorebank_core.store.erasures import ErasureRows
from lorebank_core.store.meta import IMPORT_KEY_PREFIX, RESTORE_ID, SPEC_IN_USE, set_fact
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.schema import CONTENT_TABLES, ERASURE_TABLES, ID_COLUMNS, LASTING_TABLES, every_row
from lorebank_core.store.sqlite import (
    APPLICATION_ID,
    checked_version,
    columns_of,
    highest_id,
    insertion,
    reserve_ids,
)

BACKUP_SIGNATURE = APPLICATION_ID.to_bytes(4)
BACKUP_SIGNATURE_OFFSET = 68
_REVOCATIONS = "SELECT revoked_at, hash FROM access_tokens WHERE revoked_at IS NOT NULL"


def copy_checked_backup(path: Path, copy: Path) -> None:
    """Copies a backup, unless it is damaged, newer than this release, or no backup at all."""
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(copy)) as target,
        ):
            if not checked_version(original, path):
                raise InvalidInputError(f"{path} is empty, not a backup. Nothing was changed.")
            original.backup(target)
            if (verdict := target.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
    except sqlite3.DatabaseError as error:
        raise InvalidInputError(f"{path} is not a usable backup ({error}). Nothing was changed.") from error


def replace_contents(database: Database, staged: Path, before: Callable[[], None]) -> None:
    with closing(sqlite3.connect(staged)) as backup, database.write() as connection:
        before()
        for table in reversed(CONTENT_TABLES):
            connection.execute(f"DELETE FROM {table}")
        for table in CONTENT_TABLES:
            columns = columns_of(backup, table)
            database.load(table, columns, backup.execute(every_row(table, columns)))
        # The counters keep their height, so an id that a client remembers never means another record.
        for table in ID_COLUMNS:
            database.reserve_ids(table, highest_id(backup, table))
        _add_lasting_rows(connection, backup)
        set_fact(connection, RESTORE_ID, new_uid())


def _add_lasting_rows(connection: Connection, backup: Connection) -> None:
    for table in LASTING_TABLES:
        columns = columns_of(backup, table)
        connection.executemany(
            f"{insertion(table, columns)} ON CONFLICT DO NOTHING", backup.execute(every_row(table, columns))
        )
    # Tokens are only ever added and revoked, here or there: none comes back to life.
    connection.executemany(
        "UPDATE access_tokens SET revoked_at = coalesce(revoked_at, ?) WHERE hash = ?",
        backup.execute(_REVOCATIONS),
    )
    # The store keeps its id, which names the index that running clients use. If it has never been indexed,
    # it takes the backup's model.
    connection.executemany(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT DO NOTHING",
        backup.execute(
            "SELECT * FROM meta WHERE key = ? OR key LIKE ?", (SPEC_IN_USE, f"{IMPORT_KEY_PREFIX}%")
        ),
    )


def salvage_into(staged: Path, damaged: Path) -> None:
    """Readies a backup to replace a damaged database, with as much as can be read of what a restore keeps."""
    with closing(sqlite3.connect(staged)) as target, target:
        set_fact(target, RESTORE_ID, new_uid())
        for name, height in _readable_rows(damaged, "SELECT name, seq FROM sqlite_sequence"):
            if isinstance(height, int):
                reserve_ids(target, str(name), height)
        # Only revocations: a damaged row must not let anybody in.
        revoked = _readable_rows(damaged, _REVOCATIONS)
        target.executemany("UPDATE access_tokens SET revoked_at = ? WHERE hash = ?", revoked)


def readable_erasures(damaged: Path) -> ErasureRows:
    rows = {table: _readable_rows(damaged, f"SELECT * FROM {table}") for table in ERASURE_TABLES}
    # It may be of a format that had no marks yet.
    rows["erased"] += _readable_rows(damaged, "SELECT uid FROM records WHERE state = 'purged'")
    return rows


def _readable_rows(damaged: Path, query: str) -> list[tuple[object, ...]]:
    try:
        with closing(sqlite3.connect(damaged)) as connection:
            return connection.execute(query).fetchall()
    except sqlite3.DatabaseError:
        return []
