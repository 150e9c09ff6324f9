"""A call, resolved: who makes it, and which project, checkout and branch it is about."""

from dataclasses import dataclass, field, replace

from lorebank_core.errors import UnknownProjectError
from lorebank_core.system.cancellation import Patience
from lorebank_core.text import count_of
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project
from lorebank_core.values.scopes import project_scope


@dataclass(frozen=True)
class NewProject:
    name: str
    identity_keys: tuple[str, ...] = ()
    """By which its folder will be recognised. With any, it is a project apart even from a namesake."""


class Pending(str):
    """A notice that something is behind or down, so that the same call may give more later."""

    code = "index"


class HistoryPending(Pending):
    """A notice that git's history has not been read yet."""

    code = "history"


STILL_READING = HistoryPending(
    "Git's history is still pending, so dates may be off, and commits and `Outdated` flags missing."
)


def pending_notices(noun: str, unindexed: int, unembedded: int = 0) -> list[str]:
    """What a search says of the documents that lack keywords, and of those that lack only vectors."""
    counts = {
        "still pending: not indexed yet, so not searched": unindexed,
        "searched by keyword only; vectors are still pending": unembedded,
    }
    return [Pending(f"{count_of(count, noun)} {state}.") for state, count in counts.items() if count]


@dataclass(frozen=True)
class Layout:
    """The store's projects and what belongs to them, as one transaction saw them."""

    projects: dict[str, Project]
    """By id."""
    owners: dict[str, Project]
    """The project of each source, by the source's id."""
    parents: dict[str, str]
    """For each project that is part of another, that one's id."""
    record_scopes: list[str]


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
    new_project: NewProject | None = None
    """In that case, what a write would make."""
    remote_key: str | None = None
    """The identity key of the remote in the client's folder, if that folder decided the project."""
    folder_scope: str | None = None
    """That of the project which the client's folder is in, whichever project the call is about."""
    also_covers: tuple[Project, ...] = ()
    """What it reads besides its own project: those below its folder, or a bank kept apart from the code."""
    is_outside: bool = False
    """Its client works in a folder that is in no project, so what it writes is its author's alone."""
    project_is_assumed: bool = False
    """Nothing says where its client works, so it has been given the only project."""
    searches_everywhere: bool = False
    """Its searches and lists cover every project, although it has a place."""
    with_unassigned: bool = True
    """Whether it reads the caller's unassigned records. What an agent is told unasked leaves them out."""
    checkout: str | None = None
    """The root of the checkout that the call is made in, as this machine has it."""
    branch: str | None = None
    commit: str | None = None
    path: str | None = None
    """The file that the caller is working on, as it gave it."""
    path_in_project: str | None = None
    """That file's path from its project's root, if it lies in one."""
    conversation: str | None = None
    """The client's id of the conversation that the call is made in, if a hook has said so."""
    layout: Layout | None = None
    """As it was when the call was resolved. A call that has none reads it whenever it needs it."""
    patience: Patience = field(default_factory=Patience)
    notices: list[str] = field(default_factory=list)
    """What the caller should know besides the result. Use cases and presenters add to it."""

    @property
    def covers_all(self) -> bool:
        return not (self.scope or self.also_covers)

    @property
    def projects(self) -> list[Project]:
        """Those that it covers, unless it `covers_all`."""
        return [*([self.project] if self.project else []), *self.also_covers]

    def widened(self) -> "Call":
        """The same call over every project, unless it named one itself."""
        if self.names_project:
            return self
        return replace(
            self, scope=None, project=None, project_name=None, unknown_project=None, also_covers=()
        )

    def for_search(self) -> "Call":
        """The call as a search or a list takes it."""
        return self.widened() if self.project_is_assumed or self.searches_everywhere else self

    def require_known_project(self) -> None:
        if self.unknown_project:
            raise UnknownProjectError(self.unknown_project)

    def require_named_project(self) -> None:
        """Refuses a wrong name, but not a repository that is no project yet."""
        if self.project_name:
            self.require_known_project()

    def note_unknown_project(self) -> None:
        """Makes an unknown project a notice, for agents look for a project's records before it has any."""
        if self.unknown_project and self.unknown_project not in self.notices:
            self.notices.append(self.unknown_project)


def in_project(call: Call, project: Project | None) -> Call:
    return (
        replace(call, scope=project_scope(project.id), project=project, unknown_project=None, also_covers=())
        if project
        else call
    )
