"""Which scopes a resolved call reads, and which one it writes to."""

from dataclasses import replace

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.scopes import NO_SUCH_PROJECT, may_see, own_scope, project_id_of, project_scope
from lorebank_core.workspace.registry import choices_among
from lorebank_core.workspace.resolver import in_project
from lorebank_core.workspace.workspace import Workspace, project_name_in


class Scopes:
    """Every read and write of records gets its scopes here, so that callers see only what they may."""

    def __init__(self, store: Store, workspace: Workspace) -> None:
        self._store = store
        self._workspace = workspace

    def visible(self, caller: Caller, scope: str | None = None) -> list[str]:
        """What shows in a project: its own, the global and the caller's unassigned records. Or everything."""
        if scope == GLOBAL:
            return [GLOBAL]
        if scope:
            return list(dict.fromkeys([scope, GLOBAL, own_scope(caller)]))
        return [each for each in self._store.records.scopes() if may_see(caller, each)]

    def narrowed(self, call: Call) -> tuple[Call, str]:
        """The call and its scope, for work that needs exactly one.

        Until there is any project, the caller's unassigned records stand in.
        """
        if call.scope:
            return call, call.scope
        projects = self._workspace.projects(call.caller)
        if len(projects) > 1:
            raise InvalidInputError(f"Say which project, with `project`. {choices_among(projects)}")
        if projects:
            return in_project(call, projects[0]), project_scope(projects[0].id)
        return replace(call, scope=own_scope(call.caller)), own_scope(call.caller)

    def for_writing(self, call: Call, *, needs_project: bool = False) -> str:
        """The scope that a write goes to. A new name makes a project, so call it inside the transaction.

        With no project the record is unassigned, unless it `needs_project`.
        """
        if call.project or call.unknown_project:
            return project_scope(self._existing_project(call).id)
        if needs_project:
            return self.narrowed(call)[1]
        if call.names_project and not call.scope:
            raise InvalidInputError(f"To share a record with every project, give the project {GLOBAL!r}.")
        return call.scope or own_scope(call.caller)

    def name_of(self, scope: str) -> str | None:
        """The name of a scope's project, or `global`. None for unassigned records."""
        if scope == GLOBAL:
            return GLOBAL
        project_id = project_id_of(scope)
        project = (
            self._workspace.registry.find(project_id) if project_id and scope != NO_SUCH_PROJECT else None
        )
        return project.name if project else None

    def _existing_project(self, call: Call) -> Project:
        # A merge or a restore may have removed the project since the call was resolved.
        if call.project and self._store.projects.exists(call.project.id):
            return call.project
        name = call.project.name if call.project else call.project_name or ""
        if call.caller.projects is not None:
            raise UnknownProjectError(
                f"There is no project {name[:200]!r}. {self._workspace.choices(call.caller)}"
            )
        return self._workspace.registry.ensure(project_name_in(name))
