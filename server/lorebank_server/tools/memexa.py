"""Memexa's tools that write, and its search."""

from pydantic import Field

from lorebank_core.records.session import save_session
from lorebank_core.values.records import BUG, DECISION, Details
from lorebank_core.values.writes import Draft, SessionReport
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import announce, search_items
from lorebank_server.tools.tool import Call, Effect, Reply, tool


class Decision(Arguments):
    decision: str
    context: str = ""
    alternatives: list[str] | None = None
    supersedes: int | None = None

    def draft(self) -> Draft:
        details = Details(
            context=self.context, alternatives=tuple(filter(str.strip, self.alternatives or ()))
        )
        return Draft(self.decision, kind=DECISION, details=details, supersedes=self.supersedes)


class Bug(Arguments):
    description: str
    cause: str = ""
    solution: str = ""
    file: str = ""
    supersedes: int | None = None

    def draft(self) -> Draft:
        details = Details(cause=self.cause, solution=self.solution, file=self.file)
        return Draft(self.description, kind=BUG, details=details, supersedes=self.supersedes)


class Progress(Arguments):
    completed_tasks: list[str] | None = None
    current_task: str | None = None
    blockers: list[str] | None = Field(None, description="Replaces your earlier ones; [] clears them")


class UpdateArguments(Arguments):
    decisions: list[Decision] | None = None
    bugs: list[Bug] | None = None
    progress: Progress | None = None
    files_changed: list[str] | None = None
    summary: str = Field("", description="One line on what this session did")
    project: str | None = None


@tool(Effect.ADDS)
def update_context(call: Call, arguments: UpdateArguments) -> Reply:
    """Save a session's decisions, bugs and progress at once, and take a snapshot. Call when you finish a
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
    )
    saved = save_session(call.records, call.caller, arguments.project, report)
    announce(call, saved.written, saved.closed)
    ids = [each.record.id for each in saved.written]
    return Reply.json(
        {
            "project": call.records.scopes.name_of(saved.snapshot.scope),
            "snapshot": saved.snapshot.id,
            "summary": saved.snapshot.summary,
            "decisions": ids[: len(decisions)],
            "bugs": ids[len(decisions) : len(report.drafts)],
            "progress": ids[len(report.drafts) :],
        }
    )


class DecisionArguments(Decision):
    context: str = Field("", description="Why")
    alternatives: list[str] | None = Field(None, description="What was rejected")
    supersedes: int | None = Field(None, description="Id of the decision that this replaces")
    project: str | None = None


@tool(Effect.ADDS)
def add_decision(call: Call, arguments: DecisionArguments) -> Reply:
    """Record a technical or architectural decision. Use as soon as one is made or reversed."""
    return _add(call, arguments.draft(), arguments.project)


class BugArguments(Bug):
    project: str | None = None


@tool(Effect.ADDS)
def log_bug(call: Call, arguments: BugArguments) -> Reply:
    """Record a bug with its cause and solution. Use after fixing one that could come back."""
    return _add(call, arguments.draft(), arguments.project)


def _add(call: Call, draft: Draft, project: str | None) -> Reply:
    records = call.records
    with records.writer.transaction(call.caller):
        follows_older = draft.supersedes is not None and not project
        path = draft.details.file.replace("\0", "") or None
        scope = None if follows_older else records.scopes.required(call.caller, project, path, create=True)
        written = records.writer.add(call.caller, draft, scope)
    announce(call, [written])
    return Reply.json({"id": written.record.id, "project": records.scopes.name_of(written.record.scope)})


class SearchArguments(Arguments):
    query: str
    type: str | None = Field(None, description="decision, bug, convention or progress")
    limit: int = 5
    project: str | None = Field(None, description="Project name, or * for all")


@tool(Effect.READS)
def search_memory(call: Call, arguments: SearchArguments) -> Reply:
    """Search the project's decisions, bugs, conventions and progress. Use to learn how something was
    handled before."""
    scope = call.records.scopes.for_reading(call.caller, arguments.project, call.notices)
    selection = call.records.selection(call.caller, scope, arguments.type)
    return Reply(search_items(call, arguments.query, selection, arguments.limit))
