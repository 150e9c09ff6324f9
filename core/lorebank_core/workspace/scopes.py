"""Which scopes a resolved call reads, and which one it writes to."""

from dataclasses import replace

from lorebank_core.errors import InvalidInputError, RefusedError, UnknownProjectError
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call, Layout, NewProject, in_project
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL, Project
from lorebank_core.values.records import Record
from lorebank_core.values.scopes import (
    NO_SUCH_PROJECT,
    is_unassigned,
    may_see,
    own_scope,
    own_scopes,
    private_scope,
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

    def visible(self, caller: Caller, scope: str | None = None, layout: Layout | None = None) -> list[str]:
        """What shows in a project: its own, the global and the caller's unassigned records. Or everything.

        A project and its parts also show each other's. The caller's private records show beside the shared.
        """
        scope = scope and shared_scope(scope)
        if scope == GLOBAL:
            return with_private(caller, GLOBAL)
        if not scope:
            every = layout.record_scopes if layout else self._store.records.scopes()
            return [each for each in every if may_see(caller, each)]
        project_id = project_id_of(scope)
        parents = layout.parents if layout else self._workspace.registry.parents()
        related = [
            whole if part == project_id else part
            for part, whole in parents.items()
            if project_id in (part, whole)
        ]
        others = map(project_scope, filter(caller.may_know, related))
        return list(dict.fromkeys([*with_private(caller, scope, *others, GLOBAL), *own_scopes(caller)]))

    def covered(self, call: Call) -> list[str]:
        """The scopes that a call reads."""
        if call.covers_all:
            return self.visible(call.caller, None, call.layout)
        own = [call.scope] if call.scope else []
        shown = dict.fromkeys(
            each
            for scope in (*own, *(project_scope(project.id) for project in call.also_covers))
            for each in self.visible(call.caller, scope, call.layout)
        )
        is_about_unassigned = is_unassigned(call.scope or "")
        return [
            each for each in shown if call.with_unassigned or is_about_unassigned or not is_unassigned(each)
        ]

    def narrowed(self, call: Call) -> tuple[Call, str]:
        """Returns the call and its scope, for a report on exactly one scope.

        Outside every project, and until there is any, the caller's unassigned records stand in.
        """
        call = replace(call, with_unassigned=False)
        if call.scope:
            return call, call.scope
        projects, own = self._workspace.projects(call.caller), own_scope(call.caller)
        if call.is_outside and len(call.also_covers) == 1:
            return replace(call, scope=own), own
        if not projects or (call.is_outside and any(map(is_unassigned, self.visible(call.caller)))):
            if projects:
                call.notices.append(
                    "This folder is in no project, so these are your own records without one."
                )
            return replace(call, scope=own, also_covers=()), own
        if len(projects) > 1 or call.is_outside:
            raise InvalidInputError(
                "Say which project, with `project`: its name, or your folder's path. "
                + choices_among(list(call.also_covers) or projects)
            )
        return in_project(call, projects[0]), project_scope(projects[0].id)

    def for_writing(self, call: Call, *, is_private: bool = False) -> str:
        """The scope that a write goes to. A new name makes a project, so call it inside the transaction."""
        if call.caller.projects is not None and not self._workspace.projects(call.caller):
            raise UnknownProjectError(
                "The projects of this token no longer exist, so nothing was stored. Ask for a new token."
            )
        if is_private:
            call.caller.require_own_identity("A private record")
        if call.project or call.unknown_project:
            scope = project_scope(self._existing_project(call).id)
        elif call.names_project and not call.scope:
            raise InvalidInputError(f"To share a record with every project, give the project {GLOBAL!r}.")
        else:
            scope = call.scope or own_scope(call.caller)
        if not is_private:
            return scope
        # A private record that is about no folder, such as a matter of taste, shows in every project.
        return private_scope(
            call.caller.author_id, GLOBAL if is_unassigned(scope) and not call.is_outside else scope
        )

    def require_in_reach(self, call: Call, record: Record) -> None:
        """Keeps a wrong id from changing a record of neither the call's project nor the client's own."""
        if call.names_project and not call.scope:
            raise InvalidInputError("To change a record, give its own project, and not `*`.")
        if call.project_is_assumed or (call.covers_all and not call.is_outside):
            return
        reach = self.covered(call if not call.covers_all else replace(call, scope=own_scope(call.caller)))
        if call.folder_scope:
            reach += self.visible(call.caller, call.folder_scope)
        if record.scope not in reach:
            name = self.name_of(record.scope)
            where = f"of the project {name!r}" if name else "one without a project"
            way = f"repeat the call with project={name!r}" if name else "repeat the call without `project`"
            raise RefusedError(
                f"Record {record.id} is {where}, so nothing was changed. Check the id; if it is right, {way}."
            )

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
                f"There is no project {one_line(wanted.name, 200)!r}, and this token cannot make one. "
                f"Give `project`. {self._workspace.choices(call.caller)}"
            )
        registry, keys = self._workspace.registry, list(wanted.identity_keys)
        # So may another write have made it, as the item before this one does in a batch.
        known_as = registry.first_owner(keys) if keys else wanted.name
        project = registry.find(known_as) if known_as else None
        if project and call.caller.may_know(project.id):
            return project
        others = self._workspace.projects(call.caller)
        # One that was hidden from the caller is as new to it as any.
        project = project or registry.create(checked_name(wanted.name))
        self._store.projects.add_identity_keys(project.id, keys, take_over=False)
        notice = f"Made the new project {project.name!r}."
        if similar := similar_names(others, wanted.name):
            notice += f" If you meant {' or '.join(similar)}, `lorebank project merge` joins them."
        if notice not in call.notices:
            call.notices.append(notice)
        return project
