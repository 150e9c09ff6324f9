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
    """The keys that will identify its folder. With any, it stays apart from a project of the same name."""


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
    """The projects, keyed by id."""
    owners: dict[str, Project]
    """The project of each source, by the source's id."""
    parents: dict[str, str]
    """The id of the parent project, keyed by the id of each project that is part of another."""
    record_scopes: list[str]


@dataclass(frozen=True)
class Call:
    """One tool call, page or command. `Lorebank.resolve` makes it, and every use case takes it."""

    caller: Caller
    scope: str | None = None
    """The scope that the call is about. None if the call has no project, or asks for all."""
    project: Project | None = None
    """None if `scope` is None, global or unassigned, or if the project does not exist."""
    project_name: str | None = None
    """The project's name or path as the call gave it, or else as the connection did."""
    names_project: bool = False
    """Whether the call itself named a project, as opposed to its connection."""
    unknown_project: str | None = None
    """What to tell the caller, if no project has that name. The scope is then one that holds nothing."""
    new_project: NewProject | None = None
    """The project that a write would create, if `unknown_project` is set."""
    remote_key: str | None = None
    """The identity key of the remote in the client's folder, if that folder decided the project."""
    folder_scope: str | None = None
    """The scope of the project that the client's folder is in, whichever project the call is about."""
    also_covers: tuple[Project, ...] = ()
    """Other projects that the call reads: those below its folder, or a bank kept apart from the code."""
    is_outside: bool = False
    """Whether the client works in a folder outside every project, so only the author sees its writes."""
    project_is_assumed: bool = False
    """Whether the call was given the only project, because nothing says where its client works."""
    searches_everywhere: bool = False
    """Whether searches and lists cover every project, even though it is known where the client works."""
    with_unassigned: bool = True
    """Whether the call reads the caller's unassigned records. What an agent is told unasked omits them."""
    reads_notes: bool = True
    """Whether a search covers notes. If so, a published record yields to its note."""
    checkout: str | None = None
    """The root of the checkout that the call is made in, as this machine has it."""
    branch: str | None = None
    commit: str | None = None
    path: str | None = None
    """The path of the file that the caller is working on, as the caller gave it."""
    path_in_project: str | None = None
    """`path` relative to its project's root, if the file lies in a project."""
    conversation: str | None = None
    """The client's id of the conversation that the call is made in, if a hook has said so."""
    layout: Layout | None = None
    """The layout when the call was resolved. If None, it is read from the store each time it is needed."""
    patience: Patience = field(default_factory=Patience)
    notices: list[str] = field(default_factory=list)
    """What the caller should know besides the result. Use cases and presenters add to it."""

    @property
    def covers_all(self) -> bool:
        return not (self.scope or self.also_covers)

    @property
    def projects(self) -> list[Project]:
        """The projects that the call covers. Does not apply if `covers_all` is true."""
        return [*([self.project] if self.project else []), *self.also_covers]

    def widened(self) -> "Call":
        """Returns this call widened to every project, or unchanged if it named a project itself."""
        if self.names_project:
            return self
        return replace(
            self, scope=None, project=None, project_name=None, unknown_project=None, also_covers=()
        )

    def for_search(self) -> "Call":
        """Returns the call to use for a search or a list, which may be widened to every project."""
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
