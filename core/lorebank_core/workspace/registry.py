"""The projects and sources that a store knows."""

import itertools
import secrets
from typing import NamedTuple

import msgspec

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.store import Store
from lorebank_core.text import fold_name
from lorebank_core.values.call import Layout
from lorebank_core.values.projects import EVERY_PROJECT, GLOBAL, Project
from lorebank_core.workspace.identity import REMOTE_KEY_PREFIX, Identity, folder_key, former_key
from lorebank_core.workspace.sources import Source

MAX_NAME_LENGTH = 200


def choices_among(projects: list[Project]) -> str:
    names = [project.name for project in projects]
    more = f" and {len(names) - 50} more" if len(names) > 50 else ""
    return f"The projects are: {', '.join(names[:50])}{more}." if names else "There are no projects yet."


class KnownSource(NamedTuple):
    source: Source
    project: Project
    identity: Identity | None
    """What git said of the source when last seen; None if only an earlier release has seen it."""


class ProjectRegistry:
    """Makes, finds, renames and merges projects."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = store.projects

    def projects(self) -> list[Project]:
        return self._table.all()

    def find(self, name: str) -> Project | None:
        """The project with this name, alias or id."""
        return self._table.find(name)

    def get(self, name: str) -> Project:
        if project := self.find(name):
            return project
        raise UnknownProjectError(f"There is no project {name!r}. {choices_among(self.projects())}")

    def ensure(self, name: str) -> Project:
        """The project of this name, which is made if it is new. A project needs no folder."""
        with self._store.write():
            return self.find(name) or self.create(checked_name(name))

    def keys_of(self, project_id: str, prefix: str = "") -> list[str]:
        """A project's identity keys, or those of one sort."""
        return [key for key in self._table.identity_keys(project_id) if key.startswith(prefix)]

    def parents(self) -> dict[str, str]:
        """Maps the id of each project that is part of another to its parent's id.

        Only an upgrade makes such parts: of the repositories in a folder that used to be one project.
        """
        return self._table.parents()

    def remotes_of(self, project_id: str) -> list[str]:
        """Returns a project's identity keys that are git remotes, and so hold on other machines."""
        return self.keys_of(project_id, REMOTE_KEY_PREFIX)

    def import_project(self, project: Project, remotes: list[str]) -> tuple[str, bool]:
        """The id here of another store's project, and whether it had to be made.

        Its name is not checked: one that came from a folder may hold anything.
        """
        with self._store.write():
            known = project.id if self._table.exists(project.id) else self.first_owner(remotes)
            if not known and (namesake := self.find(project.name)):
                is_unrelated = bool(remotes and self.remotes_of(namesake.id))
                known = None if is_unrelated else namesake.id
            project_id = known or self.create(project.name, project.id).id
            for name in project.aliases:
                self._add_alias(project_id, name)
            self._table.add_identity_keys(project_id, remotes, take_over=False)
        return project_id, not known

    def sources(self) -> list[KnownSource]:
        return [
            KnownSource(
                msgspec.json.decode(row.definition, type=Source),
                row.project,
                Identity(*row.identity) if row.identity else None,
            )
            for row in self._store.sources.all()
        ]

    def projects_by_source(self) -> dict[str, Project]:
        return self._store.sources.projects()

    def layout(self) -> Layout:
        with self._store.read():
            return Layout(
                self._table.by_id(), self.projects_by_source(), self.parents(), self._store.records.scopes()
            )

    def forget(self, source: Source) -> None:
        """Drops a source. A worktree's folder may be used again for anything, so that is forgotten too."""
        with self._store.write():
            row = self._store.sources.get(source.id)
            self._store.sources.delete(source.id)
            if row and source.worktree_of:
                self._table.remove_identity_key(row.project.id, folder_key(source))
            if row and source.is_removed_worktree:
                self._table.add_identity_keys(
                    row.project.id, [former_key(source.project_folder)], take_over=True
                )

    def rename(self, name: str, new_name: str) -> Project:
        """Renames a project. The old name stays as an alias, so that clients which use it keep working."""
        new_name = checked_name(new_name)
        with self._store.write():
            project = self.get(name)
            holder = self.find(new_name)
            if holder and holder.id != project.id:
                raise InvalidInputError(
                    f"{new_name!r} already names the project {holder.name!r}. "
                    "Use `lorebank project merge` to join the two."
                )
            self._table.rename(project.id, new_name)
        return Project(project.id, new_name)

    def merge(self, absorbed: Project, kept: Project) -> None:
        """Gives one project's sources and names to another, and ends it."""
        if absorbed.id == kept.id:
            raise InvalidInputError(f"Both names already mean the project {kept.name!r}.")
        self._table.merge(absorbed.id, kept.id)

    def first_owner(self, keys: list[str]) -> str | None:
        """The id of the project that has the first known of these identity keys."""
        return next(filter(None, map(self._table.owner_of_key, keys)), None)

    def create(self, name: str, id_: str | None = None) -> Project:
        """Makes a project. If the name is taken, it gets a number: `api-2`."""
        candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        free = next(each for each in candidates if not _is_reserved(each) and not self.find(each))
        project = Project(id_ or secrets.token_hex(8), free)
        self._table.insert(project)
        return project

    def _add_alias(self, project_id: str, name: str) -> None:
        if not _is_reserved(name):
            self._table.add_name(project_id, name)


def _is_reserved(name: str) -> bool:
    return fold_name(name) in (GLOBAL, EVERY_PROJECT, "")


def checked_name(name: str) -> str:
    name = name.strip()
    if (
        _is_reserved(name)
        or len(name) > MAX_NAME_LENGTH
        or not name.replace("\N{NO-BREAK SPACE}", " ").isprintable()
    ):
        raise InvalidInputError(
            f"{name[:60]!r} cannot name a project. Use one line of 1 to {MAX_NAME_LENGTH} characters, "
            f"other than {GLOBAL!r} and {EVERY_PROJECT!r}."
        )
    return name
