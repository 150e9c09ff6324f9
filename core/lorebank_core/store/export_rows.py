"""Whole rows, as an export holds them."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.marks import marked
from lorebank_core.store.revisions import decode_body
from lorebank_core.values.export_lines import RecordLine, RevisionLine, SnapshotLine

Table = Literal["records", "snapshots"]


class ExportRows:
    """Reads rows as the lines of an export, and writes those that an import brings."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def lines(self, scopes: Sequence[str]) -> Iterator[RecordLine | SnapshotLine | RevisionLine]:
        """These scopes' records, snapshots and revisions, in that order, without what was purged."""
        stream, chosen, snapshot_ids = self._database.stream, set(scopes), set()
        with self._database.read(is_consistent=True):
            for row in stream("SELECT * FROM records WHERE state != 'purged' ORDER BY id"):
                if row["scope"] in chosen:
                    yield msgspec.convert(dict(row), RecordLine)
            for row in stream("SELECT * FROM snapshots ORDER BY id"):
                if row["scope"] in chosen:
                    snapshot_ids.add(row["id"])
                    yield msgspec.convert({**row, "files": json.loads(row["files"])}, SnapshotLine)
            for row in stream(
                "SELECT record_revisions.*, scope FROM record_revisions JOIN records ON id = record_id"
                " WHERE state != 'purged' ORDER BY record_revisions.seq"
            ):
                if row["scope"] in chosen:
                    # A record that has moved to another project has left its earlier snapshots behind.
                    snapshot_id = row["snapshot_id"] if row["snapshot_id"] in snapshot_ids else None
                    changed = {"body": decode_body(row["body"]), "snapshot_id": snapshot_id}
                    yield msgspec.convert({**row, **changed}, RevisionLine)

    def count_records(self, scopes: Sequence[str]) -> int:
        """Returns how many records `lines` yields for these scopes."""
        with self._database.read() as connection:
            statement = f"SELECT count(*) FROM records WHERE state != 'purged' AND scope {IN_LIST}"
            return int(connection.execute(statement, (Listed(scopes),)).fetchone()[0])

    def find_record(self, uid: str) -> int | None:
        """The id of a record in any state, purged too."""
        with self._database.read() as connection:
            row = connection.execute("SELECT id FROM records WHERE uid = ?", (uid,)).fetchone()
        return row["id"] if row else None

    def find_snapshot(self, uid: str) -> tuple[int, str] | None:
        """A snapshot's id and time."""
        with self._database.read() as connection:
            row = connection.execute("SELECT id, at FROM snapshots WHERE uid = ?", (uid,)).fetchone()
        return (row["id"], row["at"]) if row else None

    def save_snapshot(self, snapshot_id: int, line: SnapshotLine) -> None:
        """Inserts or updates all of a snapshot but its position."""
        with self._database.write() as connection:
            if marked(connection, [line.uid]):
                line = msgspec.structs.replace(line, summary="", files=[])
            connection.execute(
                "INSERT INTO snapshots VALUES (:id, :uid, :scope, :author, :client, :at, 0, :open_until,"
                " :summary, :files, :branch) ON CONFLICT (id) DO UPDATE SET (at, open_until, summary, files)"
                " = (excluded.at, excluded.open_until, excluded.summary, excluded.files)",
                msgspec.structs.asdict(line) | {"id": snapshot_id, "files": json.dumps(line.files)},
            )

    def highest_id(self, table: Table) -> int:
        return self._database.highest_id(table)

    def has_id(self, table: Table, id_: int) -> bool:
        with self._database.read() as connection:
            return connection.execute(f"SELECT 1 FROM {table} WHERE id = ?", (id_,)).fetchone() is not None

    def reserve_id(self, table: Table, id_: int) -> None:
        """Keeps every new row from getting this id or a lower one, unless an import gives it that."""
        self._database.reserve_ids(table, id_)
