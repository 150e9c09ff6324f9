"""ContextBridge's tools for memories."""

from dataclasses import replace

from pydantic import Field

from lorebank_core.embedding.minilm import MINILM
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import InvalidInputError
from lorebank_core.records.queries import RecordQuery
from lorebank_core.status import problems_of
from lorebank_core.values.writes import Draft
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import announce, budget_of, item_of, search_items
from lorebank_server.tools.tool import Call, Effect, Reply, tool

MAX_PAGE_SIZE = 1000


def model_name(embedder: Embedder) -> str:
    """As the original spells it."""
    return "all-MiniLM-L6-v2-INT8" if embedder.name == MINILM.name else embedder.name


class Memory(Arguments):
    content: str
    tags: list[str] | None = None
    project: str | None = None
    supersedes: int | None = None

    def draft(self, project: str | None = None) -> Draft:
        return Draft(
            self.content, self.tags or (), project=self.project or project, supersedes=self.supersedes
        )


class WriteArguments(Memory):
    tags: list[str] | None = Field(
        None, description="Such as project:NAME and type:decision|preference|convention|pattern|reference"
    )
    project: str | None = Field(None, description="Project name, or global to share with all")
    supersedes: int | None = Field(None, description="Id of the record that this corrects and retires")


@tool(Effect.ADDS)
def memory_write(call: Call, arguments: WriteArguments) -> Reply:
    """Remember one lasting fact, preference or lesson. Use as soon as you learn something that a later
    session will need."""
    written = call.records.writer.add(call.caller, arguments.draft())
    announce(call, [written])
    return Reply.json({"id": written.record.id})


class BatchArguments(Arguments):
    memories: list[Memory]
    project: str | None = None


@tool(Effect.ADDS)
def memory_batch_write(call: Call, arguments: BatchArguments) -> Reply:
    """Remember several facts, all or none. Use instead of many memory_write calls."""
    drafts = [memory.draft(arguments.project) for memory in arguments.memories]
    written = call.records.writer.add_all(call.caller, drafts)
    announce(call, written)
    return Reply.json({"ids": [each.record.id for each in written]})


class Filters(Arguments):
    project: str | None = None
    tags: list[str] | None = Field(None, description="Any of these")
    type: str | None = Field(None, description="Such as decision, bug, convention, progress")
    since: str | None = Field(None, description="Created on or after this ISO date")
    until: str | None = None

    def selection(self, call: Call) -> RecordQuery:
        records = call.records
        scope = records.scopes.for_reading(call.caller, self.project, call.notices) if self.project else None
        return records.selection(call.caller, scope, self.type, self.tags or (), self.since, self.until)


class SearchArguments(Filters):
    query: str
    limit: int = 10
    max_tokens: int | None = Field(None, ge=100)


@tool(Effect.READS)
def memory_search(call: Call, arguments: SearchArguments) -> Reply:
    """Search saved memories, decisions and bugs of all projects, nearest first. Use for records only, or
    with filters; search_memory_bank covers files too."""
    selection, budget = arguments.selection(call), budget_of(arguments.max_tokens)
    return Reply(search_items(call, arguments.query, selection, arguments.limit, budget))


class ListArguments(Filters):
    page: int = 1
    page_size: int = Field(20, alias="pageSize")
    ids: list[int] | None = None


@tool(Effect.READS)
def memory_list(call: Call, arguments: ListArguments) -> Reply:
    """List saved records in full, newest first. Use to browse, or to read some by id."""
    page, size = max(arguments.page, 1), min(max(arguments.page_size, 1), MAX_PAGE_SIZE)
    selection = replace(arguments.selection(call), ids=arguments.ids)
    with call.services.database.read():
        items = [
            item_of(call, each) for each in call.records.queries.newest(selection, size, (page - 1) * size)
        ]
        total = call.records.queries.total(selection)
    return Reply.json({"page": page, "pageSize": size, "totalCount": total, "items": items})


class UpdateArguments(Arguments):
    id: int
    content: str | None = None
    tags: list[str] | None = Field(None, description="Replaces the tags; omit to keep them")
    expected_revision: int | None = Field(None, description="Fail if the record has changed since")


@tool(Effect.CHANGES)
def memory_update(call: Call, arguments: UpdateArguments) -> Reply:
    """Replace a record's text; the old text stays in its history. Use to correct or complete a record."""
    if arguments.content is None and arguments.tags is None:
        raise InvalidInputError("Give the new `content`, or `tags`.")
    record = call.records.writer.update(
        call.caller,
        arguments.id,
        content=arguments.content,
        tags=arguments.tags,
        expected_revision=arguments.expected_revision,
    )
    announce(call, changed=[record])
    return Reply.json({"updated": record is not None})


class IdArguments(Arguments):
    id: int


@tool(Effect.CHANGES)
def memory_delete(call: Call, arguments: IdArguments) -> Reply:
    """Delete a record; a person can restore it. Use when it is wrong or no longer matters."""
    record = call.records.writer.delete(call.caller, arguments.id)
    announce(call, changed=[record])
    return Reply.json({"deleted": record is not None})


@tool(Effect.READS)
def memory_status(call: Call, arguments: Arguments) -> Reply:
    """Show the store's health, model and record counts. Use when memory seems not to work."""
    embedder, scopes = call.services.engine.embedder, call.records.scopes.visible(call.caller)
    active, inactive = call.records.queries.totals(scopes)
    problems = problems_of(call.services, call.caller)
    call.notices.extend(dict.fromkeys(problems.values()))
    return Reply.json(
        {
            "status": "degraded" if problems else "ok",
            "model": model_name(embedder),
            "embedding_dims": embedder.dimensions,
            "total_count": active + inactive,
            "active_count": active,
            "deleted_count": inactive,
        }
    )
