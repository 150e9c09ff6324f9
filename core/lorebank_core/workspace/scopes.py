"""Where a record belongs, and who may see and change it there."""

from lorebank_core.errors import InvalidInputError, UnknownProjectError
from lorebank_core.store.database import Database
from lorebank_core.text import fold_name
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import EVERY_PROJECT, GLOBAL, Project
from lorebank_core.values.scopes import NO_SUCH_PROJECT, may_see, own_scope, project_id_of, project_scope
from lorebank_core.workspace.workspace import Workspace


class Scopes:
    def __init__(self, database: Database, workspace: Workspace) -> None:
        self._database = database
        self._workspace = workspace

    def of_call(
        self, caller: Caller, name: str | None = None, path: str | None = None, *, create: bool = False
    ) -> str | None:
        """None if the call has no project, or asks for all."""
        if project := self._workspace.project_for(caller, name, path, create=create):
            return project_scope(project.id)
        return GLOBAL if fold_name(name or caller.project or "") == GLOBAL else None

    def required(
        self, caller: Caller, name: str | None = None, path: str | None = None, *, create: bool = False
    ) -> str:
        """For work that needs one project. Until there is any, the caller's unassigned records stand in."""
        if scope := self.of_call(caller, name, path, create=create):
            return scope
        projects = self._workspace.projects(caller)
        if len(projects) > 1:
            raise InvalidInputError(f"Say which project, with `project`. {self._workspace.choices(caller)}")
        return project_scope(projects[0].id) if projects else own_scope(caller)

    def for_writing(self, caller: Caller, name: str | None, path: str | None = None) -> str:
        if name and fold_name(name) == EVERY_PROJECT:
            raise InvalidInputError(f"To share a record with every project, give the project {GLOBAL!r}.")
        return self.of_call(caller, name, path, create=True) or own_scope(caller)

    def visible(self, caller: Caller, scope: str | None = None) -> list[str]:
        """What shows in a project: its own, the global and the caller's unassigned records. Or everything."""
        if scope == GLOBAL:
            return [GLOBAL]
        if scope:
            return list(dict.fromkeys([scope, GLOBAL, own_scope(caller)]))
        with self._database.read() as connection:
            rows = connection.execute("SELECT DISTINCT scope FROM record_counts WHERE total > 0").fetchall()
        return [scope for (scope,) in rows if may_see(caller, scope)]

    def for_reading(
        self, caller: Caller, name: str | None, notices: list[str], *, required: bool = False
    ) -> str | None:
        """Agents look for a project's records before it has any, so an unknown name is only a notice."""
        try:
            return self.required(caller, name) if required else self.of_call(caller, name)
        except UnknownProjectError as error:
            notices.append(str(error))
            return NO_SUCH_PROJECT

    def project(self, scope: str) -> Project | None:
        project_id = project_id_of(scope)
        return self._workspace.registry.find(project_id) if project_id and scope != NO_SUCH_PROJECT else None

    def name_of(self, scope: str) -> str | None:
        """None for unassigned records."""
        project = self.project(scope)
        return project.name if project else GLOBAL if scope == GLOBAL else None
