"""The project of a folder in which a conversation was held, which may have moved or gone since."""

import hashlib
import os
from pathlib import Path

from lorebank_core.git.checkout import project_checkout_around
from lorebank_core.git.former_worktrees import checkout_that_had
from lorebank_core.store.store import Store
from lorebank_core.text import is_plausible_path
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.conversations import HASHED_FOLDER, Whereabouts
from lorebank_core.values.projects import Project
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.identity import former_key
from lorebank_core.workspace.places import PlaceFinder
from lorebank_core.workspace.workspace import Workspace


class ConversationPlaces:
    def __init__(self, store: Store, workspace: Workspace, caller: Caller, *, trusts_names: bool) -> None:
        """Unless `trusts_names`, a folder that is not here is never matched by name, as names can clash."""
        self._workspace = workspace
        self._registry = workspace.registry
        self._places = PlaceFinder(store, workspace)
        self._caller = caller
        self._trusts_names = trusts_names

    def project_of(self, where: Whereabouts) -> Project | None:
        if where.folder.startswith(HASHED_FOLDER):
            return self._by_hash(where.folder.removeprefix(HASHED_FOLDER))
        path = HostPath.parse(where.folder) if "%00" not in where.folder else HostPath("", ())
        if not (path.anchor and is_plausible_path(where.folder)):
            return None
        paths = list(self._workspace.local_paths(path))
        project = self._by_folder(where, paths)
        # Another machine's paths say nothing about this one's disk.
        if project is None and self._caller.local and paths and not any(map(os.path.exists, paths)):
            return self._of_gone_folder(where, paths)
        return project

    def _by_folder(self, where: Whereabouts, paths: list[Path]) -> Project | None:
        folder, remote = where.folder, where.remote
        exists = any(map(os.path.exists, paths))
        is_here = exists or any(map(self._workspace.source_holding, paths))
        if not (is_here or remote or self._trusts_names):
            return None
        # A checkout here may have got another remote since. On another machine, only the remote tells.
        goes_by_remote = remote and not (exists and self._caller.local)
        described = ClientFolder(folder, folder, remote=remote) if goes_by_remote else ClientFolder(folder)
        project = self._places.find(self._caller, described).project
        is_by_name = not (is_here or remote or self._caller.local)
        if project and is_by_name and self._registry.remotes_of(project.id):
            return None  # A clone would have told its remote.
        return project

    def _of_gone_folder(self, where: Whereabouts, paths: list[Path]) -> Project | None:
        gone = [each for path in paths for each in (path, *path.parents) if not os.path.exists(each)]
        known = self._registry.sources()
        for folder in gone:
            renamed = (each.project.id for each in known if each.source.project_folder == folder)
            if id_ := next(renamed, None) or self._registry.first_owner([former_key(folder)]):
                return self._workspace.find(self._caller, id_)
        if where.remote:
            return None  # No project has that remote, so it was another repository.
        served = (
            project_checkout_around(each.project_folder) for each in self._workspace.sources(self._caller)
        )
        checkout = checkout_that_had(paths[0], where.branch, list(filter(None, served)))
        return self._places.find(self._caller, ClientFolder(str(checkout.root))).project if checkout else None

    def _by_hash(self, digest: str) -> Project | None:
        for source in self._workspace.sources(self._caller):
            folder = HostPath.parse(self._workspace.client_path(self._caller, source))
            steps = len(source.folder.relative_to(source.project_folder).parts)
            root = HostPath(folder.anchor, folder.parts[: len(folder.parts) - steps])
            if hashlib.sha256(os.fsencode(str(root))).hexdigest() == digest:
                return self._workspace.project_of(source)
        return None
