"""The revision log. Every change to a record is appended here, and nowhere else."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Sequence

import msgspec

from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.showing import Showing
from lorebank_core.text import fold_name
from lorebank_core.values.history import Difference
from lorebank_core.values.records import (
    LARGEST_ID,
    OPEN_WORK_KINDS,
    Action,
    Body,
    ChangeInfo,
    Record,
    Revision,
    State,
)

_PURGED_BODY = Body("", "", State.PURGED)
_NOT_EDITS = (Action.FOLLOWED, Action.PUBLISHED, Action.FOLLOWED_NOTE)

decode_body = msgspec.json.Decoder(Body).decode

# An active body is stored without its state.
_ACTIVE_BODY_AT = """(
    SELECT CASE WHEN json_extract(body, '$.state') IS NULL THEN body END FROM record_revisions
    WHERE record_id = records.id AND seq <= :{} ORDER BY number DESC LIMIT 1
)"""
# By the log's order, so that the cost follows the change and not the size of the store.
_DIFFERENCES = f"""
    SELECT * FROM (
        SELECT id, seq, {_ACTIVE_BODY_AT.format("start")} AS before, {_ACTIVE_BODY_AT.format("end")} AS after
        FROM records INDEXED BY records_in_log_order
        WHERE seq > :earlier AND scope = :scope AND state != 'purged'
        ORDER BY seq DESC LIMIT {LARGEST_ID}
    ) AS compared WHERE coalesce(before, '') != coalesce(after, '')
"""


def new_uid() -> str:
    """A name for a row that holds across stores, which its id does not."""
    return secrets.token_hex(12)


def fingerprint(scope: str, author: str, body: Body) -> str:
    """What a record has in common with an exact repeat of it."""
    details = msgspec.structs.replace(body.details, commit="")
    parts = (scope, body.kind, body.content, details, author if body.kind in OPEN_WORK_KINDS else "")
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]


class RevisionLog:
    """Appends and reads revisions, and keeps each record's row in step with its latest one.

    A revision's `seq` is its position in the log.
    """

    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def head(self) -> int:
        """The position of the latest revision; 0 in an empty log."""
        with self._database.read() as connection:
            return int(connection.execute("SELECT coalesce(max(seq), 0) FROM record_revisions").fetchone()[0])

    def uid_at(self, seq: int) -> str:
        with self._database.read() as connection:
            row = connection.execute("SELECT uid FROM record_revisions WHERE seq = ?", (seq,)).fetchone()
        return row[0] if row else ""

    def seq_of(self, uid: str) -> int | None:
        with self._database.read() as connection:
            row = connection.execute("SELECT seq FROM record_revisions WHERE uid = ?", (uid,)).fetchone()
        return row[0] if row else None

    def of_record(self, record_id: int) -> list[Revision]:
        return self._select("record_id = ? ORDER BY number", [record_id])

    def of_snapshot(self, snapshot_id: int) -> list[Revision]:
        return self._select("snapshot_id = ? ORDER BY seq", [snapshot_id])

    def body_at(self, record_id: int, position: int) -> Body | None:
        """A record as it was at a position in the log; None if it did not exist yet."""
        found = self._select("record_id = ? AND seq <= ? ORDER BY number DESC LIMIT 1", [record_id, position])
        return found[0].body if found else None

    def changes_per_day(self, scopes: Sequence[str], since: str) -> dict[str, int]:
        """How many revisions there were on each day, in UTC."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT substr(at, 1, 10), count(*) FROM record_revisions JOIN records ON id = record_id"
                f" WHERE at >= ? AND scope {IN_LIST} GROUP BY 1",
                (since, Listed(scopes)),
            )
            return dict(rows.fetchall())

    def begin_record(
        self, scope: str, author: str, at: str, uid: str | None = None, id_: int | None = None
    ) -> int:
        """Makes a record with no revision, and returns its id. `append` must follow in this transaction."""
        row: dict[str, object] = {"uid": uid or new_uid(), "scope": scope, "author": author, "created_at": at}
        if id_ is not None:
            row["id"] = id_
        with self._database.write() as connection:
            [[made]] = connection.execute(
                f"INSERT INTO records ({', '.join(row)}) VALUES (:{', :'.join(row)}) RETURNING id", row
            ).fetchall()
        return int(made)

    def append(
        self, record_id: int, body: Body, action: str, change: ChangeInfo, uid: str | None = None
    ) -> Record:
        """Adds a revision, and returns the record as it now is."""
        with self._database.write() as connection:
            row = connection.execute(
                "SELECT scope, records.author, created_at, updated_at, revision, access_count, corrects, body"
                " FROM records LEFT JOIN record_revisions USING (seq) WHERE id = ?",
                (record_id,),
            ).fetchone()
            scope, author, created_at, updated_at, revision, access_count, corrects, before = row
            previous = decode_body(before) if before else None
            number = revision + 1
            [[seq]] = connection.execute(
                "INSERT INTO record_revisions"
                " (uid, record_id, number, snapshot_id, action, author, client, at, body)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
                (
                    uid or new_uid(),
                    record_id,
                    number,
                    change.snapshot_id,
                    action,
                    change.author,
                    change.client,
                    change.at,
                    _encode_body(body),
                ),
            ).fetchall()
            # The text is no newer for what has become of its branch or its note.
            is_same_text = previous is not None and body.is_active and body.text == previous.text
            if body != previous and not (action in _NOT_EDITS and is_same_text):
                updated_at = change.at
            if action == Action.ROLLED_BACK and previous and previous.confirmed_at != body.confirmed_at:
                updated_at = self._written_at(record_id, body) or updated_at
            is_rewritten = previous is not None and previous.text != body.text
            is_correction = bool(corrects or body.supersedes or body.supersedes_notes or is_rewritten)
            repeat_key = fingerprint(scope, author, body) if body.is_active else ""
            connection.execute(
                "UPDATE records SET (seq, revision, kind, state, fingerprint, corrects, expires_at,"
                " updated_at, branch, note_links) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
                (
                    seq,
                    number,
                    body.kind,
                    body.state,
                    repeat_key,
                    is_correction,
                    body.expires_at,
                    updated_at,
                    body.written_on.name if body.written_on and body.is_active else "",
                    bool(body.published) + 2 * bool(body.supersedes_notes and body.is_active),
                    record_id,
                ),
            )
            if body.tags != (previous.tags if previous else ()):
                connection.execute("DELETE FROM record_tags WHERE record_id = ?", (record_id,))
                connection.executemany(
                    "INSERT INTO record_tags VALUES (?, ?) ON CONFLICT DO NOTHING",
                    [(record_id, fold_name(tag)) for tag in body.tags],
                )
        shown = self._showing.body(body)
        return Record(record_id, scope, author, created_at, updated_at, seq, number, access_count, shown)

    def purge(self, record_id: int, change: ChangeInfo) -> None:
        """Blanks every revision of a record. The rows stay: indexes find their place in the log by them."""
        with self._database.write() as connection:
            self.append(record_id, _PURGED_BODY, Action.PURGED, change)
            connection.execute(
                "UPDATE record_revisions SET body = ? WHERE record_id = ?",
                (_encode_body(_PURGED_BODY), record_id),
            )

    def _written_at(self, record_id: int, body: Body) -> str | None:
        """When a text dates from once its confirmation is undone. Flags are judged from that time."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT action, at, body FROM record_revisions WHERE record_id = ? ORDER BY number DESC",
                (record_id,),
            ).fetchall()
        for action, at, stored in rows:
            old = decode_body(stored)
            is_same = old.is_active and (old.text, old.confirmed_at) == (body.text, body.confirmed_at)
            if is_same and action not in (*_NOT_EDITS, Action.ROLLED_BACK):
                return str(at)
        return None

    def _select(self, condition: str, parameters: Sequence[object]) -> list[Revision]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT record_id, number, snapshot_id, action, author, client, at, body"
                f" FROM record_revisions WHERE {condition}",
                parameters,
            ).fetchall()
        show = self._showing.body
        return [Revision(*row[:-1], show(decode_body(row[-1]))) for row in rows]  # type: ignore[call-arg]


def _encode_body(body: Body) -> str:
    return msgspec.json.encode(body).decode()


class Changes:
    """Compares records with what they were."""

    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def between(self, scope: str, start: int, end: int, most: int) -> tuple[Counter[str], list[Difference]]:
        """How many of a scope's records were added, changed and removed, and the `most` latest of each."""
        counts: Counter[str] = Counter()
        found = []
        with self._database.read() as connection:
            for id_, _, before, after in connection.execute(
                _DIFFERENCES, {"scope": scope, "start": start, "end": end, "earlier": min(start, end)}
            ):
                verb = Difference.verb_for(before is not None, after is not None)
                counts[verb] += 1
                if counts[verb] <= most:
                    old, new = (body and self._showing.body(decode_body(body)) for body in (before, after))
                    found.append(Difference(id_, old, new))
        return counts, found
