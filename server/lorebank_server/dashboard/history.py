"""Snapshots, the difference between two, and rollback."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from starlette.responses import Response

from lorebank_core.values.history import RollbackPlan
from lorebank_core.values.records import Body
from lorebank_server.dashboard.page import Page
from lorebank_server.dashboard.records import PAGE_SIZE

_MAX_CHOICES = 500
_MAX_CHANGES = 300
_LONGEST_COMPARED_TEXT = 5000


def show(page: Page) -> Response:
    call, number = page.call, max(page.number("page", 1), 1)
    found = page.app.history.snapshots(call, PAGE_SIZE + 1, (number - 1) * PAGE_SIZE)
    choices = page.app.history.snapshots(call, _MAX_CHOICES) if call.scope else []
    return page.render(
        "history",
        snapshots=found[:PAGE_SIZE],
        choices=choices,
        number=number,
        has_more=len(found) > PAGE_SIZE,
    )


def compare(page: Page) -> Response:
    end_id = page.number("to") if page.text("to") else None
    comparison = page.app.history.compare(page.call, page.number("from"), end_id)
    found, total = comparison.differences, comparison.counts.total()
    changes = [_change(each.record_id, each.before, each.after) for each in found[:_MAX_CHANGES]]
    return page.render("diff", start=comparison.start, end=comparison.end, changes=changes, total=total)


def preview(page: Page) -> Response:
    plan = _plan(page)
    return page.render(
        "rollback",
        snapshot=page.app.history.snapshot(page.call, page.number("id")),
        is_whole=page.text("mode") == "whole",
        plan=plan,
        is_allowed=page.caller.role >= plan.role,
        changes=[
            _change(step.record.id, step.record.body, step.target) for step in plan.steps[:_MAX_CHANGES]
        ],
        total=len(plan.steps),
        seal=plan.fingerprint,
    )


def roll_back(page: Page) -> Response:
    plan = _plan(page)
    page.app.history.roll_back(page.call, plan, previewed=page.text("seal"))
    return page.go("/history", project=page.project_name(plan.scope))


def _plan(page: Page) -> RollbackPlan:
    return page.app.history.plan_rollback(
        page.call, page.number("id"), whole_project=page.text("mode") == "whole"
    )


def _change(record_id: int, before: Body | None, after: Body | None) -> dict[str, object]:
    old, new = _words(before), _words(after)
    if old and new:
        verb = "changed"
    elif new:
        verb = "added"
    else:
        verb = "removed"
    body = after or before
    pieces = [(tag, text) for tag, text in _diff(old, new) if text]
    return {"id": record_id, "kind": body.kind if body else None, "verb": verb, "pieces": pieces}


def _diff(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Stretches of text, each with the HTML tag that says what became of it."""
    if max(len(old), len(new)) > _LONGEST_COMPARED_TEXT:
        yield from [("del", "".join(old)), ("ins", "".join(new))]
        return
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if operation == "equal":
            yield "span", "".join(old[old_start:old_end])
        else:
            yield "del", "".join(old[old_start:old_end])
            yield "ins", "".join(new[new_start:new_end])


def _words(body: Body | None) -> list[str]:
    if body is None or not body.is_active:
        return []
    return re.findall(r"\s*\S+", body.text + (f"\nTags: {', '.join(body.tags)}" if body.tags else ""))
