"""The projects and sources that a store knows, and the rules for which folder is which project."""

import itertools
import secrets

import msgspec

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.store import Store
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
    """Makes, recognises, renames and merges projects."""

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
            return self.find(name) or self._create(_checked_name(name))

    def remotes_of(self, project_id: str) -> list[str]:
        """Those of a project's identity keys that are git remotes, and so hold on other machines."""
        return [key for key in self._table.identity_keys(project_id) if key.startswith(REMOTE_KEY_PREFIX)]

    def import_project(self, project: Project, remotes: list[str]) -> tuple[str, bool]:
        """The id here of another store's project, and whether it had to be made."""
        with self._store.write():
            known = project.id if self._table.exists(project.id) else self._first_owner(remotes)
            if not known and (namesake := self.find(project.name)):
                is_unrelated = bool(remotes and self.remotes_of(namesake.id))
                known = None if is_unrelated else namesake.id
            project_id = known or self._create(_checked_name(project.name), project.id).id
            for name in project.aliases:
                self._add_alias(project_id, name)
            self._table.add_identity_keys(project_id, remotes, take_over=False)
        return project_id, not known

    def sources(self) -> list[tuple[Source, Project]]:
        return [(msgspec.json.decode(text, type=Source), project) for text, project in self._table.sources()]

    def projects_by_source(self) -> dict[str, Project]:
        return self._table.by_source()

    def register(self, source: Source) -> None:
        """Joins a source to the project that it belongs to, which is made if it is new."""
        git_keys = git_identity_keys(source.project_folder)
        folder_key = _FOLDER_KEY_PREFIX + source.folder_id
        keys = [*git_keys, folder_key]
        name = name_on_host(source.project_folder) or source.project_folder.name or "root"
        with self._store.read():
            owner = self._table.owner_of_source(source.id)
            if owner and all(self._table.owner_of_key(key) == owner for key in keys):
                return
        with self._store.write():
            project_id = self._recognise(git_keys, folder_key, name) or self._create(name).id
            self._table.add_identity_keys(project_id, keys, take_over=True)
            self._add_alias(project_id, name)
            self._table.save_source(source.id, project_id, msgspec.json.encode(source).decode())

    def forget(self, source: Source) -> None:
        self._table.delete_source(source.id)

    def rename(self, name: str, new_name: str) -> Project:
        """Renames a project. The old name stays as an alias, so that clients which use it keep working."""
        new_name = _checked_name(new_name)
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

    def _recognise(self, git_keys: list[str], folder_key: str, name: str) -> str | None:
        """The id of the project that a folder belongs to, if the store knows it."""
        if owner := self._first_owner(git_keys):
            return owner
        # The same folder is the same project, unless another repository was cloned in its place.
        owner = self._table.owner_of_key(folder_key)
        has_remote = any(key.startswith(REMOTE_KEY_PREFIX) for key in git_keys)
        if owner and not (has_remote and self.remotes_of(owner)):
            return owner
        # So is the same name, unless git says that the two are unrelated.
        namesake = self.find(name)
        if namesake and not (git_keys and self._is_in_git(namesake.id)):
            return namesake.id
        return None

    def _is_in_git(self, project_id: str) -> bool:
        return any(not key.startswith(_FOLDER_KEY_PREFIX) for key in self._table.identity_keys(project_id))

    def _first_owner(self, keys: list[str]) -> str | None:
        return next(filter(None, map(self._table.owner_of_key, keys)), None)

    def _create(self, name: str, id_: str | None = None) -> Project:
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


def _checked_name(name: str) -> str:
    name = name.strip()
    if _is_reserved(name) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidInputError(
            f"{name[:60]!r} cannot name a project. Use one line of 1 to {MAX_NAME_LENGTH} characters, "
            f"other than {GLOBAL!r} and {EVERY_PROJECT!r}."
        )
    return name
