"""Resolving a call: from what a caller names to the project that it means."""

from dataclasses import replace

from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import EVERY_PROJECT, GLOBAL, Project
from lorebank_core.values.scopes import NO_SUCH_PROJECT, project_scope
from lorebank_core.workspace.workspace import Workspace


class CallResolver:
    """Finds a call's project. It changes nothing in the store: only a write makes a project."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def resolve(self, caller: Caller, project: str | None = None, path: str | None = None) -> Call:
        """A call about the project named, else its path's, else the connection's, else the only one."""
        call = Call(caller, project_name=project or caller.project, names_project=bool(project), path=path)
        if path and (located := self._workspace.locate(caller, path)):
            inner = located.path.relative_to(located.source.project_folder)
            call = replace(call, path_in_project="/".join(inner.parts))
            if not project:
                return in_project(call, self._workspace.project_of(located.source))
        if call.project_name:
            return self._by_name(call, call.project_name)
        return in_project(call, self._only_project(caller))

    def _by_name(self, call: Call, name: str) -> Call:
        if fold_name(name) == EVERY_PROJECT:
            return call
        if fold_name(name) == GLOBAL:
            return replace(call, scope=GLOBAL)
        if project := self._workspace.find(call.caller, name):
            return in_project(call, project)
        problem = f"There is no project {name[:200]!r}. {self._workspace.choices(call.caller)}"
        return replace(call, scope=NO_SUCH_PROJECT, unknown_project=problem)

    def _only_project(self, caller: Caller) -> Project | None:
        """The one project that a token is limited to, or else the one whose folders are served."""
        if caller.projects is not None:
            projects = set(self._workspace.projects(caller))
        else:
            owners = self._workspace.registry.projects_by_source()
            projects = {
                owners[source.id] for source in self._workspace.sources(caller) if source.id in owners
            }
        return projects.pop() if len(projects) == 1 else None


def in_project(call: Call, project: Project | None) -> Call:
    return replace(call, scope=project_scope(project.id), project=project) if project else call
