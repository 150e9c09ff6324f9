"""Memexa's tools that write, and its search."""

from collections.abc import Collection
from dataclasses import replace

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import StoreUnavailableError
from lorebank_core.replies.budget import Budget
from lorebank_core.text import is_plausible_path
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.records import BUG, DECISION, Details, listed
from lorebank_core.values.writes import Draft, SessionReport
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import hit_limit, retired_by, search_items
from lorebank_server.tools.tool import Effect, as_json, tool

_OF_A_RULE: Collection[str] = ("applies_to", "commands")


class Decision(Arguments):
    """A decision, alone or in a session's report."""

    decision: str
    context: str = ""
    alternatives: list[str] | None = None
    applies_to: list[str] | None = None
    commands: list[str] | None = None
    supersedes: list[str] | None = None
    private: bool | None = None

    unlisted = _OF_A_RULE

    def draft(self) -> Draft:
        details = Details(
            context=self.context,
            alternatives=listed(self.alternatives),
            applies_to=listed(self.applies_to),
            commands=listed(self.commands),
        )
        return Draft(
            self.decision,
            kind=DECISION,
            details=details,
            supersedes=self.supersedes or (),
            is_private=bool(self.private),
        )


class Bug(Arguments):
    """A bug, alone or in a session's report."""

    description: str
    error: str = ""
    cause: str = ""
    solution: str = ""
    file: str = ""
    status: str = ""
    applies_to: list[str] | None = None
    commands: list[str] | None = None
    supersedes: list[str] | None = None
    private: bool | None = None

    unlisted = _OF_A_RULE

    def draft(self) -> Draft:
        details = Details(
            error=self.error,
            cause=self.cause,
            solution=self.solution,
            file=self.file,
            status=self.status,
            applies_to=listed(self.applies_to),
            commands=listed(self.commands),
        )
        return Draft(
            self.description,
            kind=BUG,
            details=details,
            supersedes=self.supersedes or (),
            is_private=bool(self.private),
        )


class Progress(Arguments):
    completed_tasks: list[str] | None = None
    current_task: str | None = None
    blockers: list[str] | None = Field(None, description="Replaces yours; [] clears them")


class UpdateArguments(Arguments):
    decisions: list[Decision] | None = None
    bugs: list[Bug] | None = None
    progress: Progress | None = None
    files_changed: list[str] | None = None
    summary: str = Field("", description="What was done")
    project: str | None = None
    private: bool | None = None


@tool(Effect.ADDS)
def update_context(app: Lorebank, call: Call, arguments: UpdateArguments) -> str:
    """Save progress and take a snapshot, with any decisions and bugs not saved yet. Call when you finish a
    task or a session."""
    progress = arguments.progress or Progress.parse({})
    decisions = [each.draft() for each in arguments.decisions or ()]
    bugs = [each.draft() for each in arguments.bugs or ()]
    report = SessionReport(
        decisions + bugs,
        progress.completed_tasks or (),
        progress.current_task,
        progress.blockers,
        arguments.files_changed or (),
        arguments.summary,
        bool(arguments.private),
    )
    saved = app.memories.save_session(call, report)
    ids = [each.record.id for each in saved.written]
    return as_json(
        {
            "project": _project_written_to(app, call, saved.snapshot.scope),
            "snapshot": saved.snapshot.id,
            "summary": saved.snapshot.summary,
            "decisions": ids[: len(decisions)],
            "bugs": ids[len(decisions) : len(report.drafts)],
            "progress": ids[len(report.drafts) :],
            **retired_by([each.record for each in saved.written]),
        }
    )


class DecisionArguments(Decision):
    context: str = Field("", description="Why")
    alternatives: list[str] | None = Field(None, description="What was rejected")
    supersedes: list[str] | None = Field(None, description="Record ids or note paths that this replaces")
    project: str | None = None

    unlisted = ()


@tool(Effect.ADDS)
def add_decision(app: Lorebank, call: Call, arguments: DecisionArguments) -> str:
    """Record a technical or architectural decision. Use as soon as one is made or reversed."""
    return _add(app, call, arguments.draft())


class BugArguments(Bug):
    """A bug on its own, whose file may tell its project."""

    error: str = Field("", description="As printed; recalls the fix when it recurs")
    status: str = Field("", description="open or fixed; a solution means fixed")
    project: str | None = None

    unlisted = ()

    def named_path(self) -> str | None:
        return (self.file.replace("\0", "") or None) if is_plausible_path(self.file) else None


@tool(Effect.ADDS)
def log_bug(app: Lorebank, call: Call, arguments: BugArguments) -> str:
    """Record a bug with its cause and solution. Use after finding or fixing one that could come back."""
    return _add(app, call, arguments.draft())


def _add(app: Lorebank, call: Call, draft: Draft) -> str:
    record = app.memories.add(call, draft)
    return as_json(
        {"id": record.id, "project": _project_written_to(app, call, record.scope)} | retired_by([record])
    )


def _project_written_to(app: Lorebank, call: Call, scope: str) -> str | None:
    try:
        return app.projects.name_of(scope)
    except StoreUnavailableError:
        # The write is stored, so the call must not fail.
        return call.project.name if call.project else call.project_name


class SearchArguments(Arguments):
    query: str
    type: str | None = Field(None, description="decision, bug, convention or progress")
    limit: int = 5
    project: str | None = Field(None, description="Project name, or * for all")


@tool(Effect.READS)
def search_memory(app: Lorebank, call: Call, arguments: SearchArguments) -> str:
    """Search the project's decisions, bugs, conventions and progress. Use to learn how something was
    handled before."""
    if call.caller.uses_original:
        call = replace(call, searches_everywhere=False)  # Memexa keeps each project to itself.
    results = app.search.records(
        call, arguments.query, RecordFilter(arguments.type), hit_limit(arguments.limit)
    )
    return search_items(call, results, Budget.of(call.caller))
