"""The log of revisions. Every change to a record is appended here, and nowhere else."""

import hashlib
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from lorebank_core.store.database import Database
from lorebank_core.text import fold_name
from lorebank_core.values.records import (
    BLOCKER,
    CURRENT_TASK,
    HANDOFF,
    LARGEST_ID,
    Body,
    Record,
    Revision,
    State,
)

# Two people may have the same task, and each ends their own.
_PERSONAL_KINDS = (HANDOFF, CURRENT_TASK, BLOCKER)
_BODY = msgspec.json.Decoder(Body)


@dataclass(frozen=True)
class ChangeInfo:
    author: str
    client: str
    at: str
    snapshot_id: int | None = None


def new_uid() -> str:
    """Names a row across stores, which its id cannot."""
    return secrets.token_hex(12)


def fingerprint(scope: str, author: str, body: Body) -> str:
    parts = (scope, body.kind, body.content, body.details, author if body.kind in _PERSONAL_KINDS else "")
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]


class RecordLog:
    """Knows nothing of who may do what."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def head(self) -> int:
        with self.database.read() as connection:
            return int(connection.execute("SELECT coalesce(max(seq), 0) FROM revisions").fetchone()[0])

    def uid_at(self, seq: int) -> str:
        with self.database.read() as connection:
            row = connection.execute("SELECT uid FROM revisions WHERE seq = ?", (seq,)).fetchone()
        return row[0] if row else ""

    def where(self, condition: str, parameters: Sequence[object] = (), order: str = "id") -> list[Record]:
        """The records that an SQL condition on their table picks; it may end in ORDER BY and LIMIT."""
        with self.database.read() as connection:
            rows = connection.execute(
                "SELECT id, scope, picked.author, created_at, updated_at, seq, revision, access_count, body"
                f" FROM (SELECT * FROM records WHERE {condition}) AS picked"
                f" JOIN revisions USING (seq) ORDER BY {order}",
                parameters,
            ).fetchall()
        return [Record(*row[:-1], _BODY.decode(row[-1])) for row in rows]  # type: ignore[call-arg]

    def get(self, record_id: int) -> Record | None:
        found = self.where("id = ? AND state != 'purged'", [record_id]) if 0 < record_id <= LARGEST_ID else []
        return found[0] if found else None

    def revisions(self, record_id: int) -> list[Revision]:
        return self.revisions_where("record_id = ? ORDER BY number", [record_id])

    def revisions_where(self, condition: str, parameters: Sequence[object]) -> list[Revision]:
        with self.database.read() as connection:
            rows = connection.execute(
                "SELECT record_id, number, snapshot_id, action, author, client, at, body"
                f" FROM revisions WHERE {condition}",
                parameters,
            ).fetchall()
        return [Revision(*row[:-1], _BODY.decode(row[-1])) for row in rows]  # type: ignore[call-arg]

    def body_at(self, record_id: int, position: int) -> Body | None:
        """None if the record did not exist yet."""
        found = self.revisions_where(
            "record_id = ? AND seq <= ? ORDER BY number DESC LIMIT 1", [record_id, position]
        )
        return found[0].body if found else None

    def begin(self, scope: str, author: str, at: str, uid: str | None = None, id_: int | None = None) -> int:
        """A record without a revision; `append` must follow in the same transaction."""
        with self.database.write() as connection:
            made = connection.execute(
                "INSERT INTO records (id, uid, scope, author, created_at) VALUES (?, ?, ?, ?, ?)",
                (id_, uid or new_uid(), scope, author, at),
            )
        return made.lastrowid or 0

    def append(
        self, record_id: int, body: Body, action: str, change: ChangeInfo, uid: str | None = None
    ) -> Record:
        with self.database.write() as connection:
            row = connection.execute(
                "SELECT scope, records.author, created_at, updated_at, revision, access_count, corrects, body"
                " FROM records LEFT JOIN revisions USING (seq) WHERE id = ?",
                (record_id,),
            ).fetchone()
            scope, author, created_at, updated_at, revision, access_count, corrects, before = row
            previous = _BODY.decode(before) if before else None
            seq = _insert(connection, uid or new_uid(), record_id, revision + 1, action, change, body)
            updated_at = updated_at if body == previous else change.at
            corrects = corrects or bool(body.supersedes or (previous and previous.text != body.text))
            connection.execute(
                "UPDATE records SET (seq, revision, kind, state, fingerprint, corrects, expires_at, "
                "updated_at)"
                " = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
                (
                    *(seq, revision + 1, body.kind, body.state),
                    fingerprint(scope, author, body) if body.state is State.ACTIVE else "",
                    *(corrects, body.expires_at, updated_at, record_id),
                ),
            )
            if body.tags != (previous.tags if previous else ()):
                connection.execute("DELETE FROM record_tags WHERE record_id = ?", (record_id,))
                connection.executemany(
                    "INSERT OR IGNORE INTO record_tags VALUES (?, ?)",
                    [(record_id, fold_name(t)) for t in body.tags],
                )
        return Record(record_id, scope, author, created_at, updated_at, seq, revision + 1, access_count, body)


def _insert(
    connection: sqlite3.Connection,
    uid: str,
    record_id: int,
    number: int,
    action: str,
    by: ChangeInfo,
    body: Body,
) -> int:
    made = connection.execute(
        "INSERT INTO revisions (uid, record_id, number, snapshot_id, action, author, client, at, body)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (uid, record_id, number, by.snapshot_id, action, by.author, by.client, by.at, _json(body)),
    )
    return made.lastrowid or 0


def _json(body: Body) -> str:
    return msgspec.json.encode(body).decode()
