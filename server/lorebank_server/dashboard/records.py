"""Records and handoffs."""

from msgspec.structs import replace
from starlette.responses import Response

from lorebank_core.errors import LorebankError, NotFoundError
from lorebank_core.values.caller import Role
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.records import (
    EDITABLE_DETAILS,
    LIST_DETAILS,
    TEXT_DETAILS,
    Details,
    Record,
    State,
    listed,
)
from lorebank_core.values.writes import Draft, RecordUpdate
from lorebank_server.dashboard.page import Page, status_for
from lorebank_server.dashboard.rendering import render_markdown

PAGE_SIZE = 30

_STATES = [state for state in State if state is not State.PURGED]
_DETAILS = (*TEXT_DETAILS, "status")
_FIELDS = ("content", "type", "tags", *EDITABLE_DETAILS)
_MAX_OPEN = 200
_RECENTLY_CLOSED = 10


def browse(page: Page) -> Response:
    state = next((each for each in _STATES if each == page.text("state")), State.ACTIVE)
    filters = {name: page.text(name) for name in ("project", "type", "tag", "state")}
    call, number = page.filtered_call, max(page.number("page", 1), 1)
    chosen = RecordFilter(filters["type"], [filters["tag"]], state=state)
    found = page.app.memories.browse(call, chosen, PAGE_SIZE, (number - 1) * PAGE_SIZE)
    is_by_type = filters["type"] and not filters["tag"] and state is State.ACTIVE
    return page.render(
        "records",
        records=found.records,
        flags=page.app.context.flags(call, found.records),
        notes=page.app.search.typed_notes(call, filters["type"]) if is_by_type and number == 1 else [],
        total=found.total,
        number=number,
        has_more=number * PAGE_SIZE < found.total,
        filters=filters,
        states=_STATES,
        kinds=page.app.memories.kinds(call, state),
    )


def blank(page: Page) -> Response:
    page.caller.require(Role.WRITE)
    return page.render("new_record", fields=dict.fromkeys(_FIELDS, ""), error=None)


def add(page: Page) -> Response:
    draft = Draft(
        page.text("content"),
        _tags(page),
        page.text("type"),
        details=_details(page),
        is_private=bool(page.text("private")),
    )
    try:
        record = page.app.memories.add(page.app.resolve(page.caller, page.text("project") or None), draft)
    except LorebankError as error:  # The form comes back with what was typed.
        return page.render("new_record", status_for(error), fields=_typed(page), error=error)
    return _go_to(page, record)


def show(page: Page, error: LorebankError | None = None) -> Response:
    record = page.app.memories.get(page.call, page.number("id"))
    body = record.body
    stored = {name: getattr(body.details, name) for name in _DETAILS} | {
        "content": body.content,
        "type": body.kind,
        "tags": ", ".join(body.tags),
        **{name: "\n".join(getattr(body.details, name)) for name in LIST_DETAILS},
    }
    flags = page.app.context.flags(page.call, [record])[record.id]
    for flag in flags:
        if flag.key == page.text("fix"):  # The form then has the fix, for a person to check and save.
            stored = {name: flag.applied_to(text) for name, text in stored.items()}
    return page.render(
        "record",
        status_for(error) if error else 200,
        record=record,
        flags=flags,
        html=render_markdown(body.content),
        revisions=page.app.history.revisions_of(page.call, record.id)[::-1],
        fields=_typed(page) if error else stored,
        error=error,
    )


def edit(page: Page) -> Response:
    body = page.app.memories.get(page.call, page.number("id")).body
    try:
        update = RecordUpdate(
            content=page.text("content"),
            # A tag may hold a comma, which the form cannot show.
            tags=None if page.text("tags") == ", ".join(body.tags) else _tags(page),
            kind=page.text("type"),
            details={name: getattr(_details(page), name) for name in EDITABLE_DETAILS},
            expected_revision=page.number("revision"),
        )
        return _go_to(page, page.app.memories.update(page.call, page.number("id"), update))
    except LorebankError as error:
        return show(page, error)


def delete(page: Page) -> Response:
    shown_revision = page.number("revision") if page.text("revision") else None
    return _go_to(page, page.app.memories.delete(page.call, page.number("id"), shown_revision))


def supersede(page: Page) -> Response:
    return _go_to(page, page.app.memories.supersede(page.call, page.number("id"), page.number("by")))


def restore(page: Page) -> Response:
    page.app.history.restore_record(page.call, page.number("id"), page.number("revision"))
    return page.go(f"/records/{page.number('id')}")


def handoffs(page: Page) -> Response:
    call, memories = page.filtered_call, page.app.memories
    return page.render(
        "handoffs",
        handoffs=[(each, render_markdown(each.body.content)) for each in memories.handoffs(call, _MAX_OPEN)],
        closed=memories.handoffs(call, _RECENTLY_CLOSED, state=State.CLOSED),
    )


def acknowledge(page: Page) -> Response:
    return _go_to(page, page.app.memories.acknowledge(page.call, page.number("id")))


def _go_to(page: Page, record: Record | None) -> Response:
    if record is None:
        raise NotFoundError("There is no such active record. Somebody may have just removed it.")
    return page.go(f"/records/{record.id}")


def _typed(page: Page) -> dict[str, str]:
    return {name: page.text(name) for name in _FIELDS}


def _tags(page: Page) -> list[str]:
    return page.text("tags").split(",")


def _details(page: Page) -> Details:
    lists = {name: listed(page.text(name).split("\n")) for name in LIST_DETAILS}
    return replace(Details(), **lists, **{name: page.text(name) for name in _DETAILS})
