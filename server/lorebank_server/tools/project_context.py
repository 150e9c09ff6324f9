"""Memexa's tools that report on a project as a whole."""

from collections import Counter
from functools import partial
from itertools import zip_longest
from typing import Any

from msgspec.structs import asdict
from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.replies.budget import Budget
from lorebank_core.replies.size import size_of
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import Body, Record
from lorebank_core.values.times import age_of
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.briefing_reply import briefing_reply
from lorebank_server.tools.tool import Effect, as_json, tool

_LONGEST_LIST = 200
_RESERVE = 200
_NOTICES_RESERVE = 300
"""Pages must not shift with the notices, so those get a fixed room."""


class ProjectArguments(Arguments):
    project: str | None = None


class ContextArguments(ProjectArguments):
    task_hint: str = Field("", description="What you are about to work on")
    max_tokens: int | None = Field(None, ge=25, description="Default 2000")


@tool(Effect.READS)
def get_context(app: Lorebank, call: Call, arguments: ContextArguments) -> str:
    """Load a project's handoffs, current task, conventions, decisions and bugs. Call once at the start,
    unless a hook has given you its context."""
    budget = Budget.of(call.caller, arguments.max_tokens)
    return briefing_reply(call, app.context.briefing(call, arguments.task_hint, budget.size), budget)


class CompareArguments(ProjectArguments):
    n: int = Field(1, ge=1, description="1 is the latest snapshot")


@tool(Effect.READS)
def compare_sessions(app: Lorebank, call: Call, arguments: CompareArguments) -> str:
    """Show what was added, changed and removed since the n-th latest snapshot. Use to catch up."""
    comparison = app.history.changes_since(call, arguments.n)
    lists: dict[str, list[Any]] = {"added": [], "changed": [], "removed": []}
    for each in comparison.differences:
        item = {"id": each.record_id, **_body_item(each.after or each.before)}
        if each.before and each.after:
            item["before"] = _body_item(each.before)
        lists[each.verb].append(item)
    result = {
        "project": app.projects.name_of(comparison.scope),
        "since": _snapshot_item(comparison.start) if comparison.start else None,
        "counts": {verb: comparison.counts[verb] for verb in lists},
    }
    return _with_lists(
        call, result, lists, "Use a smaller n, or `lorebank history`.", comparison.counts.total()
    )


@tool(Effect.READS)
def get_project_status(app: Lorebank, call: Call, arguments: ProjectArguments) -> str:
    """Summarise a project's progress, recent sessions and record counts. Use for a quick overview."""
    status = app.context.status(call)
    result = {
        "project": status.project,
        "counts": dict(status.counts.most_common(30)),
        "open_handoffs": status.open_handoffs,
        "snapshots": status.snapshots,
    }
    lists = {
        "current_tasks": [_progress_item(record) for record in status.current_tasks],
        "blockers": [_progress_item(record) for record in status.blockers],
        "recently_completed": [_progress_item(record) for record in status.recently_completed],
        "recent_sessions": [_snapshot_item(each) for each in status.recent_sessions],
    }
    advice = "memory_list has them all." if "memory_list" in call.caller.tools else "A search finds them."
    return _with_lists(call, result, lists, advice)


class ValidateArguments(ProjectArguments):
    page: int = Field(1, ge=1)


@tool(Effect.READS)
def validate_context(app: Lorebank, call: Call, arguments: ValidateArguments) -> str:
    """Find conflicting decisions, duplicates, old blockers, outdated notes and faults in the bank. Use
    when records disagree, or to tidy up."""
    validation = app.context.validate(call)
    counts = Counter(each.kind for each in validation.findings)
    # One of each kind comes before the second of any, so that a cut leaves every kind in sight.
    by_kind = [[each for each in validation.findings if each.kind == kind] for kind in counts]
    ordered = [each for turn in zip_longest(*by_kind) for each in turn if each]
    result = {"project": validation.project, "counts": counts}
    items = [{name: value for name, value in asdict(each).items() if name != "key"} for each in ordered]
    budget = Budget.of(call.caller).without([as_json(result)], _RESERVE + _NOTICES_RESERVE)
    shown: list[dict[str, Any]] = []
    for _ in range(min(arguments.page, len(items) + 1)):
        items = items[len(shown) :]
        most = min(len(items), _LONGEST_LIST)
        shown = items[: budget.most_that_fit(most, partial(_size_of_first, items)) or 1]
    if rest := len(items) - len(shown):
        call.notices.append(f"{count_of(rest, 'item')} left out to fit. Ask for page {arguments.page + 1}.")
    return as_json(result | {"findings": shown})


def _size_of_first(items: list[dict[str, Any]], count: int) -> int:
    return size_of(as_json(items[:count]))


def _progress_item(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "content": one_line(record.body.content),
        "author": record.author,
        "age": age_of(record.updated_at),
        "branch": record.body.details.branch or None,
    }


def _body_item(body: Body | None) -> dict[str, Any]:
    if body is None:
        return {}
    item = {"type": body.kind, "content": one_line(body.text), "tags": body.tags[:10]}
    return item | {"status": body.bug_status} if body.bug_status else item


def _snapshot_item(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "snapshot": snapshot.id,
        "at": snapshot.at,
        "author": snapshot.author,
        "agent": snapshot.client,
        "summary": one_line(snapshot.summary),
        "files_changed": [one_line(path, 100) for path in snapshot.files[:10]],
        "in_progress": snapshot.in_progress,
        "branch": snapshot.branch,
    }


def _with_lists(
    call: Call, result: dict[str, Any], lists: dict[str, list[Any]], advice: str, total: int = 0
) -> str:
    """The result as JSON, with every list cut to the same greatest length that fits.

    `total` counts the items of lists that are cut already.
    """

    def render(count: int) -> str:
        return as_json(result | {name: items[:count] for name, items in lists.items()})

    longest = min(max(map(len, lists.values())), _LONGEST_LIST)
    budget = Budget.of(call.caller).without(call.notices, _RESERVE)
    count = budget.most_that_fit(longest, lambda count: size_of(render(count)))
    shown = sum(len(items[:count]) for items in lists.values())
    if missing := (total or sum(map(len, lists.values()))) - shown:
        call.notices.append(f"{count_of(missing, 'item')} left out to fit. {advice}")
    return render(count)
