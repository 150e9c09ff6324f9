"""ContextBridge's JSON routes."""

from starlette.responses import JSONResponse

from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.projects import EVERY_PROJECT
from lorebank_core.values.records import Record
from lorebank_server.dashboard.page import Page
from lorebank_server.tools.context_bridge import model_name


def stats(page: Page) -> JSONResponse:
    totals = page.app.memories.totals(page.call)
    return JSONResponse(
        {
            "model": model_name(page.app.health.model()),
            "totalCount": totals.active + totals.inactive,
            "activeCount": totals.active,
            "deletedCount": totals.inactive,
        }
    )


def handoffs(page: Page) -> JSONResponse:
    found = page.app.memories.handoffs(page.app.resolve(page.caller, EVERY_PROJECT))
    return JSONResponse([_item(page, each) | {"expiresAt": each.body.expires_at} for each in found])


def memories(page: Page) -> JSONResponse:
    number, size = max(page.number("page", 1), 1), min(max(page.number("pageSize", 20), 1), 100)
    call, chosen = page.filtered_call, RecordFilter(tags=[page.text("tag")])
    found: list[tuple[Record, float | None]]
    if query := page.text("q").strip():
        matches = page.app.search.records(call, query, chosen, size).matches
        found = [(record, hit.score.distance) for record, hit in matches]
        number, total = 1, len(found)
    else:
        listed = page.app.memories.browse(call, chosen, size, (number - 1) * size)
        found, total = [(record, None) for record in listed.records], listed.total
    items = [
        _item(page, record) | {"tags": record.body.tags, "updatedAt": record.updated_at, "distance": distance}
        for record, distance in found
    ]
    return JSONResponse({"totalCount": total, "page": number, "pageSize": size, "items": items})


def _item(page: Page, record: Record) -> dict[str, object]:
    project = page.project_name(record.scope)
    return {
        "id": record.id,
        "content": record.body.content,
        "project": project,
        "createdAt": record.created_at,
    }
