"""The tables of projects, their names and their identity keys."""

import itertools
from collections.abc import Sequence

from lorebank_core.store.conversations.table import merge_projects
from lorebank_core.store.database import Database
from lorebank_core.text import fold_name
from lorebank_core.values.projects import Project


class ProjectTable:
    """Projects and what leads to them.

    An identity key is a text by which a folder is recognised, such as its git remote.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Project]:
        """Every project with its aliases, by name."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id, projects.name, project_spellings.name FROM projects"
                " JOIN project_spellings ON project_id = id ORDER BY lower(projects.name), id, folded"
            ).fetchall()
        return [
            Project(id_, name, tuple(row[2] for row in group if fold_name(row[2]) != fold_name(name)))
            for (id_, name), group in itertools.groupby(rows, key=lambda row: row[:2])
        ]

    def count(self) -> int:
        with self._database.read() as connection:
            return int(connection.execute("SELECT count(*) FROM projects").fetchone()[0])

    def by_id(self) -> dict[str, Project]:
        """Every project, without its aliases."""
        with self._database.read() as connection:
            return {
                id_: Project(id_, name) for id_, name in connection.execute("SELECT id, name FROM projects")
            }

    def exists(self, project_id: str) -> bool:
        with self._database.read() as connection:
            return (
                connection.execute("SELECT 1 FROM projects WHERE id = ?", (project_id,)).fetchone()
                is not None
            )

    def find(self, name: str) -> Project | None:
        """The project with this name, alias or id, without its aliases."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT id, name FROM projects"
                " WHERE id = coalesce((SELECT project_id FROM project_spellings WHERE folded = ?1), ?1)",
                (fold_name(name),),
            ).fetchone()
        return Project(*row) if row else None

    def insert(self, project: Project) -> None:
        with self._database.write() as connection:
            connection.execute("INSERT INTO projects (id, name) VALUES (?, ?)", (project.id, project.name))
            self.add_name(project.id, project.name)

    def rename(self, project_id: str, name: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE projects SET name = ? WHERE id = ?", (name, project_id))
            self.add_name(project_id, name)

    def add_name(self, project_id: str, name: str) -> None:
        """Adds an alias, unless a project has that name already."""
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO project_spellings VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                (fold_name(name), name, project_id),
            )

    def remove_alias(self, project: Project, name: str) -> None:
        """Frees a name, if it is one of this project's aliases."""
        with self._database.write() as connection:
            connection.execute(
                "DELETE FROM project_spellings WHERE project_id = ? AND folded = ? AND folded != ?",
                (project.id, fold_name(name), fold_name(project.name)),
            )

    def merge(self, absorbed_id: str, kept_id: str) -> None:
        """Gives one project's names, keys and sources to another, and deletes it."""
        with self._database.write() as connection:
            for table, column in (("dismissals", "key"), ("visits", "author")):
                connection.execute(
                    f"DELETE FROM {table} WHERE project_id = ?"
                    f" AND {column} IN (SELECT {column} FROM {table} WHERE project_id = ?)",
                    (kept_id, absorbed_id),
                )
            for table in (
                "project_spellings",
                "project_marks",
                "source_folders",
                "dismissals",
                "visits",
                "deliveries",
            ):
                connection.execute(
                    f"UPDATE {table} SET project_id = ? WHERE project_id = ?", (kept_id, absorbed_id)
                )
            connection.execute(
                "UPDATE projects SET origin_id = NULL, is_part = NULL WHERE origin_id = ?", (absorbed_id,)
            )
            merge_projects(connection, absorbed_id, kept_id)
            connection.execute("DELETE FROM projects WHERE id = ?", (absorbed_id,))

    def identity_keys(self, project_id: str) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT mark FROM project_marks WHERE project_id = ? ORDER BY mark", (project_id,)
            )
            return [key for (key,) in rows]

    def owner_of_key(self, key: str) -> str | None:
        with self._database.read() as connection:
            row = connection.execute("SELECT project_id FROM project_marks WHERE mark = ?", (key,)).fetchone()
        return row[0] if row else None

    def add_identity_keys(self, project_id: str, keys: Sequence[str], *, take_over: bool) -> None:
        """Gives a project these keys. Without `take_over`, those that another project has stay with it."""
        on_conflict = "UPDATE SET project_id = excluded.project_id" if take_over else "NOTHING"
        with self._database.write() as connection:
            connection.executemany(
                f"INSERT INTO project_marks VALUES (?, ?) ON CONFLICT (mark) DO {on_conflict}",
                [(key, project_id) for key in keys],
            )

    def owners_of_keys_like(self, prefix: str) -> set[str]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT project_id FROM project_marks WHERE substr(mark, 1, ?) = ?", (len(prefix), prefix)
            )
            return {owner for (owner,) in rows}

    def remove_identity_key(self, project_id: str, key: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "DELETE FROM project_marks WHERE project_id = ? AND mark = ?", (project_id, key)
            )

    def set_origin(self, project_id: str, origin_id: str, *, is_part: bool) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE projects SET origin_id = ?, is_part = ? WHERE id = ?",
                (origin_id, is_part, project_id),
            )

    def origin_of(self, project_id: str) -> str | None:
        with self._database.read() as connection:
            row = connection.execute("SELECT origin_id FROM projects WHERE id = ?", (project_id,)).fetchone()
        return row[0] if row else None

    def parents(self) -> dict[str, str]:
        """Maps the id of each project that is part of another to its parent's id."""
        with self._database.read() as connection:
            return dict(connection.execute("SELECT id, origin_id FROM projects WHERE is_part").fetchall())
