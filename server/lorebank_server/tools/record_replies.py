"""Records in replies, whichever vocabulary asked."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from lorebank_core.errors import UnavailableError
from lorebank_core.records.queries import RecordQuery
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.search.query import Query
from lorebank_core.search.ranking import distance_of
from lorebank_core.system.container import TRANSIENT_WARNING, is_transient
from lorebank_core.text import count_of, one_line
from lorebank_core.values.records import HANDOFF, PROGRESS_KINDS, Record
from lorebank_core.values.scopes import UNASSIGNED
from lorebank_core.values.writes import WriteResult
from lorebank_server.tools.tool import CHARACTERS_PER_TOKEN, REPLY_BUDGET, Call, as_json

MOST_HITS = 100

_MOST_REMARKS = 10
_RESERVE = 250
_SHORTEST_EXCERPT = 100

Item = dict[str, Any]


def item_of(call: Call, record: Record) -> Item:
    """ContextBridge's fields, then ours."""
    body = record.body
    return {
        "id": record.id,
        "content": body.content,
        "tags": body.tags,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
        "project": call.records.scopes.name_of(record.scope),
        "type": body.kind,
        "author": record.author,
        "revision": record.revision,
        **msgspec.to_builtins(body.details),
    }


def budget_of(max_tokens: int | None) -> int:
    return REPLY_BUDGET if max_tokens is None else max_tokens * CHARACTERS_PER_TOKEN


def search_items(
    call: Call,
    query: str,
    selection: RecordQuery,
    limit: int,
    budget: int = REPLY_BUDGET,
    render: Callable[[list[Item]], str] = as_json,
) -> str:
    """The hits as `render` writes them. Texts are shortened before hits are dropped."""
    results = call.services.engine.record_search.search(query, selection, min(max(limit, 1), MOST_HITS))
    call.notices.extend(results.notices)
    fusion = call.services.settings.fusion
    items = [
        item_of(call, hit.record)
        | {"distance": round(distance_of(hit.ranked.score, fusion), 4)}
        | ({"weak": True} if hit.ranked.weak else {})
        for hit in results.hits
    ]

    def shortened(length: int, count: int) -> list[Item]:
        pairs = zip(items[:count], results.hits, strict=False)
        return [_shortened(item, hit.passage, results.query, length) for item, hit in pairs]

    room = budget - sum(len(notice) + 1 for notice in call.notices)
    if len(text := render(items)) <= room:
        return text
    room -= _RESERVE
    count = len(items)
    while count and len(render(shortened(_SHORTEST_EXCERPT, count))) > room:
        count -= 1 + count // 20
    length = max(room // max(count, 1) * 2, _SHORTEST_EXCERPT)
    while length > _SHORTEST_EXCERPT and len(render(shortened(length, count))) > room:
        length = max(length * 4 // 5, _SHORTEST_EXCERPT)
    shown = shortened(length, count)
    if cut := sum("shortened" in item for item in shown):
        call.notices.append(
            f"{count_of(cut, 'text')} shortened (…) to fit. For a whole one, call memory_list with `ids`, "
            "or get_memory_file with lorebank://records/ID."
        )
    if count < len(items):
        call.notices.append(
            f"{count_of(len(items) - count, 'further hit')} left out to fit. Narrow the query."
        )
    return render(shown)


def _shortened(item: Item, passage: str, query: Query | None, length: int) -> Item:
    changes: Item = {}
    for key in ("content", "context", "cause", "solution", "file"):
        if len(text := item.get(key, "")) > length:
            # In a long text, the match may be far from the start.
            is_long = key == "content" and len(text) > 4 * length and passage in text
            changes[key] = excerpt(passage if is_long else text, query, length)
    for key in ("tags", "alternatives"):
        if sum(map(len, values := item.get(key, ()))) > 2 * length:
            changes[key] = [one_line(value, length // 2) for value in values[:4]]
    return item | changes | {"shortened": True} if changes else item


def announce(call: Call, written: Sequence[WriteResult] = (), changed: Sequence[Record | None] = ()) -> None:
    """After a commit: makes it searchable, and tells the writer what it should know."""
    records = [each.record for each in written] + [record for record in changed if record]
    if not records:
        return
    trouble = call.services.engine.record_search.publish(records)
    call.notices.extend(trouble)
    repeats = [
        str(each.record.id)
        for each in written
        if each.is_repeat and each.record.body.kind not in PROGRESS_KINDS
    ]
    if repeats:
        call.notices.append(
            f"Already stored, so only tags were merged: {', '.join(repeats[:_MOST_REMARKS])}."
        )
    if any(each.record.scope.startswith(UNASSIGNED) for each in written) and call.services.workspace.projects(
        call.caller
    ):
        call.notices.append(
            "Stored without a project; next time give `project`. "
            f"{call.services.workspace.choices(call.caller)}"
        )
    if is_transient(call.services.settings.data_dir):
        call.notices.append(TRANSIENT_WARNING)
    new = [
        each.record
        for each in written
        if not each.is_repeat and each.record.body.kind not in (HANDOFF, *PROGRESS_KINDS)
    ]
    for record in () if trouble else new[:_MOST_REMARKS]:
        _point_to_similar(call, record)


def _point_to_similar(call: Call, record: Record) -> None:
    try:
        similar = call.services.engine.record_search.similar_to(
            record, call.records.scopes.visible(call.caller, record.scope)
        )
    except UnavailableError:
        call.notices.append(f"Records similar to {record.id} could not be looked for.")
        return
    if similar:
        listed = "; ".join(f"{other.id} ({one_line(other.body.content, 80)})" for other in similar)
        call.notices.append(
            f"Record {record.id} is similar to {listed}. If it corrects one, repeat it with `supersedes`."
        )
