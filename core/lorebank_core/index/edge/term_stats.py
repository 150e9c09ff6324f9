"""How many points of each scope have each term.

Edge can tell only by going through every point, which at 100,000 takes 20 ms for each term of a query.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

EVERY_POINT = -1
"""In the place of a term: the points that have any."""

_NOTES = ""
_UNSETTLED, _WRITTEN, _AT_COMPACTION = 0, 1, 2

Deltas = dict[str, Counter[int]]


class TermStats:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False)
        # Like the shard, it survives a kill but perhaps not a power cut; then both are made again.
        self._database.executescript(
            """PRAGMA journal_mode = WAL;
            PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS counts (
                scope TEXT, term INTEGER, total INTEGER NOT NULL, PRIMARY KEY (scope, term)
            ) WITHOUT ROWID;"""
        )

    @property
    def is_settled(self) -> bool:
        """False if a change to the shard was begun, and never counted."""
        return not self._note(_UNSETTLED)

    @property
    def written(self) -> int:
        """Points with terms, since the shard was made: each takes room until a compaction."""
        return self._note(_WRITTEN)

    @property
    def at_compaction(self) -> int:
        return self._note(_AT_COMPACTION)

    @property
    def live(self) -> int:
        return int(
            self._database.execute(
                # One look-up for each scope, rather than a pass over all the terms.
                """WITH RECURSIVE scopes(scope) AS (
                    SELECT '' UNION ALL
                    SELECT (SELECT min(scope) FROM counts WHERE scope > scopes.scope) FROM scopes
                    WHERE scope IS NOT NULL
                ) SELECT total(total) FROM scopes JOIN counts USING (scope) WHERE term = ?""",
                (EVERY_POINT,),
            ).fetchone()[0]
        )

    def frequencies(self, scopes: Iterable[str], terms: list[int]) -> dict[int, int]:
        rows = self._database.execute(
            "SELECT term, sum(total) FROM counts WHERE scope IN (SELECT value FROM json_each(?))"
            " AND term IN (SELECT value FROM json_each(?)) GROUP BY term",
            (json.dumps(list(scopes)), json.dumps(terms)),
        )
        return dict.fromkeys(terms, 0) | dict(rows)

    def unsettle(self) -> None:
        self._add({_NOTES: Counter([_UNSETTLED])})

    def settle(self, deltas: Deltas, written: int) -> None:
        self._add(deltas | {_NOTES: Counter({_UNSETTLED: -1, _WRITTEN: written})})

    def start_over(self, counts: Deltas) -> None:
        self._database.execute("DELETE FROM counts WHERE scope != ? OR term = ?", (_NOTES, _UNSETTLED))
        self._add(counts)

    def note_compaction(self) -> None:
        self._add({_NOTES: Counter({_AT_COMPACTION: self.written})})

    def close(self) -> None:
        self._database.close()

    def _note(self, key: int) -> int:
        return self.frequencies([_NOTES], [key])[key]

    def _add(self, deltas: Deltas) -> None:
        with self._database:
            self._database.executemany(
                "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT (scope, term)"
                " DO UPDATE SET total = total + excluded.total",
                ((scope, term, n) for scope, counts in deltas.items() for term, n in counts.items() if n),
            )
