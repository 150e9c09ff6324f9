"""ContextBridge's JSON routes."""

from starlette.responses import JSONResponse

from lorebank_core.records.queries import RecordQuery
from lorebank_core.search.ranking import distance_of
from lorebank_core.values.records import HANDOFF, Record
from lorebank_server.dashboard.page import Page
from lorebank_server.tools.context_bridge import model_name


def stats(page: Page) -> JSONResponse:
    active, inactive = page.records.queries.totals(page.records.scopes.visible(page.caller))
    counts = {"totalCount": active + inactive, "activeCount": active, "deletedCount": inactive}
    return JSONResponse({"model": model_name(page.services.engine.embedder), **counts})


def handoffs(page: Page) -> JSONResponse:
    found = page.records.queries.last_changed(
        RecordQuery(page.records.scopes.visible(page.caller), [HANDOFF])
    )
    return JSONResponse([_item(page, each) | {"expiresAt": each.body.expires_at} for each in found])


def memories(page: Page) -> JSONResponse:
    number, size = max(page.number("page", 1), 1), min(max(page.number("pageSize", 20), 1), 100)
    selection = page.records.selection(page.caller, page.scope(), tags=[page.text("tag")])
    found: list[tuple[Record, float | None]]
    if query := page.text("q").strip():
        hits = page.services.engine.record_search.search(query, selection, size).hits
        found = [(hit.record, distance_of(hit.ranked.score, page.services.settings.fusion)) for hit in hits]
        number, total = 1, len(found)
    else:
        found = [(each, None) for each in page.records.queries.newest(selection, size, (number - 1) * size)]
        total = page.records.queries.total(selection)
    items = [
        _item(page, record) | {"tags": record.body.tags, "updatedAt": record.updated_at, "distance": distance}
        for record, distance in found
    ]
    return JSONResponse({"totalCount": total, "page": number, "pageSize": size, "items": items})


def _item(page: Page, record: Record) -> dict[str, object]:
    project = page.records.scopes.name_of(record.scope)
    return {
        "id": record.id,
        "content": record.body.content,
        "project": project,
        "createdAt": record.created_at,
    }
