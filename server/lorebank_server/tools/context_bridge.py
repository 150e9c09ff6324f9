"""ContextBridge's tools for memories."""

from dataclasses import replace

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError
from lorebank_core.replies.budget import Budget
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.records import EDITABLE_DETAILS, LIST_DETAILS, TEXT_DETAILS, Details, listed
from lorebank_core.values.status import ModelInfo
from lorebank_core.values.writes import Draft, RecordUpdate
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import (
    as_in_original,
    by_ids,
    hit_limit,
    items_of,
    notes_field,
    page_of,
    retired_by,
    search_items,
)
from lorebank_server.tools.tool import Effect, as_json, tool

MAX_PAGE_SIZE = 1000


def model_name(model: ModelInfo) -> str:
    """The model's name, as the original spells it."""
    return "all-MiniLM-L6-v2-INT8" if model.is_built_in else model.name


class Memory(Arguments):
    content: str
    tags: list[str] | None = None
    project: str | None = None
    supersedes: list[str] | None = None
    private: bool | None = None
    applies_to: list[str] | None = None
    commands: list[str] | None = None

    def draft(self) -> Draft:
        return Draft(
            self.content,
            self.tags or (),
            details=Details(applies_to=listed(self.applies_to), commands=listed(self.commands)),
            supersedes=self.supersedes or (),
            is_private=bool(self.private),
        )


class WriteArguments(Memory):
    tags: list[str] | None = Field(
        None, description="Such as type:decision|preference|convention|pattern|reference"
    )
    project: str | None = Field(None, description="Project name, or global to share with all")
    supersedes: list[str] | None = Field(None, description="Ids or note paths that it corrects")
    private: bool | None = Field(None, description="Only you will see it")
    applies_to: list[str] | None = Field(None, description="Globs of the files it is for")
    commands: list[str] | None = Field(None, description="How a command starts: shown before it runs")


@tool(Effect.ADDS)
def memory_write(app: Lorebank, call: Call, arguments: WriteArguments) -> str:
    """Remember a fact, a preference, or a decision with its reason. Use as soon as you learn something
    that a later session will need."""
    record = app.memories.add(call, arguments.draft())
    return as_json({"id": record.id} | retired_by([record]))


class BatchArguments(Arguments):
    memories: list[Memory]
    project: str | None = None
    private: bool | None = None


@tool(Effect.ADDS)
def memory_batch_write(app: Lorebank, call: Call, arguments: BatchArguments) -> str:
    """Remember several facts, all or none. Use instead of many memory_write calls."""
    drafts = [
        replace(each.draft(), project=each.project, is_private=bool(each.private or arguments.private))
        for each in arguments.memories
    ]
    records = app.memories.add_all(call, drafts)
    return as_json({"ids": [record.id for record in records]} | retired_by(records))


class Filters(Arguments):
    """The filters that searching and listing share."""

    project: str | None = Field(None, description="Project name, or * for all")
    tags: list[str] | None = Field(None, description="Any of these")
    type: str | None = Field(None, description="Such as decision, bug, convention, progress")
    since: str | None = Field(None, description="Created on or after this ISO date")
    until: str | None = None

    def chosen(self) -> RecordFilter:
        return RecordFilter(self.type, self.tags or (), self.since, self.until)


class SearchArguments(Filters):
    query: str
    limit: int = 10
    max_tokens: int | None = Field(None, ge=100)


@tool(Effect.READS)
def memory_search(app: Lorebank, call: Call, arguments: SearchArguments) -> str:
    """Search saved memories, decisions and bugs, nearest first. Use for records only, or with filters."""
    results = app.search.records(
        as_in_original(call), arguments.query, arguments.chosen(), hit_limit(arguments.limit)
    )
    return search_items(call, results, Budget.of(call.caller, arguments.max_tokens))


class ListArguments(Filters):
    page: int = 1
    page_size: int = Field(20, alias="pageSize")
    ids: list[int] | None = None


@tool(Effect.READS)
def memory_list(app: Lorebank, call: Call, arguments: ListArguments) -> str:
    """List saved records in full, newest first. Use to browse, or to read some by id."""
    page, size = max(arguments.page, 1), min(max(arguments.page_size, 1), MAX_PAGE_SIZE)
    chosen = replace(arguments.chosen(), ids=arguments.ids)
    is_by_type = arguments.type and chosen == RecordFilter(arguments.type)
    notes = app.search.typed_notes(call, arguments.type or "") if is_by_type else []
    chosen = replace(chosen, except_ids=app.search.ids_in_notes(call, notes) if notes else ())
    found = app.memories.browse(as_in_original(call), chosen, size, (page - 1) * size)
    items = items_of(app, call, found.records)
    about: dict[str, object] = {"page": page, "pageSize": size, "totalCount": found.total}
    if page == 1:
        about |= notes_field(call, notes)
    return page_of(call, items, lambda shown: as_json(about | {"items": shown}), by_ids)


class UpdateArguments(Arguments):
    id: int
    content: str | None = None
    tags: list[str] | None = Field(None, description="Replaces the tags")
    type: str | None = None
    context: str | None = None
    alternatives: list[str] | None = None
    error: str | None = None
    cause: str | None = None
    solution: str | None = None
    file: str | None = None
    applies_to: list[str] | None = None
    commands: list[str] | None = None
    status: str | None = Field(None, description="A bug's: open or fixed")
    confirm: bool | None = Field(None, description="It still holds: clears its flags")
    expected_revision: int | None = Field(None, description="Fail if it has changed since")
    project: str | None = None

    clearable = (*TEXT_DETAILS, *LIST_DETAILS)

    def details(self) -> dict[str, str | tuple[str, ...]]:
        given = {name: getattr(self, name) for name in EDITABLE_DETAILS if getattr(self, name) is not None}
        return {name: listed(value) if name in LIST_DETAILS else value for name, value in given.items()}


@tool(Effect.CHANGES)
def memory_update(app: Lorebank, call: Call, arguments: UpdateArguments) -> str:
    """Replace a record's fields; the old ones stay in its history. Use to correct a record or close a bug."""
    details = arguments.details()
    fields = (arguments.content, arguments.tags, arguments.type)
    if fields == (None, None, None) and not (details or arguments.confirm):
        raise InvalidInputError("Give the new `content`, `tags` or another field, or `confirm`.")
    update = RecordUpdate(*fields, details, arguments.expected_revision, bool(arguments.confirm))
    return as_json({"updated": app.memories.update(call, arguments.id, update) is not None})


class IdArguments(Arguments):
    id: int
    project: str | None = None


@tool(Effect.CHANGES)
def memory_delete(app: Lorebank, call: Call, arguments: IdArguments) -> str:
    """Delete a record; a person can restore it. Use when it is wrong or no longer matters."""
    return as_json({"deleted": app.memories.delete(call, arguments.id) is not None})


@tool(Effect.READS)
def memory_status(app: Lorebank, call: Call, arguments: Arguments) -> str:
    """Show the store's health, model and record counts. Use when memory seems not to work."""
    model, totals, problems = app.health.model(), app.memories.totals(call), app.health.record_problems(call)
    call.notices.extend(dict.fromkeys(problems.values()))
    return as_json(
        {
            "status": "degraded" if problems else "ok",
            "model": model_name(model),
            "embedding_dims": model.dimensions,
            "total_count": totals.active + totals.inactive,
            "active_count": totals.active,
            "deleted_count": totals.inactive,
        }
    )
