"""The flags that people have dismissed."""

from lorebank_core.store.database import Database
from lorebank_core.store.marks import marked
from lorebank_core.values.flags import ERASED_DESCRIPTION, Dismissal


class DismissalTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, project_id: str) -> list[Dismissal]:
        """Returns a project's dismissals, the latest first."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT key, description, author, at FROM dismissals WHERE project_id = ? ORDER BY at DESC",
                (project_id,),
            )
            return [Dismissal(*row) for row in rows]

    def add(self, project_id: str, dismissal: Dismissal) -> bool:
        """Stores a dismissal. Returns False if the flag was dismissed already."""
        with self._database.write() as connection:
            description = ERASED_DESCRIPTION if marked(connection, [dismissal.key]) else dismissal.description
            added = connection.execute(
                "INSERT INTO dismissals VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING key",
                (project_id, dismissal.key, description, dismissal.author, dismissal.at),
            ).fetchall()
        return bool(added)

    def remove(self, project_id: str, key: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM dismissals WHERE (project_id, key) = (?, ?)", (project_id, key))
