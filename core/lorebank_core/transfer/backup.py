"""Backing up and restoring the database while others use it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.index.spec import CURRENT
from lorebank_core.store.database import APPLICATION_ID, Database, checked_version
from lorebank_core.transfer.output import replacing
from lorebank_core.workspace.registry import ProjectRegistry

_APPLICATION_ID_OFFSET = 68
# Parents first. `meta` stays, for the store's id names the index that running clients use.
_RESTORED_TABLES = (
    *("projects", "project_names", "project_marks", "sources"),
    *("snapshots", "records", "revisions", "record_tags"),
)


def back_up(database: Database, path: Path) -> None:
    if os.path.realpath(path).startswith(os.path.realpath(database.path)):
        raise RefusedError("That is the name of the live database. Choose another.")
    with (
        replacing(path, APPLICATION_ID.to_bytes(4), _APPLICATION_ID_OFFSET) as draft,
        database.connection() as connection,
    ):
        connection.execute("VACUUM INTO ?", (str(draft),))


def restore(database: Database, path: Path) -> Path:
    """Returns the file that keeps what the store held before."""
    safety = database.path.with_name(f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db")
    with tempfile.TemporaryDirectory(dir=database.path.parent) as folder:
        staged = Path(folder, "staged.db")
        _copy_checked(path, staged)
        with closing(Database(staged)) as migrated:
            # Running clients go on serving their folders.
            for source, _ in ProjectRegistry(database).sources():
                if source.is_here():
                    ProjectRegistry(migrated).register(source)
        with database.connection() as connection:
            connection.execute("ATTACH ? AS staged", (str(staged),))
            try:
                connection.execute("BEGIN IMMEDIATE")
                back_up(database, safety)  # With the write lock held, so that it misses nothing.
                _replace_rows(connection)
                connection.commit()
            finally:
                connection.rollback()
                connection.execute("DETACH staged")
    return safety


def _copy_checked(path: Path, copy: Path) -> None:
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


def _replace_rows(connection: sqlite3.Connection) -> None:
    """The counters of ids keep their height, so an id that a client remembers never means another record."""
    for table in reversed(_RESTORED_TABLES):
        connection.execute(f"DELETE FROM main.{table}")
    for table in _RESTORED_TABLES:
        connection.execute(f"INSERT INTO main.{table} SELECT * FROM staged.{table}")
    # A store that has never been indexed takes the backup's model.
    connection.execute("INSERT OR IGNORE INTO main.meta SELECT * FROM staged.meta WHERE key = ?", (CURRENT,))
    # Tokens are only ever added and revoked, here or there: none comes back to life.
    connection.execute(
        "INSERT INTO main.tokens SELECT * FROM staged.tokens WHERE true"
        " ON CONFLICT (hash) DO UPDATE SET revoked_at = coalesce(revoked_at, excluded.revoked_at)"
    )
