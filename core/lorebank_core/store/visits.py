"""When each author last had a project's briefing."""

from typing import NamedTuple

from lorebank_core.store.database import Database
from lorebank_core.values.scopes import project_scope


class Visit(NamedTuple):
    at: str
    head: str
    """The commit that the checkout was at; empty if there was none."""


class VisitTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self, project_id: str, author: str) -> Visit | None:
        """Returns an author's last briefing, or their latest session if they have had no briefing."""
        with self._database.read() as connection:
            row = (
                connection.execute(
                    "SELECT at, head FROM visits WHERE (project_id, author) = (?, ?)", (project_id, author)
                ).fetchone()
                or connection.execute(
                    "SELECT at, '' FROM snapshots WHERE (scope, author) = (?, ?) ORDER BY at DESC LIMIT 1",
                    (project_scope(project_id), author),
                ).fetchone()
            )
        return Visit(*row) if row else None

    def note(self, project_id: str, author: str, visit: Visit) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO visits VALUES (?, ?, ?, ?) ON CONFLICT (project_id, author)"
                " DO UPDATE SET (at, head) = (excluded.at, excluded.head)",
                (project_id, author, *visit),
            )
