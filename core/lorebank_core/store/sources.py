"""The table of sources."""

from collections.abc import Collection
from typing import NamedTuple

from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.values.projects import Project


class SourceRow(NamedTuple):
    definition: str
    """The `Source`, as JSON."""
    project: Project
    identity: tuple[str, str] | None
    """The source's repository and remote keys when last seen; None if only version 2 has seen it."""


class SourceTable:
    """The folders that the store has indexed, each with its project."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[SourceRow]:
        """Every source, by its project's name, and there the oldest first."""
        return self._select("true")

    def get(self, source_id: str) -> SourceRow | None:
        return next(iter(self._select("source_folders.id = ?", source_id)), None)

    def projects(self) -> dict[str, Project]:
        """The project of each source, by the source's id."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT source_folders.id, projects.id, name FROM source_folders"
                " JOIN projects ON projects.id = project_id"
            ).fetchall()
        return {source_id: Project(id_, name) for source_id, id_, name in rows}

    def save(self, source_id: str, project_id: str, definition: str, repository: str, remote: str) -> None:
        with self._database.write() as connection:
            # It is deleted first, so that it comes last.
            self.delete(source_id)
            connection.execute(
                "INSERT INTO source_folders (id, project_id, definition, repository, remote)"
                " VALUES (?, ?, ?, ?, ?)",
                (source_id, project_id, definition, repository, remote),
            )

    def save_identity(self, source_id: str, repository: str, remote: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE source_folders SET repository = ?, remote = ? WHERE id = ?",
                (repository, remote, source_id),
            )

    def move(self, source_id: str, project_id: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE source_folders SET project_id = ? WHERE id = ?", (project_id, source_id)
            )

    def delete(self, source_id: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM source_folders WHERE id = ?", (source_id,))

    def forgotten(self) -> dict[str, str]:
        """Maps the id of each source that is to stay out of the index to the index scope of its commits."""
        with self._database.read() as connection:
            return dict(connection.execute("SELECT id, commit_scope FROM forgotten_sources").fetchall())

    def note_forgotten(self, source_id: str, commit_scope: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO forgotten_sources VALUES (?, ?) ON CONFLICT DO NOTHING",
                (source_id, commit_scope),
            )

    def readmit(self, source_ids: Collection[str]) -> None:
        """Lets forgotten sources be registered and indexed again."""
        if not self.forgotten().keys().isdisjoint(source_ids):
            with self._database.write() as connection:
                connection.execute(f"DELETE FROM forgotten_sources WHERE id {IN_LIST}", (Listed(source_ids),))

    def delete_forgotten(self) -> bool:
        """Deletes the forgotten sources from an older backup. Returns whether it had any."""
        revived = self.forgotten().keys() & self.projects().keys()
        for source_id in revived:
            self.delete(source_id)
        return bool(revived)

    def _select(self, condition: str, *parameters: str) -> list[SourceRow]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT definition, projects.id, name, repository, remote FROM source_folders"
                " JOIN projects ON projects.id = project_id"
                f" WHERE {condition}"
                " ORDER BY lower(name), source_folders.rowid",
                parameters,
            ).fetchall()
        return [
            SourceRow(definition, Project(id_, name), None if repository is None else (repository, remote))
            for definition, id_, name, repository, remote in rows
        ]
