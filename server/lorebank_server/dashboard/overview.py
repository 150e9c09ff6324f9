"""The first page."""

from starlette.responses import Response

from lorebank_server.dashboard.page import Page


def show(page: Page) -> Response:
    status, overview = page.app.health.status(page.call), page.app.context.overview(page.call)
    return page.render(
        "overview",
        status=status,
        parts=page.app.health.parts(status),
        rows=overview.projects,
        handoffs=overview.open_handoffs,
        activity=overview.changes_per_day,
        sessions=overview.recent_sessions,
    )
