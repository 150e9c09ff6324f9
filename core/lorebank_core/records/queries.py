"""Listing and counting records."""

import json
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lorebank_core.errors import NotFoundError, StoreUnavailableError
from lorebank_core.records.log import RecordLog
from lorebank_core.values.caller import Caller
from lorebank_core.values.records import HANDOFF, LARGEST_ID, Record, State
from lorebank_core.values.scopes import may_see
from lorebank_core.values.times import timestamp

IN_LIST = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class AnyTag:
    """A tag filter. `project:` and `type:` tags also match the records of that project or kind."""

    folded: tuple[str, ...]
    scopes: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class RecordQuery:
    scopes: Sequence[str]
    kinds: Sequence[str] | None = None
    """By default, all but handoffs."""
    tags: AnyTag | None = None
    since: str | None = None
    until: str | None = None
    ids: Sequence[int] | None = None
    state: State = State.ACTIVE
    corrections_only: bool = False


class Queries:
    def __init__(self, log: RecordLog) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._accesses: Counter[int] = Counter()

    def find(self, caller: Caller, record_id: int) -> Record | None:
        """In any state. One that the caller may not see does not exist."""
        record = self._log.get(record_id)
        return record if record and may_see(caller, record.scope) else None

    def get(self, caller: Caller, record_id: int) -> Record:
        if record := self.find(caller, record_id):
            return record
        raise NotFoundError(f"There is no record {record_id}. Take an id from a search or a list.")

    def newest(self, selection: RecordQuery, limit: int = -1, offset: int = 0) -> list[Record]:
        return self._ordered(selection, "created_at", limit, offset)

    def last_changed(self, selection: RecordQuery, limit: int = -1, offset: int = 0) -> list[Record]:
        return self._ordered(selection, "updated_at", limit, offset)

    def most_used(self, selection: RecordQuery, limit: int) -> list[Record]:
        self.save_accesses()
        return [
            record for record in self._ordered(selection, "access_count", limit, 0) if record.access_count
        ]

    def total(self, selection: RecordQuery) -> int:
        if selection == RecordQuery(
            selection.scopes, selection.kinds, state=selection.state
        ) and HANDOFF not in (selection.kinds or ()):
            counts = self.counts(selection.scopes, selection.state).items()
            return sum(n for (_, kind), n in counts if selection.kinds is None or kind in selection.kinds)
        condition, parameters = self._condition(selection)
        with self._log.database.read() as connection:
            return int(
                connection.execute(f"SELECT count(*) FROM records WHERE {condition}", parameters).fetchone()[
                    0
                ]
            )

    def counts(self, scopes: Sequence[str], state: State = State.ACTIVE) -> dict[tuple[str, str], int]:
        """By scope and kind, without handoffs."""
        with self._log.database.read() as connection:
            rows = connection.execute(
                f"SELECT scope, kind, total FROM record_counts WHERE scope {IN_LIST}"
                " AND state = ? AND kind != ? AND total > 0",
                (json.dumps(list(scopes)), state, HANDOFF),
            ).fetchall()
        return {(scope, kind): total for scope, kind, total in rows}

    def top_tags(self, scopes: Sequence[str], limit: int) -> list[tuple[str, int]]:
        with self._log.database.read() as connection:
            rows = connection.execute(
                "SELECT folded, count(*) FROM record_tags JOIN records ON id = record_id"
                f" WHERE state = 'active' AND scope {IN_LIST} GROUP BY folded ORDER BY 2 DESC, 1 LIMIT ?",
                (json.dumps(list(scopes)), limit),
            ).fetchall()
        return [(tag, count) for tag, count in rows]

    def activity(self, scopes: Sequence[str], since: str) -> dict[str, int]:
        """How many changes there were on each day, in UTC."""
        with self._log.database.read() as connection:
            rows = connection.execute(
                "SELECT substr(at, 1, 10), count(*) FROM revisions JOIN records ON id = record_id"
                f" WHERE at >= ? AND scope {IN_LIST} GROUP BY 1",
                (since, json.dumps(list(scopes))),
            )
            return dict(rows.fetchall())

    def totals(self, scopes: Sequence[str]) -> tuple[int, int]:
        """Active records, and those that are kept only in history."""
        counts = {
            state: self.total(RecordQuery(scopes, state=state))
            for state in State
            if state is not State.PURGED
        }
        return counts[State.ACTIVE], sum(counts.values()) - counts[State.ACTIVE]

    def note_accesses(self, records: Iterable[Record]) -> None:
        """Counted in memory first: a search must not wait for the disk, or fail with it."""
        with self._lock:
            self._accesses.update(record.id for record in records)

    def save_accesses(self) -> None:
        with self._lock:
            accesses, self._accesses = self._accesses, Counter()
        if not accesses:
            return
        try:
            with self._log.database.write() as connection:
                connection.executemany(
                    "UPDATE records SET access_count = access_count + ?, accessed_at = ? WHERE id = ?",
                    [(count, timestamp(), record_id) for record_id, count in accesses.items()],
                )
        except StoreUnavailableError:
            with self._lock:
                self._accesses += accesses  # For the next try.

    def _ordered(self, selection: RecordQuery, column: str, limit: int, offset: int) -> list[Record]:
        condition, parameters = self._condition(selection)
        order = f"{column} DESC, id DESC"
        window = [min(limit, LARGEST_ID), min(offset, LARGEST_ID)]
        return self._log.where(f"{condition} ORDER BY {order} LIMIT ? OFFSET ?", parameters + window, order)

    def _condition(self, selection: RecordQuery) -> tuple[str, list[object]]:
        parameters: list[object] = []
        conditions = []

        def add(condition: str, *values: object) -> None:
            conditions.append(condition)
            parameters.extend(json.dumps(v) if isinstance(v, list | tuple) else v for v in values)

        add(f"state = ? AND scope {IN_LIST}", selection.state, selection.scopes)
        if selection.corrections_only:
            add("corrects AND kind != ?", HANDOFF)
        else:
            # Naming every kind lets SQLite read only the newest few of each from its index.
            present = {kind for _, kind in self.counts(selection.scopes, selection.state)}
            add(f"kind {IN_LIST}", list(present if selection.kinds is None else selection.kinds))
        if selection.state is State.ACTIVE:
            add("(expires_at IS NULL OR expires_at > ?)", timestamp())
        if tags := selection.tags:
            tagged = f"id IN (SELECT record_id FROM record_tags WHERE folded {IN_LIST})"
            add(f"({tagged} OR scope {IN_LIST} OR kind {IN_LIST})", tags.folded, tags.scopes, tags.kinds)
        if selection.since:
            add("created_at >= ?", selection.since)
        if selection.until:
            add("created_at <= ?", selection.until)
        if selection.ids is not None:
            add(f"id {IN_LIST}", selection.ids)
        return " AND ".join(conditions), parameters
