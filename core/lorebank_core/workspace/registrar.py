"""Deciding which project a folder is. Git decides where it can, and a name never overrides it."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from lorebank_core.store.store import Store
from lorebank_core.text import fold_name
from lorebank_core.values.projects import Project
from lorebank_core.values.scopes import project_id_of
from lorebank_core.workspace import names
from lorebank_core.workspace.identity import (
    REPOSITORY_KEY_PREFIX,
    Identity,
    first_remote_key,
    folder_key,
    identity_of,
    is_host_move,
    is_replacement,
    name_for,
)
from lorebank_core.workspace.registry import KnownSource, ProjectRegistry
from lorebank_core.workspace.rules import is_project
from lorebank_core.workspace.separation import repository_of, separate
from lorebank_core.workspace.sources import Source

log = logging.getLogger(__name__)


class Registrar:
    """Joins sources to their projects, makes new ones, and separates clones whose remotes have diverged."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._table = store.projects
        self._registry = ProjectRegistry(store)

    def register(self, sources: Sequence[Source]) -> None:
        identities = {source.id: identity_of(source.project_folder) for source in sources}
        with self._store.read():
            changed = [source for source in sources if not self._is_current(source, identities[source.id])]
        if not changed:
            return
        with self._store.write():
            forgotten = self._store.sources.forgotten()
            changed = [source for source in changed if source.id not in forgotten]
            changed.sort(key=lambda source: self._turn(source, identities[source.id]))
            earlier = [each for each in self._registry.sources() if each.identity is None]
            for source in changed:
                self._register(source, identities[source.id], earlier)
            for each in earlier:
                if any(_has_held(each.source, source) for source in changed):
                    self._note_seen(each.source)

    def stays_apart(self, directory: Path) -> bool:
        """Whether a folder that was served as several projects must remain so, though it looks like one now.

        It must once anything depends on them: one is a project in its own right, has records, or has a token.
        """
        known = self._registry.sources()
        if any(
            each.source.path == each.source.found_in == str(directory) and not each.source.loose
            for each in known
        ):
            return False
        members = [each for each in known if _was_found_in(each, directory)]
        inner = [each for each in members if each.source.project_folder != directory]
        if not inner:
            return False
        limited = {
            id_
            for token in self._store.tokens.all()
            if token.state == "active"
            for id_ in token.projects or ()
        }
        with_records = {project_id_of(scope) for scope in self._store.records.scopes()}
        return any(each.project.id in limited for each in members) or any(
            each.project.id in with_records or is_project(each.source.folder) for each in inner
        )

    def _turn(self, source: Source, identity: Identity) -> tuple[bool, ...]:
        """The sort key for registering. Known repositories come first, since a new folder may have the place
        or the remote that one had."""
        is_known = self._table.owner_of_key(identity.repository) is not None
        return not is_known, not identity.keys, bool(source.worktree_of)

    def _is_current(self, source: Source, identity: Identity) -> bool:
        row = self._store.sources.get(source.id)
        return (
            row is not None
            and row.identity == (identity.repository, identity.remote)
            and row.definition == _json(source)
        )

    def _register(self, source: Source, identity: Identity, earlier: list[KnownSource]) -> None:
        known = self._registry.sources()
        project_id = self._recognise(source, identity, known)
        if project_id is None:
            project_id = self._registry.create(name_for(source)).id
            self._keep_as_part(source, project_id, earlier)
        self._table.add_identity_keys(project_id, [folder_key(source)], take_over=True)
        # A remote that another project has stays with that one, or setting it would be a way in.
        self._table.add_identity_keys(project_id, identity.keys, take_over=False)
        self._store.sources.save(source.id, project_id, _json(source), identity.repository, identity.remote)
        if identity.repository:
            self._follow_remote(source, identity, [each for each in known if each.project.id == project_id])

    def _recognise(self, source: Source, identity: Identity, known: list[KnownSource]) -> str | None:
        """The id of the project that a folder belongs to, if the store knows it."""
        if owner := self._registry.first_owner(identity.keys):
            return owner
        # A bank stands for the folder that it is in.
        beside = (
            each
            for each in known
            if each.source.project_folder == source.project_folder and each.source.is_here()
        )
        owner = self._table.owner_of_key(folder_key(source)) or next(
            (each.project.id for each in beside), None
        )
        if owner and not self._has_been_replaced(source, identity, owner, known):
            return owner
        namesake = self._registry.find(name_for(source))
        return namesake.id if namesake and self._may_take_name(identity, namesake, known) else None

    def _has_been_replaced(
        self, source: Source, identity: Identity, owner: str, known: list[KnownSource]
    ) -> bool:
        """Whether something else now stands where a project's folder was."""
        if identity.remote and self._registry.remotes_of(owner):
            return True
        repositories = self._registry.keys_of(owner, REPOSITORY_KEY_PREFIX)
        if identity.repository:
            return bool(repositories) and all(
                is_replacement(key, identity.repository) for key in repositories
            )
        # It is no repository. If it was one, and that one is now elsewhere, this is another folder.
        were_here = {
            each.identity.repository
            for each in known
            if each.identity and each.source.folder_id == source.folder_id
        }
        return any(
            each.identity
            and each.identity.repository in were_here - {""}
            and each.source.path != source.path
            and each.source.is_here()
            for each in known
            if each.project.id == owner
        )

    def _may_take_name(self, identity: Identity, namesake: Project, known: list[KnownSource]) -> bool:
        """Whether a folder may join a namesake that has no folder in sight. Git must not object."""
        has_repository = self._registry.keys_of(
            namesake.id, REPOSITORY_KEY_PREFIX
        ) or self._registry.remotes_of(namesake.id)
        if identity.keys and has_repository:
            return False
        return all(each.source.is_out_of_sight() for each in known if each.project.id == namesake.id)

    def _keep_as_part(self, source: Source, project_id: str, earlier: list[KnownSource]) -> None:
        """Keeps a repository within the project that an earlier release counted its files to."""
        for each in earlier:
            if _has_held(each.source, source) and each.source.is_here():
                self._table.set_origin(project_id, each.project.id, is_part=True)

    def _note_seen(self, source: Source) -> None:
        """Notes a source as seen, so that a repository that appears in it later is no part of its project."""
        identity = identity_of(source.project_folder)
        self._store.sources.save_identity(source.id, identity.repository, identity.remote)

    def _follow_remote(self, source: Source, identity: Identity, before: list[KnownSource]) -> None:
        """Acts on a change of remote. `before` has the project's sources as they were."""
        own = [each for each in before if repository_of(each) == identity.repository]
        for each in own:
            self._store.sources.save_identity(each.source.id, identity.repository, identity.remote)
        old = next(filter(None, map(_last_remote, own)), "")
        if not old or not identity.remote or is_host_move(old, identity.remote):
            return
        project = before[0].project
        diverged: dict[str, list[KnownSource]] = {}
        for each in before:
            if each not in own and is_host_move(_last_remote(each), old) and each.source.may_exist():
                now = identity_of(each.source.project_folder).remote if each.source.is_here() else old
                if not is_host_move(now, identity.remote):
                    diverged.setdefault(now, []).append(each)
        if not diverged:
            # Else the next clone of the same starter would be taken for this project.
            self._forget_remote(project.id, old)
            return
        if fold_name(name_for(source)) == fold_name(project.name):
            leaving = list(diverged.values())
        else:
            leaving = [
                [each for each in self._registry.sources() if repository_of(each) == identity.repository]
            ]
        for group in leaving:
            new = separate(self._store, project, group, name_for(group[0].source))
            log.warning(
                "%s has another remote than %s now, and so is a project of its own", new.name, project.name
            )
        # The remote that it has left may stay only with those that still have it.
        self._forget_remote(self._table.owner_of_key(identity.repository) or project.id, old)

    def _forget_remote(self, project_id: str, remote_key: str) -> None:
        """Removes a remote's key from a project, on whichever host it has been."""
        for key in self._registry.remotes_of(project_id):
            if is_host_move(key, remote_key):
                self._table.remove_identity_key(project_id, key)


def _last_remote(known: KnownSource) -> str:
    """A source's remote key as the store last saw it. An earlier release kept none, but git may remember."""
    if known.identity:
        return known.identity.remote
    return first_remote_key(known.source.project_folder) if known.source.is_here() else ""


def _has_held(outer: Source, inner: Source) -> bool:
    """Whether an earlier release, which saw only one folder deep, took one source for part of the other."""
    return bool(inner.found_in) and not outer.loose and outer.folder in inner.folder.parents


def _was_found_in(known: KnownSource, directory: Path) -> bool:
    source = known.source
    if known.identity or source.found_in:
        return source.found_in == str(directory)
    # An earlier release did not note it, and saw a project only by these marks.
    was_folder_of_projects = not (is_project(directory) or names.is_bank(directory))
    return was_folder_of_projects and directory in (source.folder, source.folder.parent)


def _json(source: Source) -> str:
    return msgspec.json.encode(source).decode()
