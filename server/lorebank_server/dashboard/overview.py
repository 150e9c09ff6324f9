"""The first page."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from lorebank_core.records.queries import RecordQuery
from lorebank_core.status import parts_of, status_of
from lorebank_core.values.records import HANDOFF
from lorebank_core.values.scopes import project_scope
from lorebank_server.dashboard.page import Page

_DAYS = 30
_SESSIONS = 5


def show(page: Page) -> Response:
    caller, records = page.caller, page.records
    status, scopes = status_of(page.services, caller), records.scopes.visible(caller)
    counts: Counter[str] = Counter()
    for (scope, _), count in records.queries.counts(scopes).items():
        counts[scope] += count
    rows = [
        {
            "name": project.name,
            "sources": [source for source in status.sources if source.project == project.name],
            "records": counts[scope],
            "latest": next(iter(records.snapshots.latest([scope], 1)), None),
        }
        for project in page.services.workspace.projects(caller)
        for scope in [project_scope(project.id)]
    ]
    days = [(datetime.now(UTC) - timedelta(days=ago)).date().isoformat() for ago in reversed(range(_DAYS))]
    changes = records.queries.activity(scopes, days[0])
    return page.render(
        "overview",
        status=status,
        parts=parts_of(page.services, status),
        rows=rows,
        handoffs=records.queries.total(RecordQuery(scopes, [HANDOFF])),
        activity=[(day, changes.get(day, 0)) for day in days],
        sessions=records.snapshots.latest(records.snapshots.scopes(caller), _SESSIONS),
    )
