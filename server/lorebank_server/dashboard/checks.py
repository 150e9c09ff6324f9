"""The findings of `validate_context`, and dismissing flags."""

from starlette.responses import Response

from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_server.dashboard.page import Page

_PAGE_SIZE = 100


def show(page: Page) -> Response:
    name = page.chosen_project()
    call = page.app.resolve(page.caller, name or EVERY_PROJECT)
    call.require_known_project()
    findings = page.app.context.validate(call).findings if call.scope else []
    number = max(page.number("page", 1), 1)
    own = findings[(number - 1) * _PAGE_SIZE : number * _PAGE_SIZE]
    shown = [(each, [page.app.memories.get(call, id_) for id_ in each.ids]) for each in own]
    return page.render(
        "checks",
        project=name,
        is_checked=bool(call.scope),
        findings=shown,
        number=number,
        has_more=number * _PAGE_SIZE < len(findings),
        dismissals=page.app.context.dismissals(call),
        notices=call.notices,
    )


def dismiss(page: Page) -> Response:
    page.app.context.dismiss(page.call, page.text("key"), page.text("description"))
    return page.go("/checks", project=page.text("project"))


def undo_dismissal(page: Page) -> Response:
    page.app.context.undo_dismissal(page.call, page.text("key"))
    return page.go("/checks", project=page.text("project"))
