"""Whole rows, as an export holds them."""

import json
from collections.abc import Iterator
from typing import Literal

import msgspec

from lorebank_core.store.database import Database
from lorebank_core.store.marks import marked
from lorebank_core.store.revisions import decode_body
from lorebank_core.values.export_lines import RecordLine, RevisionLine, SnapshotLine
from lorebank_core.values.records import LARGEST_ID

# An id near the end of the range would leave no room for new ones.
_LARGEST_KEPT_ID = LARGEST_ID >> 16


class ExportRows:
    """Reads rows as the lines of an export, and writes those that an import brings."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def lines(self) -> Iterator[RecordLine | SnapshotLine | RevisionLine]:
        """Every record, snapshot and revision, in that order, without what was purged."""
        with self._database.read(is_consistent=True):
            for row in self._database.stream("SELECT * FROM records WHERE state != 'purged' ORDER BY id"):
                yield msgspec.convert(dict(row), RecordLine)
            for row in self._database.stream("SELECT * FROM snapshots ORDER BY id"):
                yield msgspec.convert({**row, "files": json.loads(row["files"])}, SnapshotLine)
            for row in self._database.stream(
                "SELECT record_revisions.* FROM record_revisions JOIN records ON id = record_id"
                " WHERE state != 'purged' ORDER BY record_revisions.seq"
            ):
                yield msgspec.convert({**row, "body": decode_body(row["body"])}, RevisionLine)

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

    def reserve_id(self, table: Literal["records", "snapshots"], wanted: int) -> int:
        """An id that no other row will get: the wanted one, if it is above all that were ever given out."""
        with self._database.write():
            highest = self._database.highest_id(table)
            reserved = wanted if highest < wanted <= _LARGEST_KEPT_ID else highest + 1
            self._database.reserve_ids(table, reserved)
        return reserved
