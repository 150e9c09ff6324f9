"""Records and handoffs."""

from dataclasses import replace

from starlette.responses import Response

from lorebank_core.errors import InvalidInputError, LorebankError, NotFoundError
from lorebank_core.records.checks import kind_of
from lorebank_core.records.queries import RecordQuery
from lorebank_core.values.caller import Role
from lorebank_core.values.records import HANDOFF, Details, Record, State
from lorebank_core.values.writes import Draft
from lorebank_server.dashboard.page import Page, status_for
from lorebank_server.dashboard.rendering import render_markdown

PAGE_SIZE = 30

_STATES = [state for state in State if state is not State.PURGED]
_DETAILS = ("context", "cause", "solution", "file")
_FIELDS = ("content", "type", "tags", "alternatives", *_DETAILS)
_RECENTLY_CLOSED = 10


def browse(page: Page) -> Response:
    state = next((each for each in _STATES if each == page.text("state")), State.ACTIVE)
    filters = {name: page.text(name) for name in ("project", "type", "tag", "state")}
    selection = page.records.selection(page.caller, page.scope(), filters["type"], [filters["tag"]])
    selection, number = replace(selection, state=state), max(page.number("page", 1), 1)
    total = page.records.queries.total(selection)
    return page.render(
        "records",
        records=page.records.queries.newest(selection, PAGE_SIZE, (number - 1) * PAGE_SIZE),
        total=total,
        number=number,
        has_more=number * PAGE_SIZE < total,
        filters=filters,
        states=_STATES,
        kinds=sorted({kind for _, kind in page.records.queries.counts(selection.scopes, state)}),
    )


def blank(page: Page) -> Response:
    page.caller.require(Role.WRITE)
    return page.render("new_record", fields=dict.fromkeys(_FIELDS, ""), error=None)


def add(page: Page) -> Response:
    try:
        kind = kind_of(page.text("type"))
        draft = Draft(page.text("content"), _tags(page), kind, page.text("project") or None, _details(page))
        record = page.records.writer.add(page.caller, draft).record
    except LorebankError as error:  # The form comes back with what was typed.
        return page.render("new_record", status_for(error), fields=_typed(page), error=error)
    return _changed(page, record)


def show(page: Page, error: LorebankError | None = None) -> Response:
    record = page.records.queries.get(page.caller, page.number("id"))
    body = record.body
    stored = {name: getattr(body.details, name) for name in _DETAILS} | {
        "content": body.content,
        "type": body.kind,
        "tags": ", ".join(body.tags),
        "alternatives": "\n".join(body.details.alternatives),
    }
    return page.render(
        "record",
        status_for(error) if error else 200,
        record=record,
        html=render_markdown(body.content),
        revisions=page.records.log.revisions(record.id)[::-1],
        fields=_typed(page) if error else stored,
        error=error,
    )


def edit(page: Page) -> Response:
    body = page.records.queries.get(page.caller, page.number("id")).body
    try:
        record = page.records.writer.update(
            page.caller,
            page.number("id"),
            content=page.text("content"),
            # A tag may hold a comma, which the form cannot show.
            tags=None if page.text("tags") == ", ".join(body.tags) else _tags(page),
            kind=kind_of(page.text("type")),
            details=_details(page),
            expected_revision=page.number("revision"),
        )
        return _changed(page, record)
    except LorebankError as error:
        return show(page, error)


def delete(page: Page) -> Response:
    return _changed(page, page.records.writer.delete(page.caller, page.number("id")))


def supersede(page: Page) -> Response:
    return _changed(page, page.records.writer.retire(page.caller, page.number("id"), page.number("by")))


def restore(page: Page) -> Response:
    rollback = page.records.rollback
    plan = rollback.of_record(page.caller, page.number("id"), page.number("revision"))
    if not plan.steps:
        raise InvalidInputError("The record is already as it was at that revision.")
    rollback.apply(page.caller, plan)
    return _changed(page, page.records.log.get(page.number("id")))


def handoffs(page: Page) -> Response:
    selection = RecordQuery(page.records.scopes.visible(page.caller, page.scope()), [HANDOFF])
    queries = page.records.queries
    return page.render(
        "handoffs",
        handoffs=[
            (each, render_markdown(each.body.content)) for each in queries.last_changed(selection, 200)
        ],
        closed=queries.last_changed(replace(selection, state=State.CLOSED), _RECENTLY_CLOSED),
    )


def acknowledge(page: Page) -> Response:
    return _changed(page, page.records.writer.acknowledge(page.caller, page.number("id")))


def _changed(page: Page, record: Record | None) -> Response:
    if record is None:
        raise NotFoundError("There is no such active record. Somebody may have just removed it.")
    page.services.engine.record_search.publish([record])
    return page.go(f"/records/{record.id}")


def _typed(page: Page) -> dict[str, str]:
    return {name: page.text(name) for name in _FIELDS}


def _tags(page: Page) -> list[str]:
    return page.text("tags").split(",")


def _details(page: Page) -> Details:
    alternatives = tuple(filter(str.strip, page.text("alternatives").split("\n")))
    return Details(alternatives=alternatives, **{name: page.text(name) for name in _DETAILS})
