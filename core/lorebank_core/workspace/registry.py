"""The projects and sources that a store knows."""

import itertools
import secrets
import sqlite3

import msgspec

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.database import Database
from lorebank_core.system.container import name_on_host
from lorebank_core.text import fold_name
from lorebank_core.values.projects import EVERY_PROJECT, GLOBAL, Project
from lorebank_core.workspace.git import REMOTE_KEY_PREFIX, git_identity_keys
from lorebank_core.workspace.sources import Source

MAX_NAME_LENGTH = 200

_FOLDER_KEY_PREFIX = "folder:"


def choices_among(projects: list[Project]) -> str:
    names = [project.name for project in projects]
    more = f" and {len(names) - 50} more" if len(names) > 50 else ""
    return f"The projects are: {', '.join(names[:50])}{more}." if names else "There are no projects yet."


class ProjectRegistry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def projects(self) -> list[Project]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id, projects.name, project_names.name FROM projects"
                " JOIN project_names ON project_id = id ORDER BY projects.name COLLATE NOCASE, id, folded"
            ).fetchall()
        return [
            Project(id_, name, tuple(row[2] for row in group if fold_name(row[2]) != fold_name(name)))
            for (id_, name), group in itertools.groupby(rows, key=lambda row: row[:2])
        ]

    def find(self, name: str) -> Project | None:
        """The project with this name, alias or id."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT id, name FROM projects"
                " WHERE id = coalesce((SELECT project_id FROM project_names WHERE folded = ?1), ?1)",
                (fold_name(name),),
            ).fetchone()
        return Project(*row) if row else None

    def get(self, name: str) -> Project:
        if project := self.find(name):
            return project
        raise UnknownProjectError(f"There is no project {name!r}. {choices_among(self.projects())}")

    def ensure(self, name: str) -> Project:
        """A project needs no folder: naming one in a record makes it."""
        with self._database.write() as connection:
            return self.find(name) or self._create(connection, _checked_name(name))

    def adopt(self, project: Project, remotes: list[str]) -> tuple[str, bool]:
        """The id here of another store's project, and whether it had to be made."""
        with self._database.write() as connection:
            by_id = connection.execute("SELECT id FROM projects WHERE id = ?", (project.id,)).fetchone()
            known = (
                by_id[0] if by_id else next(filter(None, (_owner_of(connection, m) for m in remotes)), None)
            )
            if not known and (namesake := self.find(project.name)):
                is_unrelated = remotes and any(
                    m.startswith(REMOTE_KEY_PREFIX) for m in _marks_of(connection, namesake.id)
                )
                known = None if is_unrelated else namesake.id
            project_id = known or self._create(connection, _checked_name(project.name), project.id).id
            for name in project.aliases:
                self._add_name(connection, name, project_id)
            connection.executemany(
                "INSERT OR IGNORE INTO project_marks VALUES (?, ?)", [(mark, project_id) for mark in remotes]
            )
        return project_id, not known

    def sources(self) -> list[tuple[Source, Project]]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT definition, projects.id, name FROM sources JOIN projects ON projects.id = project_id"
                " ORDER BY name COLLATE NOCASE, sources.rowid"
            ).fetchall()
        return [(msgspec.json.decode(row[0], type=Source), Project(*row[1:])) for row in rows]

    def projects_by_source(self) -> dict[str, Project]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT sources.id, projects.id, name FROM sources JOIN projects ON projects.id = project_id"
            ).fetchall()
        return {row[0]: Project(*row[1:]) for row in rows}

    def register(self, source: Source) -> None:
        """Joins a source to the project that it belongs to, which is made if it is new."""
        marks = [*git_identity_keys(source.project_folder), _FOLDER_KEY_PREFIX + source.folder_id]
        name = name_on_host(source.project_folder) or source.project_folder.name or "root"
        with self._database.read() as connection:
            row = connection.execute("SELECT project_id FROM sources WHERE id = ?", (source.id,)).fetchone()
            if row and all(_owner_of(connection, mark) == row[0] for mark in marks):
                return
        with self._database.write() as connection:
            project_id = self._recognise(connection, marks, name) or self._create(connection, name).id
            connection.executemany(
                "INSERT OR REPLACE INTO project_marks VALUES (?, ?)", [(mark, project_id) for mark in marks]
            )
            self._add_name(connection, name, project_id)
            connection.execute(
                "INSERT OR REPLACE INTO sources VALUES (?, ?, ?)",
                (source.id, project_id, msgspec.json.encode(source).decode()),
            )

    def forget(self, source: Source) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM sources WHERE id = ?", (source.id,))

    def rename(self, name: str, new_name: str) -> Project:
        """The old name stays as an alias, so that clients which use it keep working."""
        new_name = _checked_name(new_name)
        with self._database.write() as connection:
            project = self.get(name)
            holder = self.find(new_name)
            if holder and holder.id != project.id:
                raise InvalidInputError(
                    f"{new_name!r} already names the project {holder.name!r}. "
                    "Use `lorebank project merge` to join the two."
                )
            connection.execute("UPDATE projects SET name = ? WHERE id = ?", (new_name, project.id))
            self._add_name(connection, new_name, project.id)
        return Project(project.id, new_name)

    def merge(self, absorbed: Project, kept: Project) -> None:
        """Gives one project's sources and names to another, and ends it."""
        if absorbed.id == kept.id:
            raise InvalidInputError(f"Both names already mean the project {kept.name!r}.")
        with self._database.write() as connection:
            for table in ("project_names", "project_marks", "sources"):
                connection.execute(
                    f"UPDATE {table} SET project_id = ? WHERE project_id = ?", (kept.id, absorbed.id)
                )
            connection.execute("DELETE FROM projects WHERE id = ?", (absorbed.id,))

    def _recognise(self, connection: sqlite3.Connection, marks: list[str], name: str) -> str | None:
        *from_git, folder_mark = marks
        for mark in from_git:
            if owner := _owner_of(connection, mark):
                return owner
        # The same folder is the same project, unless another repository was cloned in its place.
        owner = _owner_of(connection, folder_mark)
        has_remote = marks[0].startswith(REMOTE_KEY_PREFIX)
        if owner and not (
            has_remote and any(m.startswith(REMOTE_KEY_PREFIX) for m in _marks_of(connection, owner))
        ):
            return owner
        # So is the same name, unless git says that the two are unrelated.
        namesake = self.find(name)
        if namesake and (
            not from_git
            or all(mark.startswith(_FOLDER_KEY_PREFIX) for mark in _marks_of(connection, namesake.id))
        ):
            return namesake.id
        return None

    def _create(self, connection: sqlite3.Connection, name: str, id_: str | None = None) -> Project:
        candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        free = next(c for c in candidates if not _is_reserved(c) and not self.find(c))
        project = Project(id_ or secrets.token_hex(8), free)
        connection.execute("INSERT INTO projects VALUES (?, ?)", (project.id, project.name))
        self._add_name(connection, project.name, project.id)
        return project

    @staticmethod
    def _add_name(connection: sqlite3.Connection, name: str, project_id: str) -> None:
        if not _is_reserved(name):
            connection.execute(
                "INSERT OR IGNORE INTO project_names VALUES (?, ?, ?)", (fold_name(name), name, project_id)
            )


def _is_reserved(name: str) -> bool:
    return fold_name(name) in (GLOBAL, EVERY_PROJECT, "")


def _checked_name(name: str) -> str:
    name = name.strip()
    if _is_reserved(name) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidInputError(
            f"{name[:60]!r} cannot name a project. Use one line of 1 to {MAX_NAME_LENGTH} characters, "
            f"other than {GLOBAL!r} and {EVERY_PROJECT!r}."
        )
    return name


def _owner_of(connection: sqlite3.Connection, mark: str) -> str | None:
    row = connection.execute("SELECT project_id FROM project_marks WHERE mark = ?", (mark,)).fetchone()
    return row[0] if row else None


def _marks_of(connection: sqlite3.Connection, project_id: str) -> list[str]:
    return [
        row[0]
        for row in connection.execute("SELECT mark FROM project_marks WHERE project_id = ?", (project_id,))
    ]
