"""Snapshots, the difference between two, and rollback."""

import hashlib
import re
from difflib import SequenceMatcher

from starlette.responses import Response

from lorebank_core.errors import ConflictError, InvalidInputError
from lorebank_core.values.history import RollbackPlan
from lorebank_core.values.records import LARGEST_ID, Body
from lorebank_server.dashboard.page import Page
from lorebank_server.dashboard.records import PAGE_SIZE

_MOST_CHANGES = 300
_LONGEST_COMPARED_TEXT = 5000


def show(page: Page) -> Response:
    scope, snapshots, number = page.scope(), page.records.snapshots, max(page.number("page", 1), 1)
    found = snapshots.latest(
        [scope] if scope else snapshots.scopes(page.caller), PAGE_SIZE + 1, (number - 1) * PAGE_SIZE
    )
    choices = snapshots.latest([scope], 500) if scope else []
    return page.render(
        "history",
        snapshots=found[:PAGE_SIZE],
        choices=choices,
        number=number,
        has_more=len(found) > PAGE_SIZE,
    )


def compare(page: Page) -> Response:
    snapshots = page.records.snapshots
    start = snapshots.get(page.caller, page.number("from"))
    end = snapshots.get(page.caller, page.number("to")) if page.text("to") else None
    if end and end.scope != start.scope:
        raise InvalidInputError("Choose two snapshots of one project.")
    found = snapshots.differences(start.scope, start.position, end.position if end else LARGEST_ID)
    changes = [_change(each.record.id, each.before, each.after) for each in found[:_MOST_CHANGES]]
    return page.render("diff", start=start, end=end, changes=changes, total=len(found))


def preview(page: Page) -> Response:
    plan = _plan(page)
    return page.render(
        "rollback",
        snapshot=page.records.snapshots.get(page.caller, page.number("id")),
        is_whole=page.text("mode") == "whole",
        plan=plan,
        is_allowed=page.caller.role >= plan.role,
        changes=[
            _change(step.record.id, step.record.body, step.target) for step in plan.steps[:_MOST_CHANGES]
        ],
        total=len(plan.steps),
        seal=_seal(plan),
    )


def roll_back(page: Page) -> Response:
    plan = _plan(page)
    page.caller.require(plan.role)
    if page.text("seal") != _seal(plan):
        raise ConflictError(
            "The project has changed since the preview, so nothing was done. Preview it again."
        )
    page.records.rollback.apply(page.caller, plan)
    page.services.engine.replay.on_backlog()
    return page.go("/history", project=page.records.scopes.name_of(plan.scope))


def _plan(page: Page) -> RollbackPlan:
    rollback = page.records.rollback
    make = rollback.to_snapshot if page.text("mode") == "whole" else rollback.of_snapshot
    return make(page.caller, page.number("id"))


def _seal(plan: RollbackPlan) -> str:
    """Ties a confirmation to the preview that was seen."""
    return hashlib.sha256(
        repr([(step.record.id, step.record.revision) for step in plan.steps]).encode()
    ).hexdigest()


def _change(record_id: int, before: Body | None, after: Body | None) -> dict[str, object]:
    old, new = (_words(body) for body in (before, after))
    if max(len(old), len(new)) > _LONGEST_COMPARED_TEXT:
        pieces = [("del", "".join(old)), ("ins", "".join(new))]
    else:
        pieces = [
            piece
            for step, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
            for piece in (
                [("span", "".join(old[a:b]))]
                if step == "equal"
                else [("del", "".join(old[a:b])), ("ins", "".join(new[c:d]))]
            )
        ]
    body = after or before
    verb = "changed" if old and new else "added" if new else "removed"
    return {
        "id": record_id,
        "kind": body and body.kind,
        "verb": verb,
        "pieces": [each for each in pieces if each[1]],
    }


def _words(body: Body | None) -> list[str]:
    if body is None or not body.is_active:
        return []
    return re.findall(r"\s*\S+", body.text + (f"\nTags: {', '.join(body.tags)}" if body.tags else ""))
