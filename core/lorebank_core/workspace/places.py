"""From a folder, on this machine or a client's, to its project, checkout and branch."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.git.checkout import Checkout, holds_home, project_checkout_around
from lorebank_core.store.store import Store
from lorebank_core.system.container import name_on_host
from lorebank_core.system.real_paths import real_path
from lorebank_core.values.call import NewProject
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.projects import Project
from lorebank_core.workspace import names
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.identity import folder_key, remote_in, remote_key, repository_key
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Place:
    project: Project | None = None
    new_project: NewProject | None = None
    """The project that a write from the folder would create, if the folder is in no known project."""
    is_repository: bool = False
    checkout: str | None = None
    branch: str | None = None
    commit: str | None = None
    remote_key: str | None = None
    is_loose: bool = False
    """Whether the folder holds projects, so that `project` is only that of the loose files among them."""


class PlaceFinder:
    """Tells a folder's project: by the source that holds it, else by git, and only else by its name."""

    def __init__(self, store: Store, workspace: Workspace) -> None:
        self._table = store.projects
        self._workspace = workspace
        self._registry = workspace.registry

    def find(self, caller: Caller, folder: ClientFolder) -> Place:
        path = HostPath.parse(folder.path)
        here = self._on_this_machine(caller, path)
        checkout = project_checkout_around(here) if here else None
        if here and checkout and (folder.remote is None or folder.remote == checkout.remote()):
            return self._in_checkout(caller, here, checkout, folder)
        if (
            here
            and not checkout
            and (holder := self._holder(caller, here))
            and not self._contradicts(holder, folder)
        ):
            is_loose = any(here == each.folder for each in self._workspace.source_set.directories)
            return Place(holder, None, bool(folder.root), None, folder.branch, folder.commit, None, is_loose)
        if here and not folder.root:
            return self._plain_folder(caller, here)
        return self._elsewhere(caller, path, folder)

    def projects_below(self, caller: Caller, folder: ClientFolder) -> tuple[Project, ...]:
        """Returns the projects that have a source within a folder."""
        paths = list(self._workspace.local_paths(HostPath.parse(folder.path)))
        found = (
            project
            for source, project, _ in self._registry.sources()
            if any(map(source.folder.is_relative_to, paths)) and caller.may_know(project.id)
        )
        return tuple(dict.fromkeys(found))

    def _on_this_machine(self, caller: Caller, path: HostPath) -> Path | None:
        """The path here, if it exists or would lie in a source, as a file yet to be made does.

        A limited token learns nothing of the disk outside its own sources.
        """
        for local in self._workspace.local_paths(path):
            real = real_path(local)
            if caller.projects is not None:
                holder = self._workspace.source_holding(real)
                if holder and holder.source in self._workspace.sources(caller):
                    return real
            elif os.path.exists(local) or self._workspace.source_holding(local):
                return real
        return None

    def _in_checkout(self, caller: Caller, here: Path, checkout: Checkout, folder: ClientFolder) -> Place:
        remote = checkout.remote()
        keys = [
            (repository_key(checkout, inner), remote_key(remote, inner))
            for inner in _outwards(here.relative_to(checkout.root).parts)
        ]
        project = (
            self._holder(caller, here, checkout.root)
            or self._by_keys(caller, keys)
            or self._without_folder(caller, checkout.repository_name)
        )
        name = name_on_host(checkout.root) or checkout.repository_name
        new = None if project else NewProject(name, tuple(filter(None, keys[-1])))
        if new and not caller.local:
            # Another machine is not told about a repository that we do not serve.
            return Place(None, new, is_repository=True, branch=folder.branch, commit=folder.commit)
        return Place(
            project,
            new,
            is_repository=True,
            checkout=str(checkout.root),
            branch=folder.branch or checkout.branch(),
            commit=folder.commit or checkout.commit(),
            remote_key=keys[-1][-1] or None,
        )

    def _plain_folder(self, caller: Caller, here: Path) -> Place:
        key = folder_key(Source.at(here))
        project = self._visible(caller, self._table.owner_of_key(key)) or self._without_folder(
            caller, here.name
        )
        return Place(project, None if project else NewProject(here.name, (key,)))

    def _elsewhere(self, caller: Caller, path: HostPath, folder: ClientFolder) -> Place:
        """The place of a folder that only its client can see."""
        root = HostPath.parse(folder.root) if folder.root else path
        name = folder.repository_name or (root.parts[-1] if root.parts else "")
        keys = [(remote_key(folder.remote, inner),) for inner in _outwards(path.below(root) or ())]
        project = self._by_keys(caller, keys) if folder.remote else None
        if project is None:
            namesake = (
                self._workspace.find(caller, name) if folder.root else self._named_in(caller, path, name)
            )
            project = None if namesake and self._contradicts(namesake, folder) else namesake
        if project and caller.local and (mounted := self._mounted_checkout(caller, path, project)):
            return Place(project, None, True, str(mounted.root), mounted.branch(), mounted.commit())
        new = None if project else NewProject(name, tuple(filter(None, keys[-1])))
        return Place(project, new, bool(folder.root), None, folder.branch, folder.commit, keys[-1][0] or None)

    def _mounted_checkout(self, caller: Caller, path: HostPath, project: Project) -> Checkout | None:
        """The client's own checkout, which a container that it has started has at another path."""
        resolved = self._workspace.locate_by_name(caller, path)
        if (
            resolved
            and os.path.exists(resolved.path)
            and self._workspace.project_of(resolved.source) == project
        ):
            return project_checkout_around(resolved.path)
        return None

    def _holder(self, caller: Caller, here: Path, checkout_root: Path | None = None) -> Project | None:
        """The project of the source that holds a folder, unless a repository of its own lies between them."""
        resolved = self._workspace.source_holding(here)
        if resolved is None or resolved.source not in self._workspace.sources(caller):
            return None
        source = resolved.source
        is_apart = (
            checkout_root is not None
            and source.project_folder in checkout_root.parents
            and not source.with_repositories
        )
        is_in_subfolder = source.loose and here != source.folder and not _is_file(here)
        is_own_bank = checkout_root is not None and names.is_bank_name(checkout_root.name)
        return (
            None if is_in_subfolder or (is_apart and not is_own_bank) else self._workspace.project_of(source)
        )

    def _by_keys(self, caller: Caller, keys: Sequence[tuple[str, ...]]) -> Project | None:
        """The project with the innermost of a folder's keys; else the only one anywhere in its repository."""
        for key in filter(None, itertools.chain.from_iterable(keys)):
            if owner := self._table.owner_of_key(key):
                return self._visible(caller, owner)
        for at_root in filter(None, keys[-1]):
            if len(owners := self._table.owners_of_keys_like(at_root)) == 1:
                return self._visible(caller, owners.pop())
        return None

    def _named_in(self, caller: Caller, path: HostPath, last_name: str) -> Project | None:
        """A project whose name is in a path, if what follows it there is in that project too."""
        resolved = self._workspace.locate_by_name(caller, path)
        if resolved:
            rest = resolved.path.relative_to(resolved.source.project_folder).parts
            if not rest or os.path.exists(resolved.source.project_folder / rest[0]):
                return self._workspace.project_of(resolved.source)
        return self._workspace.find(caller, last_name) if last_name else None

    def _without_folder(self, caller: Caller, name: str) -> Project | None:
        """The project of this name, if it has only ever been a name."""
        project = self._workspace.find(caller, name) if name else None
        return project if project and not self._registry.keys_of(project.id) else None

    def _contradicts(self, project: Project, folder: ClientFolder) -> bool:
        remotes = [remote_in(key) for key in self._registry.remotes_of(project.id)]
        return bool(folder.remote and remotes) and folder.remote not in remotes

    def _visible(self, caller: Caller, project_id: str | None) -> Project | None:
        return self._registry.find(project_id) if project_id and caller.may_know(project_id) else None


def is_home_or_root(folder: ClientFolder) -> bool:
    """Whether a folder is a home or root folder, here or on the client: where programs start by default."""
    parts = HostPath.parse(folder.path).parts
    is_usual_home = parts in ((), ("root",)) or (len(parts) <= 2 and parts[0].lower() in ("home", "users"))
    return is_usual_home or folder.is_home or holds_home(Path(folder.path))


def _is_file(path: Path) -> bool:
    """Whether a path is a file, or a note that is yet to be made."""
    return os.path.isfile(path) or (names.is_markdown(path.name) and not os.path.isdir(path))


def _outwards(steps: Sequence[str]) -> list[str]:
    """Returns a path and its parents, innermost first. For the steps a, b: "a/b", "a" and ""."""
    return ["/".join(steps[:length]) for length in range(len(steps), -1, -1)]
