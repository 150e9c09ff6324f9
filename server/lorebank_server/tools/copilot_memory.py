"""Copilot Memory's tools for memories."""

from collections import Counter

from pydantic import Field

from lorebank_core.errors import NotFoundError
from lorebank_core.records.checks import kind_of
from lorebank_core.records.queries import RecordQuery
from lorebank_core.text import count_of, one_line, quoted
from lorebank_core.values.records import Details
from lorebank_core.values.writes import Draft
from lorebank_server.tools.arguments import Arguments
from lorebank_server.tools.record_replies import MOST_HITS, Item, announce, item_of, search_items
from lorebank_server.tools.tool import Call, Effect, Reply, tool

_CATEGORIES = "preference, lesson, fix, context, convention, environment or snippet"
_MOST_LISTED = 10


class SaveArguments(Arguments):
    content: str
    category: str | None = Field(None, description=_CATEGORIES)
    tags: list[str] | None = None
    project: str | None = Field(None, description="Project name, or global to share with all")
    supersedes: int | None = Field(None, description="Id of the memory that this corrects and retires")


@tool(Effect.ADDS, structured=True)
def save_memory(call: Call, arguments: SaveArguments) -> Reply:
    """Save a preference, lesson, fix or fact. Use as soon as you learn something worth keeping."""
    draft = Draft(
        arguments.content,
        arguments.tags or (),
        kind_of(arguments.category),
        arguments.project,
        supersedes=arguments.supersedes,
    )
    written = call.records.writer.add(call.caller, draft)
    announce(call, [written])
    return Reply(f"Saved memory #{written.record.id} ({written.record.body.kind}).")


class RecallArguments(Arguments):
    query: str = Field("", description="Leave out to browse the newest")
    category: str | None = Field(None, description=_CATEGORIES)
    tags: list[str] | None = Field(None, description="Any of these")
    limit: int = 10
    page: int = Field(1, ge=1, description="When browsing")
    project: str | None = None


@tool(Effect.READS, structured=True)
def recall_memories(call: Call, arguments: RecallArguments) -> Reply:
    """Search or browse saved memories. Call at the start of a session, and before solving a problem anew."""
    records, limit = call.records, min(max(arguments.limit, 1), MOST_HITS)
    scope = (
        records.scopes.for_reading(call.caller, arguments.project, call.notices)
        if arguments.project
        else None
    )
    selection = records.selection(call.caller, scope, arguments.category, arguments.tags or ())
    if arguments.query.strip():
        return Reply(search_items(call, arguments.query, selection, limit, render=_listing))
    found = records.queries.newest(selection, limit, (arguments.page - 1) * limit)
    records.queries.note_accesses(found)
    if (rest := records.queries.total(selection) - arguments.page * limit) > 0:
        call.notices.append(f"{rest:,} more: ask for page {arguments.page + 1}, or give a query.")
    return Reply(_listing([item_of(call, record) for record in found]))


def _listing(items: list[Item]) -> str:
    entries = []
    for item in items:
        about = [item["type"], item["project"], item["updated_at"][:10], item.get("weak") and "weak match"]
        tags = f" tags: {', '.join(item['tags'])}" if item["tags"] else ""
        details = Details(**{key: item[key] for key in Details.__struct_fields__ if key in item}).labelled()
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


@tool(Effect.CHANGES, structured=True)
def update_memory(call: Call, arguments: UpdateArguments) -> Reply:
    """Change a memory; the old text stays in its history. Use when things have changed."""
    record = call.records.writer.update(
        call.caller,
        arguments.memory_id,
        content=arguments.content,
        tags=arguments.tags or None,
        kind=kind_of(arguments.category),
        expected_revision=arguments.expected_revision,
    )
    if record is None:
        raise _unknown(arguments.memory_id)
    announce(call, changed=[record])
    return Reply(f"Updated memory #{record.id}; it is at revision {record.revision}.")


class ForgetArguments(Arguments):
    memory_id: int


@tool(Effect.CHANGES, structured=True)
def forget_memory(call: Call, arguments: ForgetArguments) -> Reply:
    """Delete a memory; a person can restore it. Use when it is wrong or no longer matters."""
    record = call.records.writer.delete(call.caller, arguments.memory_id)
    if record is None:
        raise _unknown(arguments.memory_id)
    announce(call, changed=[record])
    return Reply(f"Deleted memory #{record.id}. `lorebank rollback --record {record.id}` restores it.")


@tool(Effect.READS, structured=True)
def memory_stats(call: Call, arguments: Arguments) -> Reply:
    """Count the memories by category, project and tag, and list the most used. Use to see what is known."""
    queries, scopes = call.records.queries, call.records.scopes.visible(call.caller)
    by_kind: Counter[str] = Counter()
    by_project: Counter[str] = Counter()
    for (scope, kind), count in queries.counts(scopes).items():
        by_kind[kind] += count
        by_project[call.records.scopes.name_of(scope) or "(none)"] += count
    groups = {
        "By category": by_kind.most_common(3 * _MOST_LISTED),
        "By project": by_project.most_common(3 * _MOST_LISTED),
        "Top tags": queries.top_tags(scopes, _MOST_LISTED),
    }
    lines = [f"Total memories: {by_kind.total()}"]
    for title, counts in groups.items():
        lines += [f"\n{title}:"] * bool(counts) + [f"- {one_line(name, 60)}: {n}" for name, n in counts]
    used = queries.most_used(RecordQuery(scopes), _MOST_LISTED)
    lines += ["\nMost accessed:"] * bool(used)
    lines += [f"- #{r.id}, {count_of(r.access_count, 'time')}: {one_line(r.body.content, 100)}" for r in used]
    return Reply("\n".join(lines))


def _unknown(memory_id: int) -> NotFoundError:
    return NotFoundError(f"Memory #{memory_id} was not found. Take an id from recall_memories.")
