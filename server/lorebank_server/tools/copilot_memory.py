"""Copilot Memory's tools for memories."""

from collections.abc import Sequence

from pydantic import Field

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import NotFoundError
from lorebank_core.replies.budget import Budget
from lorebank_core.text import count_of, one_line, quoted
from lorebank_core.values.call import Call
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.records import Details
from lorebank_core.values.times import local_date
from lorebank_core.values.writes import Draft, RecordUpdate
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import (
    Item,
    as_in_original,
    hit_limit,
    items_of,
    page_of,
    retired_by,
    search_items,
)
from lorebank_server.tools.tool import Effect, tool

_CATEGORIES = "preference, lesson, fix, context, convention, environment or snippet"
_MAX_LISTED = 30


class SaveArguments(Arguments):
    content: str
    category: str | None = Field(None, description=_CATEGORIES)
    tags: list[str] | None = None
    project: str | None = Field(None, description="Project name, or global to share with all")
    supersedes: list[str] | None = Field(None, description="Record ids or note paths that this corrects")
    private: bool | None = Field(None, description="Only you will see it")


@tool(Effect.ADDS, structured=True)
def save_memory(app: Lorebank, call: Call, arguments: SaveArguments) -> str:
    """Save a preference, lesson, fix or fact. Use as soon as you learn something worth keeping."""
    draft = Draft(
        arguments.content,
        arguments.tags or (),
        arguments.category,
        supersedes=arguments.supersedes or (),
        is_private=bool(arguments.private),
    )
    record = app.memories.add(call, draft)
    retired = "".join(f" Retired #{id_}." for id_ in retired_by([record]).get("retired", ()))
    return f"Saved memory #{record.id} ({record.body.kind}).{retired}"


class RecallArguments(Arguments):
    query: str = Field("", description="Leave out to browse the newest")
    category: str | None = Field(None, description=_CATEGORIES)
    tags: list[str] | None = Field(None, description="Any of these")
    limit: int = 10
    page: int = Field(1, ge=1, description="When browsing")
    project: str | None = None


@tool(Effect.READS, structured=True)
def recall_memories(app: Lorebank, call: Call, arguments: RecallArguments) -> str:
    """Search or browse saved memories. Call at the start of a session, and before solving a problem anew."""
    chosen, limit = RecordFilter(arguments.category, arguments.tags or ()), hit_limit(arguments.limit)
    if arguments.query.strip():
        results = app.search.records(as_in_original(call), arguments.query, chosen, limit)
        return search_items(call, results, Budget.of(call.caller), render=_listing)
    offset = (arguments.page - 1) * limit
    found = app.memories.browse(as_in_original(call), chosen, limit, offset, counts_as_use=True)
    if (rest := found.total - arguments.page * limit) > 0:
        call.notices.append(f"{rest:,} more: ask for page {arguments.page + 1}, or give a query.")
    items = items_of(app, call, found.records)
    return page_of(call, items, _listing, lambda _: "Page through them with a smaller limit.")


def _listing(items: list[Item]) -> str:
    entries = []
    for item in items:
        about = [item["type"], item["project"], local_date(item["updated_at"])]
        if item.get("private"):
            about.append("private")
        if item.get("weak"):
            about.append("weak match")
        tags = f" tags: {', '.join(item['tags'])}" if item["tags"] else ""
        details = Details(**{key: item[key] for key in Details.__struct_fields__ if key in item}).labelled()
        details += [(key.capitalize(), item[key]) for key in ("status", "outdated") if key in item]
        text = "\n".join([item["content"], *(f"{label}: {value}" for label, value in details)])
        entries.append(f"#{item['id']} [{', '.join(filter(None, about))}]{tags}\n{quoted(text)}")
    found = "1 memory" if len(items) == 1 else f"{len(items)} memories"
    return "\n\n".join([f"Found {found}:", *entries]) if items else "No memories found."


class UpdateArguments(Arguments):
    memory_id: int
    content: str | None = Field(None, description="Empty keeps the old value, as for category and tags")
    category: str | None = None
    tags: list[str] | None = None
    expected_revision: int | None = Field(None, description="Fail if the memory has changed since")
    project: str | None = None


@tool(Effect.CHANGES, structured=True)
def update_memory(app: Lorebank, call: Call, arguments: UpdateArguments) -> str:
    """Change a memory; the old text stays in its history. Use when things have changed."""
    update = RecordUpdate(
        arguments.content,
        arguments.tags or None,
        arguments.category,
        expected_revision=arguments.expected_revision,
    )
    record = app.memories.update(call, arguments.memory_id, update)
    if record is None:
        raise _unknown(arguments.memory_id)
    return f"Updated memory #{record.id}; it is at revision {record.revision}."


class ForgetArguments(Arguments):
    memory_id: int
    project: str | None = None


@tool(Effect.CHANGES, structured=True)
def forget_memory(app: Lorebank, call: Call, arguments: ForgetArguments) -> str:
    """Delete a memory; a person can restore it. Use when it is wrong or no longer matters."""
    record = app.memories.delete(call, arguments.memory_id)
    if record is None:
        raise _unknown(arguments.memory_id)
    return f"Deleted memory #{record.id}. `lorebank rollback --record {record.id}` restores it."


@tool(Effect.READS, structured=True)
def memory_stats(app: Lorebank, call: Call, arguments: Arguments) -> str:
    """Count the memories by category, project and tag, and list the most used. Use to see what is known."""
    statistics = app.memories.statistics(as_in_original(call))
    groups: dict[str, Sequence[tuple[str | None, int]]] = {
        "By category": statistics.by_kind.most_common(_MAX_LISTED),
        "By project": statistics.by_project.most_common(_MAX_LISTED),
        "Top tags": statistics.top_tags,
    }
    lines = [f"Total memories: {statistics.by_kind.total()}"]
    for title, counts in groups.items():
        if counts:
            lines += [
                f"\n{title}:",
                *(f"- {one_line(name or '(none)', 60)}: {count}" for name, count in counts),
            ]
    if statistics.most_used:
        lines.append("\nMost accessed:")
    for record in statistics.most_used:
        lines.append(
            f"- #{record.id}, {count_of(record.access_count, 'time')}: {one_line(record.body.content, 100)}"
        )
    return "\n".join(lines)


def _unknown(memory_id: int) -> NotFoundError:
    return NotFoundError(f"Memory #{memory_id} was not found. Take an id from recall_memories.")
