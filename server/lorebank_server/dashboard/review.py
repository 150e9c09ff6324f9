"""The review queue, and dismissing flags."""

from collections import Counter

from starlette.responses import Response

from lorebank_core.errors import InvalidInputError
from lorebank_core.values.caller import Role
from lorebank_core.values.review import Reason, Verdict
from lorebank_server.dashboard.page import Page

PAGE_SIZE = 30

_NOTE = "note"


def show(page: Page, to_publish: list[int] | None = None) -> Response:
    name = page.chosen_project()
    call = page.project_call()
    queue = page.app.review.queue(call) if call.scope else []
    kinds = [each.record.body.kind if each.record else _NOTE for each in queue]
    authors = [each.record.author if each.record else "" for each in queue]
    filters = {key: page.text(key) for key in ("reason", "type", "author")}
    chosen = [
        item
        for item, kind, author in zip(queue, kinds, authors, strict=True)
        if filters["reason"] in ("", *item.reasons)
        and filters["type"] in ("", kind)
        and filters["author"] in ("", author)
    ]
    last = max(-(-len(chosen) // PAGE_SIZE), 1)
    number = min(max(page.number("page", 1), 1), last)
    counts = Counter(reason for each in queue for reason in each.reasons)
    return page.render(
        "review",
        project=name,
        is_checked=bool(call.scope),
        items=chosen[(number - 1) * PAGE_SIZE : number * PAGE_SIZE],
        total=len(chosen),
        number=number,
        has_more=number < last,
        filters=filters | {"project": name},
        reasons=[each for each in Reason if counts[each] or each == filters["reason"]],
        kinds=sorted(set(kinds)),
        authors=sorted(set(authors) - {""}),
        dismissals=page.app.context.dismissals(call),
        notices=call.notices,
        to_publish=to_publish,
    )


def settle(page: Page) -> Response:
    """Acts on the ticked items, or on the one whose own button was pressed."""
    page.caller.require(Role.WRITE)
    action, _, own = page.text("action").partition(" ")
    chosen = [own] if own else page.form.getlist("item")
    if not chosen or action not in (*Verdict, "publish"):
        raise InvalidInputError("Tick at least one item, and then choose what to do with it.")
    ids = [int(each) for each in chosen if each.isdecimal() and len(each) < 19]
    if action == "publish":  # The files belong in the user's checkout, which a server does not write to.
        return show(page, to_publish=ids)
    paths = [each for each in chosen if not each.isdecimal()]
    page.app.review.settle(page.call, Verdict(action), ids, paths)
    return page.go("/review", project=page.text("project"))


def dismiss(page: Page) -> Response:
    page.app.context.dismiss(page.call, page.text("key"), page.text("description"))
    return page.go("/review", project=page.text("project"))


def undo_dismissal(page: Page) -> Response:
    page.app.context.undo_dismissal(page.call, page.text("key"))
    return page.go("/review", project=page.text("project"))
