"""Use cases: projects and their sources."""

import os
from collections.abc import Sequence
from pathlib import Path

from lorebank_core.code_history.points import commit_scope
from lorebank_core.erasing.eraser import Eraser
from lorebank_core.errors import ConflictError, InvalidInputError, NotFoundError
from lorebank_core.files.indexed_files import scopes_of
from lorebank_core.git.mirror_state import is_being_mirrored, state_file, work_folder
from lorebank_core.index.protocol import Delete, Filter
from lorebank_core.records.lookup import get_record
from lorebank_core.records.maintenance import move_record, move_records
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.system.real_paths import real_path
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.projects import Project, SourceInfo
from lorebank_core.values.scopes import moved_to, project_id_of
from lorebank_core.workspace.identity import name_for
from lorebank_core.workspace.registry import KnownSource, checked_name
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.separation import separate, with_same_repository
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_MANAGING = "Managing projects and sources"


class Projects:
    """Lists, renames, merges and splits projects, and forgets their folders."""

    def __init__(
        self, settings: Settings, store: Store, workspace: Workspace, scopes: Scopes, eraser: Eraser
    ) -> None:
        self._settings = settings
        self._store = store
        self._workspace = workspace
        self._registry = workspace.registry
        self._scopes = scopes
        self._eraser = eraser

    def visible(self, call: Call) -> list[Project]:
        return self._workspace.projects(call.caller)

    def name_of(self, scope: str) -> str | None:
        """The project of a record or snapshot that the caller was given; None if it is unassigned."""
        return self._scopes.name_of(scope)

    def sources(self, call: Call) -> list[SourceInfo]:
        """Every folder that the store has indexed."""
        call.caller.require_full_access(_MANAGING)
        return [_described(source, project) for source, project, _ in self._registry.sources()]

    def brings_sources(self, folder: str) -> bool:
        """Whether a local client's call from this folder would add to the sources."""
        return (
            os.path.isabs(folder)
            and os.path.isdir(folder)
            and self._workspace.source_set.would_grow_by(Path(folder))
        )

    def follow_client(self, folder: str) -> None:
        self._workspace.source_set.follow_client(Path(folder))

    def rename(self, call: Call, name: str, new_name: str) -> Project:
        call.caller.require_full_access(_MANAGING)
        return self._registry.rename(name, new_name)

    def merge(self, call: Call, name: str, into: str) -> tuple[Project, Project]:
        """Makes one project, with all that it has, part of another. Returns both."""
        call.caller.require_full_access(_MANAGING)
        with self._store.write():
            absorbed, kept = self._registry.get(name), self._registry.get(into)
            self._registry.merge(absorbed, kept)
            move_records(self._store, call.caller, absorbed.id, kept.id)
        return absorbed, kept

    def split(
        self, call: Call, name: str, part: str, new_name: str | None = None, record_ids: Sequence[int] = ()
    ) -> tuple[Project, Project]:
        """Makes a project of one of another's folders or aliases, with these records. Returns both.

        Merging the new one into the old undoes it.
        """
        call.caller.require_full_access(_MANAGING)
        with self._store.write():
            project = self._registry.get(name)
            own = [each for each in self._registry.sources() if each.project.id == project.id]
            leaving = with_same_repository(_matching(own, part), own)
            alias = self._registry.find(part)
            if not leaving and not (
                alias == project and fold_name(part) not in (fold_name(project.name), project.id)
            ):
                folders = ", ".join(each.source.path for each in own) or "none"
                raise NotFoundError(
                    f"{part!r} is no folder or alias of {project.name}. Its folders are: {folders}."
                )
            if leaving and len(leaving) == len(own):
                raise InvalidInputError(
                    f"That would leave {project.name} no folder. Use `lorebank project rename`."
                )
            if not leaving:
                self._store.projects.remove_alias(project, part)
            name = checked_name(new_name or (name_for(leaving[0].source) if leaving else part))
            new = separate(self._store, project, leaving, name)
            if new_name and fold_name(new.name) != fold_name(name):
                raise InvalidInputError(f"The name {name!r} is taken. Nothing was changed.")
            for record_id in dict.fromkeys(record_ids):
                record = get_record(self._store, call.caller, record_id)
                if project_id_of(record.scope) != project.id:
                    raise InvalidInputError(
                        f"Record {record_id} is not one of {project.name}'s. Nothing was changed."
                    )
                move_record(self._store, call.caller, record, moved_to(record.scope, new.id))
        return project, new

    def forget_source(self, call: Call, *ids_or_paths: str) -> list[SourceInfo]:
        """Erases folders from every file of the data folder.

        One path may be several sources, with different exclusions.
        """
        call.caller.require_full_access(_MANAGING)
        mirrors = real_path(self._settings.mirror_folder)
        with self._eraser.erasing(call) as remains:
            chosen = self._named_sources(ids_or_paths)
            for source, _, _ in chosen:
                self._registry.forget(source)
                self._store.sources.note_forgotten(source.id, commit_scope(source))
            others = [each.source for each in self._registry.sources()]
            # A repository's commits, and the dismissals of its notes' flags, are those of all its checkouts.
            shared = set(map(commit_scope, others))
            last = [each for each in chosen if commit_scope(each.source) not in shared]
            self._store.erasures.erase_names_of_notes({each.project.id for each in last})
            scopes = [scope for each in chosen for scope in scopes_of(each.source.id)]
            scopes += (commit_scope(each.source) for each in last)
            remains.points, remains.has_sources = [Delete(Filter({"scope": scopes}))] if scopes else [], True
            folders = {each.source.folder for each in chosen} - {each.folder for each in others}
            clones = sorted(each for each in folders if each.parent == mirrors and state_file(each).exists())
            for clone in clones:
                if is_being_mirrored(clone):
                    raise ConflictError(
                        f"`lorebank mirror` would clone {clone} again. Stop it, or start it without that "
                        "remote, and try again. Nothing was changed."
                    )
                parts = (clone, work_folder(clone), state_file(clone))
                remains.mirrored += (str(each.relative_to(mirrors)) for each in parts)
        call.notices.extend(f"Deleted the mirror's clone {each}." for each in clones)
        call.notices.extend(
            f"{folder} is still there, and is indexed again when a server or an indexer is started on it. "
            "`--exclude` keeps it out."
            for folder in sorted(folders)
            if folder.exists()
        )
        return [_described(source, project) for source, project, _ in chosen]

    def _named_sources(self, ids_or_paths: Sequence[str]) -> list[KnownSource]:
        known = self._registry.sources()
        chosen: dict[str, KnownSource] = {}
        for name in ids_or_paths:
            path = str(real_path(name))
            named = {
                each.source.id: each for each in known if name == each.source.id or path == each.source.path
            }
            if not (named or self._eraser.is_unfinished):
                raise NotFoundError(f"There is no source {name!r}. See `lorebank source list`.")
            chosen |= named
        return list(chosen.values())


def _matching(sources: list[KnownSource], text: str) -> list[KnownSource]:
    """The sources with this id or path, or else with a folder of this name."""
    path = str(real_path(os.path.expanduser(text)))
    exact = [
        each
        for each in sources
        if text == each.source.id or path in (each.source.path, str(each.source.project_folder))
    ]
    return exact or [each for each in sources if each.source.project_folder.name == text]


def _described(source: Source, project: Project) -> SourceInfo:
    return SourceInfo(source.id, project.name, source.path, source.is_here(), source.excludes)
