"""Looking up, listing and counting records, each as of its latest revision."""

from collections.abc import Collection, Mapping, Sequence

from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.record_query import RecordQuery, condition_of
from lorebank_core.store.revisions import decode_body, fingerprint
from lorebank_core.store.showing import Showing
from lorebank_core.values.records import HANDOFF, LARGEST_ID, Body, Record, State
from lorebank_core.values.times import Period, timestamp

NO_LIMIT = LARGEST_ID


class RecordTable:
    """The records. Their content changes only through the revision log."""

    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    # One record

    def get(self, record_id: int) -> Record | None:
        """A record in any state but purged."""
        if not 0 < record_id <= LARGEST_ID:
            return None
        return next(iter(self._select("id = ? AND state != 'purged'", [record_id])), None)

    def by_uid(self, uid: str) -> Record | None:
        """A record in any state, purged too."""
        return next(iter(self._select("uid = ?", [uid])), None)

    def uid_of(self, record_id: int) -> str:
        with self._database.read() as connection:
            return str(connection.execute("SELECT uid FROM records WHERE id = ?", (record_id,)).fetchone()[0])

    # Lists

    def repeats_of(self, scope: str, author: str, body: Body) -> list[Record]:
        """The active records that say exactly this, expired ones too."""
        return self._select("fingerprint = ?", [fingerprint(scope, author, body)])

    def newest(self, query: RecordQuery, limit: int = NO_LIMIT, offset: int = 0) -> list[Record]:
        return self._ordered(query, "created_at", limit, offset)

    def last_changed(self, query: RecordQuery, limit: int = NO_LIMIT, offset: int = 0) -> list[Record]:
        return self._ordered(query, "updated_at", limit, offset)

    def changed_in(self, query: RecordQuery, period: Period, limit: int) -> list[int]:
        """Returns the ids of the matching records that last changed in a period, the latest first."""
        condition, parameters = self._condition(query)
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT id FROM records WHERE {condition} AND updated_at BETWEEN ? AND ?"
                " ORDER BY updated_at DESC LIMIT ?",
                [*parameters, *period.stamps, limit],
            )
            return [id_ for (id_,) in rows]

    def ids(self, query: RecordQuery) -> set[int]:
        condition, parameters = self._condition(query)
        return set(self._positions(f"WHERE {condition}", parameters))

    def most_used(self, query: RecordQuery, limit: int) -> list[Record]:
        return [record for record in self._ordered(query, "access_count", limit, 0) if record.access_count]

    def in_scopes(self, scopes: Sequence[str], *, inactive_only: bool = False) -> list[Record]:
        """Records in any state but purged. With `inactive_only`, the inactive and the expired."""
        return self._select(
            f"scope {IN_LIST} AND state != 'purged' AND (? OR state != 'active' OR expires_at <= ?)",
            [Listed(scopes), not inactive_only, timestamp()],
        )

    def on_branches(self, scopes: Sequence[str], name: str | None = None) -> list[Record]:
        """The active records that await the merge of this branch, or of any."""
        condition = f"branch != '' AND scope {IN_LIST}" + (" AND branch = ?" if name else "")
        return self._select(condition, [Listed(scopes), *filter(None, [name])])

    def published(self, scopes: Sequence[str]) -> list[Record]:
        """The records that have become notes, in any state."""
        return self._select(f"note_links != 0 AND note_links != 2 AND scope {IN_LIST}", [Listed(scopes)])

    def superseding_notes(self, scopes: Sequence[str]) -> list[Record]:
        return self._select(f"note_links != 0 AND note_links >= 2 AND scope {IN_LIST}", [Listed(scopes)])

    def first_written_on(self, scope: str, branch: str) -> list[Record]:
        """The active records that were created while their author was on a branch."""
        made = (
            "SELECT record_id FROM record_revisions JOIN snapshots ON snapshots.id = snapshot_id"
            " WHERE number = 1 AND snapshots.scope = ?1 AND snapshots.branch = ?2"
        )
        return self._select(f"state = 'active' AND scope = ?1 AND id IN ({made})", [scope, branch])

    def superseded_by_each(self) -> dict[int, set[int]]:
        """Maps the id of each superseding record to the ids of the records that it has superseded."""
        retired: dict[int, set[int]] = {}
        with self._database.read() as connection:
            for id_, successor in connection.execute(
                "SELECT id, CAST(json_extract(body, '$.superseded_by') AS BIGINT)"
                " FROM records JOIN record_revisions USING (seq) WHERE state = 'superseded'"
            ):
                retired.setdefault(successor, set()).add(id_)
        return retired

    def changed_by(self, snapshot_id: int) -> list[Record]:
        touched = "id IN (SELECT record_id FROM record_revisions WHERE snapshot_id = ?)"
        return self._select(f"{touched} AND state != 'purged'", [snapshot_id])

    def changed_since(self, scope: str, position: int) -> list[Record]:
        return self._select("seq > ? AND scope = ? AND state != 'purged'", [position, scope])

    def with_ids(self, ids: Collection[int]) -> list[Record]:
        """Records in any state, purged too, in the log's order."""
        return self._select(f"id {IN_LIST}", [Listed(ids)], "seq")

    # By position in the log, of each record's latest revision

    def at_positions(self, positions: Sequence[int]) -> list[Record]:
        """Records in any state, purged too, in the log's order."""
        return self._select(f"seq {IN_LIST}", [Listed(positions)], "seq")

    def current_among(self, positions: Collection[int]) -> set[int]:
        return set(self._positions(f"WHERE seq {IN_LIST}", [Listed(positions)]).values())

    def positions_following(self, position: int, limit: int) -> list[int]:
        return list(self._positions("WHERE seq > ? ORDER BY seq LIMIT ?", [position, limit]).values())

    def searchable_following(self, position: int, limit: int, scopes: Sequence[str] | None) -> list[int]:
        """The positions of the next records that a search should find."""
        found = self._positions(
            "INDEXED BY records_in_log_order WHERE seq > ? AND state = 'active' AND kind != ?"
            f" AND (? OR scope {IN_LIST}) ORDER BY seq LIMIT ?",
            [position, HANDOFF, scopes is None, Listed(scopes or ()), limit],
        )
        return list(found.values())

    # Counts

    def count(self, query: RecordQuery) -> int:
        is_plain = query == RecordQuery(query.scopes, query.kinds, state=query.state)
        if is_plain and HANDOFF not in (query.kinds or ()):
            counts = self.counts(query.scopes, query.state).items()
            return sum(count for (_, kind), count in counts if query.kinds is None or kind in query.kinds)
        condition, parameters = self._condition(query)
        return self._number(f"SELECT count(*) FROM records WHERE {condition}", parameters)

    def counts(self, scopes: Sequence[str], state: State = State.ACTIVE) -> dict[tuple[str, str], int]:
        """How many records there are of each scope and type, without handoffs."""
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT scope, kind, total FROM record_counts WHERE scope {IN_LIST}"
                " AND state = ? AND kind != ? AND total > 0",
                (Listed(scopes), state, HANDOFF),
            ).fetchall()
        return {(scope, kind): total for scope, kind, total in rows}

    def count_searchable_following(self, position: int, scopes: Sequence[str]) -> int:
        return self._number(
            "SELECT count(*) FROM records INDEXED BY records_in_log_order"
            f" WHERE seq > ? AND state = 'active' AND kind != ? AND scope {IN_LIST}",
            [position, HANDOFF, Listed(scopes)],
        )

    def scopes(self) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT scope FROM record_counts WHERE total > 0")
            return [scope for (scope,) in rows]

    def top_tags(self, scopes: Sequence[str], limit: int) -> list[tuple[str, int]]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT folded, count(*) FROM record_tags JOIN records ON id = record_id"
                f" WHERE state = 'active' AND scope {IN_LIST} GROUP BY folded ORDER BY 2 DESC, 1 LIMIT ?",
                (Listed(scopes), limit),
            )
            return [(self._showing.record_text(tag), count) for tag, count in rows]

    # What is no part of a revision

    def add_accesses(self, counts: Mapping[int, int]) -> None:
        with self._database.write() as connection:
            connection.executemany(
                "UPDATE records SET access_count = access_count + ?, accessed_at = ? WHERE id = ?",
                [(count, timestamp(), record_id) for record_id, count in counts.items()],
            )

    def raise_accesses(self, record_id: int, count: int, accessed_at: str | None = None) -> None:
        """Raises a record's access count to another store's count, if that is higher."""
        with self._database.write() as connection:
            connection.execute(
                "UPDATE records SET access_count = ?1, accessed_at = coalesce(?2, accessed_at)"
                " WHERE id = ?3 AND access_count < ?1",
                (count, accessed_at, record_id),
            )

    def move(self, record_id: int, scope: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE records SET scope = ? WHERE id = ?", (scope, record_id))

    def move_scope(self, old: str, new: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE records SET scope = ? WHERE scope = ?", (new, old))

    def _ordered(self, query: RecordQuery, column: str, limit: int, offset: int) -> list[Record]:
        condition, parameters = self._condition(query)
        order = f"{column} DESC, id DESC"
        window = [min(limit, LARGEST_ID), min(offset, LARGEST_ID)]
        return self._select(f"{condition} ORDER BY {order} LIMIT ? OFFSET ?", parameters + window, order)

    def _condition(self, query: RecordQuery) -> tuple[str, list[object]]:
        kinds = query.kinds
        if kinds is None:
            # Naming every type lets SQLite read only the newest few of each from its index.
            kinds = list({kind for _, kind in self.counts(query.scopes, query.state)})
        return condition_of(query, kinds)

    def _select(self, condition: str, parameters: Sequence[object], order: str = "id") -> list[Record]:
        """The records that a condition on their table picks; it may end in ORDER BY and LIMIT."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id, scope, picked.author, created_at, updated_at, seq, revision, access_count, body"
                f" FROM (SELECT * FROM records WHERE {condition}) AS picked"
                f" JOIN record_revisions USING (seq) ORDER BY {order}",
                parameters,
            ).fetchall()
        show = self._showing.body
        return [Record(*row[:-1], show(decode_body(row[-1]))) for row in rows]  # type: ignore[call-arg]

    def _positions(self, clauses: str, parameters: Sequence[object]) -> dict[int, int]:
        with self._database.read() as connection:
            return dict(connection.execute(f"SELECT id, seq FROM records {clauses}", parameters).fetchall())

    def _number(self, statement: str, parameters: Sequence[object]) -> int:
        with self._database.read() as connection:
            return int(connection.execute(statement, parameters).fetchone()[0])
