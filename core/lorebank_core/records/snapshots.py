"""Snapshots: marks in the log, each with the changes that one author's session made in one scope."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from lorebank_core.errors import NotFoundError
from lorebank_core.records.log import ChangeInfo, RecordLog, new_uid
from lorebank_core.records.queries import IN_LIST
from lorebank_core.values.caller import Caller
from lorebank_core.values.history import Difference, Snapshot
from lorebank_core.values.records import LARGEST_ID, Body, Record
from lorebank_core.values.scopes import may_see
from lorebank_core.values.times import timestamp

_TAKEN = "(open_until IS NULL OR open_until <= :now)"


class Snapshots:
    def __init__(self, log: RecordLog, idle: timedelta) -> None:
        self._log = log
        self._database = log.database
        self._idle = idle

    def open_session(self, caller: Caller, scope: str, *, apart: bool = False) -> ChangeInfo:
        """For a change about to be made: it joins the caller's session, unless it is to stand `apart`.

        Going idle needs no timer and no running process: a session is a snapshot once its time has passed.
        """
        now = timestamp()
        until = timestamp(datetime.fromisoformat(now) + self._idle)
        session = (scope, caller.author, caller.client)
        with self._database.write() as connection:
            if apart:
                connection.execute(
                    "UPDATE snapshots SET open_until = NULL"
                    " WHERE (scope, author, client) = (?, ?, ?) AND open_until > ?",
                    (*session, now),
                )
            row = connection.execute(
                "SELECT id FROM snapshots WHERE (scope, author, client) = (?, ?, ?) AND open_until > ?",
                (*session, now),
            ).fetchone()
            if row:
                connection.execute(
                    "UPDATE snapshots SET at = ?, open_until = ? WHERE id = ?", (now, until, row[0])
                )
                return ChangeInfo(caller.author, caller.client, now, row[0])
            made = connection.execute(
                "INSERT INTO snapshots (uid, scope, author, client, at, position, open_until)"
                " VALUES (?, ?, ?, ?, ?, 0, ?)",
                (new_uid(), *session, now, until),
            )
        return ChangeInfo(caller.author, caller.client, now, made.lastrowid)

    def append(self, record_id: int, body: Body, action: str, change: ChangeInfo) -> Record:
        with self._database.write() as connection:
            record = self._log.append(record_id, body, action, change)
            connection.execute(
                "UPDATE snapshots SET position = ? WHERE id = ?", (record.seq, change.snapshot_id)
            )
        return record

    def take(self, change: ChangeInfo, summary: str, files: Sequence[str] = ()) -> Snapshot:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE snapshots SET open_until = NULL, position = ?, summary = ?, files = ? WHERE id = ?",
                (self._log.head(), summary, json.dumps(list(files)), change.snapshot_id),
            )
            return self._where("id = :id", id=change.snapshot_id)[0]

    def get(self, caller: Caller, snapshot_id: int) -> Snapshot:
        found = self._where("id = :id", id=snapshot_id) if 0 < snapshot_id <= LARGEST_ID else []
        if found and may_see(caller, found[0].scope):
            return found[0]
        raise NotFoundError(f"There is no snapshot {snapshot_id}. See `lorebank history`.")

    def latest(
        self, scopes: Sequence[str], limit: int, offset: int = 0, *, taken_only: bool = False
    ) -> list[Snapshot]:
        return self._where(
            f"scope {IN_LIST.replace('?', ':scopes')} AND {_TAKEN if taken_only else 1}"
            " ORDER BY position DESC, id DESC LIMIT :limit OFFSET :offset",
            scopes=json.dumps(list(scopes)),
            limit=limit,
            offset=min(offset, LARGEST_ID),
        )

    def scopes(self, caller: Caller) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT scope FROM snapshots")
            return [scope for (scope,) in rows if may_see(caller, scope)]

    def count(self, scope: str) -> int:
        with self._database.read() as connection:
            query = f"SELECT count(*) FROM snapshots WHERE scope = :scope AND {_TAKEN}"
            return int(connection.execute(query, {"scope": scope, "now": timestamp()}).fetchone()[0])

    def differences(self, scope: str, start: int, end: int = LARGEST_ID) -> list[Difference]:
        """Between two positions in the log; the latest change first."""
        found = []
        with self._database.read():
            for record in self._log.where("seq > ? AND scope = ?", [min(start, end), scope], "seq DESC"):
                bodies = (self._log.body_at(record.id, position) for position in (start, end))
                before, after = (body if body and body.is_active else None for body in bodies)
                if before != after:
                    found.append(Difference(record, before, after))
        return found

    def _where(self, condition: str, **parameters: object) -> list[Snapshot]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT id, scope, author, client, at, position, NOT {_TAKEN}, summary, files"
                f" FROM snapshots WHERE {condition}",
                {**parameters, "now": timestamp()},
            ).fetchall()
            return [
                Snapshot(
                    id_,
                    scope,
                    author,
                    client,
                    at,
                    position,
                    bool(is_open),
                    summary or self._tally(id_),
                    json.loads(files),
                )
                for id_, scope, author, client, at, position, is_open, summary, files in rows
            ]

    def _tally(self, snapshot_id: int) -> str:
        """Made on demand and of counts alone, so that a purge leaves no trace here."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT action, count(DISTINCT record_id) FROM revisions WHERE snapshot_id = ?"
                " GROUP BY action ORDER BY min(seq)",
                (snapshot_id,),
            ).fetchall()
        return ", ".join(f"{count} {action}" for action, count in rows) or "no changes"
