"""The table of snapshots. A row is an open session until its `open_until` passes or is cleared."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.showing import Showing
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import LARGEST_ID
from lorebank_core.values.times import timestamp

_IS_TAKEN = "(open_until IS NULL OR open_until <= ?)"
_IS_ON_BRANCH = "(branch IS NULL OR branch = coalesce(?, branch))"
_LATEST_FIRST = "ORDER BY position DESC, id DESC LIMIT ? OFFSET ?"
_IS_OPEN_SESSION = (
    "(scope, author, client) = (?, ?, ?) AND coalesce(branch, '') = coalesce(?, '') AND open_until > ?"
)


class SessionKey(NamedTuple):
    scope: str
    author: str
    client: str
    branch: str | None


class SnapshotTable:
    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def get(self, snapshot_id: int) -> Snapshot | None:
        if not 0 < snapshot_id <= LARGEST_ID:
            return None
        return next(iter(self._select("id = ?", [snapshot_id])), None)

    def latest(self, scopes: Sequence[str], limit: int, offset: int = 0) -> list[Snapshot]:
        """The latest snapshots and open sessions."""
        return self._select(
            f"scope {IN_LIST} {_LATEST_FIRST}", [Listed(scopes), limit, min(offset, LARGEST_ID)]
        )

    def nth_taken(self, scope: str, nth_latest: int, branch: str | None) -> Snapshot | None:
        """Returns a scope's nth latest snapshot. With a branch, those taken on others do not count."""
        found = self._select(
            f"scope = ? AND {_IS_TAKEN} AND {_IS_ON_BRANCH} {_LATEST_FIRST}",
            [scope, timestamp(), branch, 1, min(nth_latest - 1, LARGEST_ID)],
        )
        return next(iter(found), None)

    def count_taken(self, scope: str, branch: str | None = None) -> int:
        with self._database.read() as connection:
            statement = f"SELECT count(*) FROM snapshots WHERE scope = ? AND {_IS_TAKEN} AND {_IS_ON_BRANCH}"
            return int(connection.execute(statement, (scope, timestamp(), branch)).fetchone()[0])

    def scopes(self) -> list[str]:
        with self._database.read() as connection:
            return [scope for (scope,) in connection.execute("SELECT DISTINCT scope FROM snapshots")]

    def extend_session(self, key: SessionKey, now: str, until: str) -> int:
        """Keeps a session open for longer, or opens one. Returns its id."""
        with self._database.write() as connection:
            row = connection.execute(
                f"SELECT id FROM snapshots WHERE {_IS_OPEN_SESSION}", (*key, now)
            ).fetchone()
            if row:
                connection.execute(
                    "UPDATE snapshots SET at = ?, open_until = ? WHERE id = ?", (now, until, row[0])
                )
                return int(row[0])
            [[made]] = connection.execute(
                "INSERT INTO snapshots (uid, scope, author, client, branch, at, position, open_until)"
                " VALUES (?, ?, ?, ?, ?, ?, 0, ?) RETURNING id",
                (new_uid(), *key, now, until),
            ).fetchall()
        return int(made)

    def end_session(self, key: SessionKey, now: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                f"UPDATE snapshots SET open_until = NULL WHERE {_IS_OPEN_SESSION}",
                (*key, now),
            )

    def set_position(self, snapshot_id: int | None, position: int) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE snapshots SET position = ? WHERE id = ?", (position, snapshot_id))

    def take(self, snapshot_id: int | None, position: int, summary: str, files: Sequence[str]) -> Snapshot:
        """Makes a snapshot of a session now."""
        with self._database.write() as connection:
            connection.execute(
                "UPDATE snapshots SET open_until = NULL, position = ?, summary = ?, files = ? WHERE id = ?",
                (position, summary, json.dumps(list(files)), snapshot_id),
            )
            return self._select("id = ?", [snapshot_id])[0]

    def move_scope(self, old: str, new: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE snapshots SET scope = ? WHERE scope = ?", (new, old))

    def _select(self, condition: str, parameters: Sequence[object]) -> list[Snapshot]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT *, {_IS_TAKEN} AS is_taken FROM snapshots WHERE {condition}",
                [timestamp(), *parameters],
            ).fetchall()
            return [
                Snapshot(
                    id=row["id"],
                    scope=row["scope"],
                    author=row["author"],
                    client=row["client"],
                    at=row["at"],
                    position=row["position"],
                    in_progress=not row["is_taken"],
                    summary=self._showing.record_text(row["summary"]) or self._default_summary(row["id"]),
                    files=list(map(self._showing.record_text, json.loads(row["files"]))),
                    branch=row["branch"],
                )
                for row in rows
            ]

    def _default_summary(self, snapshot_id: int) -> str:
        """Returns a summary such as "2 created, 1 deleted". Never stored, so a purge leaves no trace here."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT action, count(DISTINCT record_id) FROM record_revisions WHERE snapshot_id = ?"
                " GROUP BY action ORDER BY min(seq)",
                (snapshot_id,),
            ).fetchall()
        return ", ".join(f"{count} {action}" for action, count in rows) or "no changes"
