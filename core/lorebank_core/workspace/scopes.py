"""Which scopes a resolved call reads, and which one it writes to."""

from dataclasses import replace

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call, NewProject, in_project
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.scopes import (
    NO_SUCH_PROJECT,
    may_see,
    own_scope,
    own_scopes,
    project_id_of,
    project_scope,
    shared_scope,
    with_private,
)
from lorebank_core.workspace.project_names import similar_names
from lorebank_core.workspace.registry import checked_name, choices_among
from lorebank_core.workspace.workspace import Workspace


class Scopes:
    """Every read and write of records gets its scopes here, so that callers see only what they may."""

    def __init__(self, store: Store, workspace: Workspace) -> None:
        self._store = store
        self._workspace = workspace

    def visible(self, caller: Caller, scope: str | None = None) -> list[str]:
        """What shows in a project: its own, the global and the caller's unassigned records. Or everything.

        A project and its parts also show each other's. The caller's private records show beside the shared.
        """
        scope = scope and shared_scope(scope)
        if scope == GLOBAL:
            return with_private(caller, GLOBAL)
        if not scope:
            return [each for each in self._store.records.scopes() if may_see(caller, each)]
        project_id, parents = project_id_of(scope), self._workspace.registry.parents()
        related = [
            whole if part == project_id else part
            for part, whole in parents.items()
            if project_id in (part, whole)
        ]
        others = map(project_scope, filter(caller.may_know, related))
        return with_private(caller, scope, *others, GLOBAL, *own_scopes(caller))

    def narrowed(self, call: Call) -> tuple[Call, str]:
        """The call and its scope, for work that needs exactly one.

        Until there is any project, the caller's unassigned records stand in.
        """
        if call.scope:
            return call, call.scope
        projects = self._workspace.projects(call.caller)
        if len(projects) > 1:
            raise InvalidInputError(
                "Say which project, with `project`: its name, or your folder's path. "
                + choices_among(projects)
            )
        if projects:
            return in_project(call, projects[0]), project_scope(projects[0].id)
        return replace(call, scope=own_scope(call.caller)), own_scope(call.caller)

    def for_writing(self, call: Call, *, needs_project: bool = False) -> str:
        """The scope that a write goes to. A new name makes a project, so call it inside the transaction.

        With no project the record is unassigned, unless it `needs_project`.
        """
        if call.caller.projects is not None and not self._workspace.projects(call.caller):
            raise UnknownProjectError(
                "The projects of this token no longer exist, so nothing was stored. Ask for a new token."
            )
        if call.project or call.unknown_project:
            return project_scope(self._existing_project(call).id)
        if needs_project:
            return self.narrowed(call)[1]
        if call.names_project and not call.scope:
            raise InvalidInputError(f"To share a record with every project, give the project {GLOBAL!r}.")
        return call.scope or own_scope(call.caller)

    def name_of(self, scope: str) -> str | None:
        """The name of a scope's project, or `global`. None for unassigned records."""
        if shared_scope(scope) == GLOBAL:
            return GLOBAL
        project_id = project_id_of(scope)
        project = (
            self._workspace.registry.find(project_id)
            if project_id and shared_scope(scope) != NO_SUCH_PROJECT
            else None
        )
        return project.name if project else None

    def _note_remote(self, call: Call, project: Project) -> None:
        """Ties a project that has been only a name to the writer's repository, so no namesake shares it."""
        # A limited token could otherwise claim a repository that is served later.
        if (
            call.remote_key
            and call.caller.projects is None
            and not self._workspace.registry.keys_of(project.id)
        ):
            self._store.projects.add_identity_keys(project.id, [call.remote_key], take_over=False)

    def _existing_project(self, call: Call) -> Project:
        # A merge or a restore may have removed the project since the call was resolved.
        if call.project and self._store.projects.exists(call.project.id):
            self._note_remote(call, call.project)
            return call.project
        wanted = NewProject(call.project.name) if call.project else call.new_project or NewProject("")
        if call.caller.projects is not None:
            raise UnknownProjectError(
                call.unknown_project
                or f"There is no project {wanted.name!r}. {self._workspace.choices(call.caller)}"
            )
        registry, keys = self._workspace.registry, list(wanted.identity_keys)
        # So may another write have made it, as the item before this one does in a batch.
        known_as = registry.first_owner(keys) if keys else wanted.name
        if known_as and (made := registry.find(known_as)):
            return made
        others = registry.projects()
        project = registry.create(checked_name(wanted.name))
        self._store.projects.add_identity_keys(project.id, keys, take_over=False)
        notice = f"Made the new project {project.name!r}."
        if similar := similar_names(others, wanted.name):
            notice += f" If you meant {' or '.join(similar)}, `lorebank project merge` joins them."
        call.notices.append(notice)
        return project
