"""A call, resolved: who makes it, and which project it is about."""

from dataclasses import dataclass, field, replace

from lorebank_core.errors import UnknownProjectError
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project


@dataclass(frozen=True)
class Call:
    """One tool call, page or command. `Lorebank.resolve` makes it, and every use case takes it."""

    caller: Caller
    scope: str | None = None
    """None if the call has no project, or asks for all."""
    project: Project | None = None
    """None too for the global scope, for unassigned records, and for a project that does not exist."""
    project_name: str | None = None
    """The name or path that the call gave, or else its connection."""
    names_project: bool = False
    """The call gave a project itself."""
    unknown_project: str | None = None
    """What to tell the caller, if no project has that name. The scope is then one that holds nothing."""
    path: str | None = None
    """The file that the caller is working on, as it gave it."""
    path_in_project: str | None = None
    """That file's path from its project's root, if it lies in one."""
    notices: list[str] = field(default_factory=list)
    """What the caller should know besides the result. Use cases and presenters add to it."""

    def widened(self) -> "Call":
        """The same call over every project, unless it named one itself."""
        if self.names_project:
            return self
        return replace(self, scope=None, project=None, project_name=None, unknown_project=None)

    def require_known_project(self) -> None:
        if self.unknown_project:
            raise UnknownProjectError(self.unknown_project)

    def note_unknown_project(self) -> None:
        """Makes an unknown project a notice, for agents look for a project's records before it has any."""
        if self.unknown_project and self.unknown_project not in self.notices:
            self.notices.append(self.unknown_project)
