"""Single facts about the store."""

import os
import secrets
from pathlib import Path

from lorebank_core.store.database import IN_LIST, Connection, Database, Listed
from lorebank_core.values.times import timestamp

SPEC_IN_USE = "make"
SPEC_BEING_BUILT = "next_make"
"""The key for the spec of the index that an unfinished `reindex` is building."""
SPEC_RETIRED = "retired_make"
"""The key for the spec of the index that a `reindex` has replaced, until that index is removed."""
RESTORE_ID = "restore_id"

IMPORT_KEY_PREFIX = "imported:"
_BUILD_BEGUN_AT = "next_make_at"
_ERASURE_KEY_PREFIX = "erasing:"


class MetaTable:
    """The store's id, its index specs as JSON, and the other products' files that it has imported."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def store_id(self) -> str:
        return self._get("store_id") or ""

    def restore_id(self) -> str:
        """An id that changes with each restore, after which nothing derived from the log can be trusted."""
        return self._get(RESTORE_ID) or ""

    def highest_lost_id(self, table: str, highest: int) -> int:
        """No id above this one was given to a row that has gone since, which only a restore brings about.

        The first call after a restore decides it. `highest` is the table's highest id.
        """
        if not (restore_id := self.restore_id()):
            return 0
        key = f"highest_lost_id:{table}"
        noted_at, _, noted = (self._get(key) or "").partition(" ")
        if noted_at == restore_id:
            return int(noted)
        self._set(key, f"{restore_id} {highest}")
        return highest

    def build_begun_at(self) -> str | None:
        """When `reindex` was last started."""
        return self._get(_BUILD_BEGUN_AT)

    def note_build_begun(self) -> None:
        self._set(_BUILD_BEGUN_AT, timestamp())

    def index_spec(self, key: str) -> str | None:
        return self._get(key) or None

    def set_index_spec(self, key: str, spec: str | None) -> None:
        self._set(key, spec or "")

    def was_imported(self, path: Path) -> bool:
        return self._get(_import_key(path)) is not None

    def note_imported(self, path: Path) -> None:
        self._set(_import_key(path), "yes")

    def note_erasure(self, remains: str) -> str:
        """Keeps what an erasure has yet to take off the disk. Returns its key."""
        self._set(key := f"{_ERASURE_KEY_PREFIX}{secrets.token_hex(8)}", remains)
        return key

    def unfinished_erasures(self) -> dict[str, str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT * FROM meta WHERE key LIKE ?", (f"{_ERASURE_KEY_PREFIX}%",))
            return dict(rows.fetchall())

    def finish_erasures(self, keys: list[str]) -> None:
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM meta WHERE key {IN_LIST}", (Listed(keys),))

    def _get(self, key: str) -> str | None:
        with self._database.read() as connection:
            row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return str(row["value"]) if row else None

    def _set(self, key: str, value: str) -> None:
        with self._database.write() as connection:
            set_fact(connection, key, value)


def set_fact(connection: Connection, key: str, value: str) -> None:
    connection.execute(
        "INSERT INTO meta VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", (key, value)
    )


def _import_key(path: Path) -> str:
    return f"{IMPORT_KEY_PREFIX}{Path(os.path.realpath(path)).as_uri()}"
