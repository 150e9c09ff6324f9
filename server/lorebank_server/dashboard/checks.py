"""The findings of `validate_context`."""

from starlette.responses import Response

from lorebank_core.context.validation import validate
from lorebank_server.dashboard.page import Page

_MOST_SHOWN = 100


def show(page: Page) -> Response:
    notices: list[str] = []
    known = page.services.workspace.projects(page.caller)
    name = page.text("project") or (known[0].name if len(known) == 1 else "")
    scope = page.records.scopes.of_call(page.caller, name) if name else None
    findings = validate(page.services, page.caller, scope, notices) if scope else []
    if len(findings) > _MOST_SHOWN:
        notices.append(f"These are the first {_MOST_SHOWN} of {len(findings):,}.")
    shown = [(each, [page.records.log.get(id_) for id_ in each.ids]) for each in findings[:_MOST_SHOWN]]
    return page.render("checks", project=name, is_checked=bool(scope), findings=shown, notices=notices)
