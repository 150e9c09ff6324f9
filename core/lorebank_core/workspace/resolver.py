"""Resolving a call: from what a caller names, and where it works, to a project, a checkout and a branch."""

import os
import time
from dataclasses import replace
from pathlib import Path

from lorebank_core.git.checkout import checkout_around, project_checkout_around
from lorebank_core.store.store import Store
from lorebank_core.system.cancellation import Patience
from lorebank_core.text import fold_name, one_line
from lorebank_core.values.call import Call, Layout, NewProject, in_project
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.projects import EVERY_PROJECT, GLOBAL, Project
from lorebank_core.values.scopes import (
    NO_SUCH_PROJECT,
    private_author_of,
    project_id_of,
    project_scope,
    shared_scope,
)
from lorebank_core.workspace import names
from lorebank_core.workspace.authors import identified
from lorebank_core.workspace.host_paths import HostPath, require_plausible
from lorebank_core.workspace.places import Place, PlaceFinder, is_home_or_root
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace, exists_here

_START_UP_SECONDS = 5.0


class CallResolver:
    """Finds what a call is about. It makes no project: only a write does."""

    def __init__(self, store: Store, workspace: Workspace) -> None:
        self._store = store
        self._workspace = workspace
        self._places = PlaceFinder(store, workspace)
        self._starting_until = time.monotonic() + _START_UP_SECONDS

    def resolve(self, caller: Caller, project: str | None = None, path: str | None = None) -> Call:
        """The call's project is the one named, else the path's, connection's or folder's, or the only one."""
        folder = caller.folder or ClientFolder("")
        for text in (project, path, caller.project, folder.path, folder.root):
            require_plausible(text)
        self._follow(caller)
        with self._store.read():
            caller, layout = identified(self._store, caller), self._workspace.registry.layout()
            caller = replace(
                caller, hidden_projects=hidden_projects(self._store, self._workspace, caller, layout)
            )
            call = self._resolve(caller, project, path, layout)
            linked = self._workspace.behind_bank_links(caller, call.project, layout) if call.project else []
        return replace(call, also_covers=(*call.also_covers, *linked)) if linked else call

    def _resolve(self, caller: Caller, project: str | None, path: str | None, layout: Layout) -> Call:
        home = self._places.find(caller, caller.folder) if caller.folder else None
        call = Call(
            caller,
            project_name=project or caller.project,
            names_project=bool(project),
            folder_scope=project_scope(home.project.id) if home and home.project else None,
            path=path,
            layout=layout,
            patience=Patience(self._starting_until),
        )
        of_path = None
        if path:
            of_path, inner = self._place_of_file(caller, path, home)
            call = replace(call, path_in_project=inner)
        if project:
            return self._by_name(call, project, of_path, home)
        is_everywhere = fold_name(caller.project or "") == EVERY_PROJECT
        if is_everywhere:
            call = replace(call, project_name=None, searches_everywhere=True)
        if of_path and of_path.project:
            return self._with_bank_apart(_at(call, of_path, home))
        if caller.project and not is_everywhere:
            return self._by_name(call, caller.project, None, home)
        return self._by_folder(replace(call, searches_everywhere=is_everywhere or caller.uses_original), home)

    def within(self, call: Call, project: str) -> Call:
        """Returns the call for a record that names its own project. Both calls share their notices."""
        return replace(self.resolve(call.caller, project), notices=call.notices, patience=call.patience)

    def commit_in(self, call: Call, scope: str) -> str:
        """The HEAD of a scope's code: the caller's own, or else that of the checkout here. Empty for none."""
        project_id = project_id_of(scope)
        if project_id is None:
            return ""
        if call.commit and shared_scope(scope) == call.scope:
            return call.commit
        source = self._workspace.main_source(call, project_id)
        checkout = checkout_around(source.folder) if source else None
        return (checkout and checkout.commit()) or ""

    def _follow(self, caller: Caller) -> None:
        path = caller.folder.path if caller.folder else ""
        if caller.local and os.path.isabs(path) and os.path.isdir(path):
            self._workspace.source_set.follow_client(Path(path))

    def _by_folder(self, call: Call, home: Place | None) -> Call:
        """The call of a client that names no project."""
        caller, folder = call.caller, call.caller.folder
        if home and home.is_repository:
            return self._in_place(call, home)
        is_telling = folder is not None and not is_home_or_root(folder)
        below = self._places.projects_below(caller, folder) if folder and is_telling else ()
        if home and home.project and (len(below) < 2 or home.project not in below or not home.is_loose):
            return self._in_place(call, home)
        if len(below) > 1:
            return replace(call, folder_scope=None, also_covers=below, is_outside=True)
        if folder and is_telling and not folder.is_working_directory:
            if below:
                return replace(call, also_covers=below, is_outside=True)
            return self._with_bank_apart(replace(call, is_outside=True, searches_everywhere=True))
        return replace(in_project(call, self._only_project(call)), project_is_assumed=True)

    def _in_place(self, call: Call, home: Place) -> Call:
        call = self._with_bank_apart(self._at_or_unknown(call, home, None))
        return replace(call, remote_key=home.remote_key) if home.project else call

    def _with_bank_apart(self, call: Call) -> Call:
        """Adds the only served project to a call, if it is just notes apart from any code. They are then
        taken to be about the client's code."""
        only = self._only_project(call)
        sources = (
            self._workspace.sources(call.caller, only, call.layout) if only and only != call.project else []
        )
        if only and sources and all(map(_lies_apart, sources)):
            return replace(call, also_covers=(only,))
        return call

    def _place_of_file(
        self, caller: Caller, text: str, home: Place | None
    ) -> tuple[Place | None, str | None]:
        """A file's place, and its path from its project's root."""
        path, folder = HostPath.parse(text), caller.folder
        if not path.anchor:
            return None, None
        if folder and folder.root:
            root = HostPath.parse(folder.root)
            if (rest := path.below(root)) is not None and not exists_here(root):
                return home, "/".join(rest)
        resolved = self._workspace.locate(caller, text)
        if resolved is None:
            return (self._places.find(caller, ClientFolder(text)) if exists_here(path) else None), None
        inner = "/".join(resolved.path.relative_to(resolved.source.project_folder).parts)
        if any(local == resolved.path for local in self._workspace.local_paths(path)):
            return self._places.find(caller, ClientFolder(text)), inner
        # By its name alone, which says nothing of the client's branch.
        return Place(self._workspace.project_of(resolved.source)), inner

    def _by_name(self, call: Call, name: str, of_path: Place | None, home: Place | None) -> Call:
        caller, folder = call.caller, call.caller.folder
        if fold_name(name) == EVERY_PROJECT:
            return _in_checkout_of(call, home)
        if fold_name(name) == GLOBAL:
            return replace(call, scope=GLOBAL)
        if not HostPath.parse(name).anchor:
            project = self._workspace.find(caller, name)
            place = (
                of_path
                if of_path and project and of_path.project == project
                else Place(project, NewProject(name))
            )
        elif home and folder and name in (folder.path, folder.root):
            is_in_project = home.project or home.is_repository
            return self._in_place(call, home) if is_in_project else self._at_or_unknown(call, home, home)
        else:
            place = self._places.find(caller, ClientFolder(name))
        return self._at_or_unknown(call, place, home)

    def _at_or_unknown(self, call: Call, place: Place, home: Place | None) -> Call:
        if place.project:
            return _at(call, place, home)
        if call.project_name or not place.new_project:
            choices = self._workspace.choices(call.caller)
            problem = f"There is no project {(call.project_name or '')[:200]!r}. {choices}"
        else:
            problem = (
                f"This repository, {one_line(place.new_project.name, 80)}, is no project yet. "
                '`project` names another, and "*" searches all.'
            )
        unknown = replace(call, scope=NO_SUCH_PROJECT, unknown_project=problem, new_project=place.new_project)
        return _in_checkout_of(unknown, place)

    def _only_project(self, call: Call) -> Project | None:
        """The one project that a token is limited to, or else the one whose folders are served."""
        caller, layout = call.caller, self._workspace.layout_of(call)
        if caller.projects is not None:
            ids = set(filter(caller.may_know, layout.projects))
        else:
            served = self._workspace.sources(caller)
            ids = {layout.owners[source.id].id for source in served if source.id in layout.owners}
        if len(ids) > 1:
            wholes = {layout.parents.get(id_, id_) for id_ in ids}
            if all(map(caller.may_know, wholes)):
                ids = wholes
        return layout.projects.get(ids.pop()) if len(ids) == 1 else None


def _lies_apart(source: Source) -> bool:
    """Whether a source is only notes: in no repository of code, and not one of a folder of projects."""
    if source.found_in not in ("", source.path):
        return False
    checkout = project_checkout_around(source.folder)
    if checkout is None:
        return names.is_bank(source.folder) or not names.bank_in(source.folder)
    return names.is_bank(checkout.root) or os.path.isdir(checkout.root / names.VAULT_MARKER)


def _at(call: Call, place: Place, home: Place | None) -> Call:
    """The call in a place's project. If the place names no branch, the client's own holds."""
    is_at_home = home is not None and home.project == place.project and not place.branch
    return _in_checkout_of(in_project(call, place.project), home if is_at_home else place)


def _in_checkout_of(call: Call, place: Place | None) -> Call:
    return replace(call, checkout=place.checkout, branch=place.branch, commit=place.commit) if place else call


def hidden_projects(store: Store, workspace: Workspace, caller: Caller, layout: Layout) -> frozenset[str]:
    """Returns the ids of the projects with no served folder, token, shared record or data of the caller's.

    The owner is only kept from those that another author's private records or conversations have made.
    """
    if caller.projects is not None:
        return frozenset()
    with store.read():
        by_source = layout.owners
        served = by_source if caller.is_owner else (source.id for source in workspace.source_set.current)
        unserved = layout.projects.keys() - {by_source[id_].id for id_ in served if id_ in by_source}
        if not unserved:
            return frozenset()
        readers = {
            *((project_id_of(scope), private_author_of(scope)) for scope in layout.record_scopes),
            *((project_id_of(scope), private_author_of(scope)) for scope in store.snapshots.scopes()),
            *store.conversations.projects_and_owners(),
        }
        hidden = unserved - {id_ for id_, author in readers if author in (None, caller.author_id)}
        if caller.is_owner:
            hidden &= {id_ for id_, _ in readers}
        if hidden:
            hidden -= {id_ for token in store.tokens.all() for id_ in token.projects or ()}
            hidden -= set(layout.parents.values())
    return frozenset(hidden)
