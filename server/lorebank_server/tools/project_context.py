"""Memexa's tools that report on a project as a whole."""

from collections import Counter
from itertools import zip_longest
from typing import Any

from pydantic import Field

from lorebank_core.context.briefing import brief
from lorebank_core.context.validation import validate
from lorebank_core.records.queries import RecordQuery
from lorebank_core.text import count_of, one_line
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import BLOCKER, COMPLETED, CURRENT_TASK, HANDOFF, Body
from lorebank_core.values.times import age_of
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import budget_of
from lorebank_server.tools.tool import REPLY_BUDGET, Call, Effect, Reply, as_json, tool

_RECENT = 5
_RESERVE = 200


class ProjectArguments(Arguments):
    project: str | None = None

    def scope(self, call: Call) -> str:
        return call.records.scopes.for_reading(call.caller, self.project, call.notices, required=True) or ""


class ContextArguments(ProjectArguments):
    task_hint: str = Field("", description="What you are about to work on")
    max_tokens: int | None = Field(None, ge=25, description="Default 2000")


@tool(Effect.READS)
def get_context(call: Call, arguments: ContextArguments) -> Reply:
    """Load a project's handoffs, current task, conventions, decisions, bugs and brief. Call this first in
    every session."""
    budget = budget_of(arguments.max_tokens)
    briefing = brief(call.services, call.caller, arguments.project, arguments.task_hint, budget)
    return Reply(briefing.text, briefing.notices)


class CompareArguments(ProjectArguments):
    n: int = Field(1, ge=1, description="1 is the latest snapshot")


@tool(Effect.READS)
def compare_sessions(call: Call, arguments: CompareArguments) -> Reply:
    """Show what was added, changed and removed since the n-th latest snapshot. Use to catch up."""
    scope, snapshots = arguments.scope(call), call.records.snapshots
    since = next(iter(snapshots.latest([scope], 1, arguments.n - 1, taken_only=True)), None)
    if since is None:
        have = count_of(snapshots.count(scope), "snapshot")
        call.notices.append(f"The project has {have}, so this compares with its empty start.")
    lists: dict[str, list[Any]] = {"added": [], "changed": [], "removed": []}
    for each in snapshots.differences(scope, since.position if since else 0):
        item = {"id": each.record.id, **_told(each.after or each.before)}
        if each.before and each.after:
            lists["changed"].append(item | {"before": _told(each.before)})
        else:
            lists["added" if each.after else "removed"].append(item)
    result = {
        "project": call.records.scopes.name_of(scope),
        "since": since and _snapshot_item(since),
        "counts": {name: len(items) for name, items in lists.items()},
    }
    return _within_budget(call, result, lists, "Use a smaller n, or `lorebank history`.")


@tool(Effect.READS)
def get_project_status(call: Call, arguments: ProjectArguments) -> Reply:
    """Summarise a project's progress, recent sessions and record counts. Use for a quick overview."""
    scope, records = arguments.scope(call), call.records

    def newest(kind: str, limit: int) -> list[dict[str, Any]]:
        return [
            {"id": r.id, "content": one_line(r.body.content), "author": r.author, "age": age_of(r.updated_at)}
            for r in records.queries.last_changed(RecordQuery([scope], [kind]), limit)
        ]

    result = {
        "project": records.scopes.name_of(scope),
        "counts": {
            kind: count for (_, kind), count in Counter(records.queries.counts([scope])).most_common(30)
        },
        "open_handoffs": records.queries.total(RecordQuery([scope], [HANDOFF])),
        "snapshots": records.snapshots.count(scope),
    }
    lists = {
        "current_tasks": newest(CURRENT_TASK, 50),
        "blockers": newest(BLOCKER, 50),
        "recently_completed": newest(COMPLETED, _RECENT),
        "recent_sessions": [_snapshot_item(each) for each in records.snapshots.latest([scope], _RECENT)],
    }
    return _within_budget(call, result, lists, "memory_list has them all.")


@tool(Effect.READS)
def validate_context(call: Call, arguments: ProjectArguments) -> Reply:
    """Find conflicting decisions, duplicates, old blockers, vanished files and faults in the bank. Use
    when records disagree, or to tidy up."""
    scope = arguments.scope(call)
    findings = validate(call.services, call.caller, scope, call.notices)
    result = {
        "project": call.records.scopes.name_of(scope),
        "counts": Counter(each.kind for each in findings),
    }
    # One of each kind comes before the second of any, so that a cut leaves every kind in sight.
    by_kind = [
        [each for each in findings if each.kind == kind] for kind in dict.fromkeys(f.kind for f in findings)
    ]
    ordered = [each for turn in zip_longest(*by_kind) for each in turn if each]
    return _within_budget(call, result, {"findings": ordered}, "Mend these and call again.")


def _told(body: Body | None) -> dict[str, Any]:
    return {"type": body.kind, "content": one_line(body.text), "tags": body.tags[:10]} if body else {}


def _snapshot_item(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "snapshot": snapshot.id,
        "at": snapshot.at,
        "author": snapshot.author,
        "agent": snapshot.client,
        "summary": one_line(snapshot.summary),
        "files_changed": [one_line(path, 100) for path in snapshot.files[:10]],
        "in_progress": snapshot.in_progress,
    }


def _within_budget(call: Call, result: dict[str, Any], lists: dict[str, list[Any]], advice: str) -> Reply:
    """Cuts every list to the same greatest length that fits."""
    room = REPLY_BUDGET - _RESERVE - sum(len(notice) + 1 for notice in call.notices)
    length = min(max(map(len, lists.values())), 200)
    while (
        len(text := as_json(result | {name: items[:length] for name, items in lists.items()})) > room
        and length
    ):
        length -= 1 + length // 10
    if missing := sum(len(items[length:]) for items in lists.values()):
        call.notices.append(f"{count_of(missing, 'item')} left out to fit. {advice}")
    return Reply(text)
