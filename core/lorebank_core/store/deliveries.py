"""What hooks have said lately: each item's address and size, and none of its text."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from lorebank_core.store.database import Database
from lorebank_core.values.hooks import DELIVERY_DAYS, Delivered
from lorebank_core.values.times import timestamp

_MOST_KEPT = 5000


class DeliveryTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, author_id: str, project_id: str, hook: str, tokens_by_source: Mapping[str, int]) -> None:
        with self._database.write() as connection:
            connection.executemany(
                "INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?)",
                [(author_id, project_id, timestamp(), hook, *each) for each in tokens_by_source.items()],
            )
            connection.execute(
                "DELETE FROM deliveries WHERE author_id = ?1 AND (at < ?2 OR at <"
                " (SELECT at FROM deliveries WHERE author_id = ?1 ORDER BY at DESC LIMIT 1 OFFSET ?3))",
                (author_id, _earliest(), _MOST_KEPT),
            )

    def of(self, author_id: str) -> list[tuple[str, Delivered]]:
        """An author's items, each with its project's id. Those that have cost the most come first."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT project_id, hook, name, source, count(*), CAST(sum(tokens) AS BIGINT), max(at)"
                " FROM deliveries JOIN projects ON id = project_id WHERE author_id = ? AND at >= ?"
                " GROUP BY project_id, hook, name, source ORDER BY 6 DESC, 7 DESC",
                (author_id, _earliest()),
            )
            return [(id_, Delivered(*rest)) for id_, *rest in rows]


def _earliest() -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=DELIVERY_DAYS))
