"""Records in replies, whichever vocabulary asked."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from lorebank_core.app.facade import Lorebank
from lorebank_core.replies.budget import Budget
from lorebank_core.replies.excerpt import excerpt
from lorebank_core.replies.size import size_of
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.flags import Flag, flag_fields
from lorebank_core.values.records import ADDRESS_PREFIX, LIST_DETAILS, TEXT_DETAILS, Record
from lorebank_core.values.search import Hit, Query, RecordResults
from lorebank_core.values.typed_notes import TypedNote
from lorebank_server.tools.tool import as_json

_MAX_HITS = 100
_RESERVE = 250
_SHORTEST_EXCERPT = 100
_EXCERPT_STEP = 20
_NAMED_IDS = 20
_READERS = (("memory_list", "`ids`"), ("get_memory_file", f"{ADDRESS_PREFIX}ID"))

Item = dict[str, Any]


def as_in_original(call: Call) -> Call:
    """ContextBridge and Copilot Memory have one memory for all projects, whatever the connection's is."""
    return call.widened() if call.caller.uses_original else call


def retired_by(records: Sequence[Record]) -> Item:
    """The field of a write's reply that names what it has superseded, if anything."""
    # A correction on a branch may await its merge, and a notice then says what it has retired so far.
    ids = [id_ for record in records if not record.body.written_on for id_ in record.body.superseded_ids]
    return {"retired": ids} if ids else {}


def hit_limit(asked: int) -> int:
    return min(max(asked, 1), _MAX_HITS)


def items_of(app: Lorebank, call: Call, records: Sequence[Record]) -> list[Item]:
    flags = app.context.flags(call, records)
    return [_item_of(each, app.projects.name_of(each.scope), flags[each.id]) for each in records]


def _item_of(record: Record, project: str | None, flags: Sequence[Flag]) -> Item:
    """A record as JSON: ContextBridge's fields, then ours."""
    body = record.body
    item = {
        "id": record.id,
        "content": body.content,
        "tags": body.tags,
        "created_at": record.created_at,
        "updated_at": record.updated_at,
        "project": project,
        "type": body.kind,
        "author": record.author,
        "revision": record.revision,
        **msgspec.to_builtins(body.details),
    }
    if body.bug_status:
        item["status"] = body.bug_status
    if record.is_private:
        item["private"] = True
    if body.published:
        item["published"] = body.published.path
    if body.supersedes_notes:
        item["supersedes_notes"] = body.supersedes_notes
    item |= flag_fields(flags)
    if not body.is_active:
        item |= {"state": body.state, "superseded_by": body.superseded_by}
    return item


def page_of(
    call: Call, items: list[Item], render: Callable[[list[Item]], str], way_on: Callable[[list[Item]], str]
) -> str:
    """Whole items, as many as the caller's cap allows. `way_on` says how to get those that are left out.

    An item that is too large even alone is shortened.
    """
    cap = Budget.cap_of(call.caller)
    if cap is None or cap.without(call.notices).holds(render(items)):
        return render(items)
    budget = cap.without(call.notices, _RESERVE)
    count = budget.most_that_fit(min(len(items), budget.size), lambda count: size_of(render(items[:count])))
    shown = items[:count]
    if items and not count:
        lengths = range(_EXCERPT_STEP, max(budget.size, _EXCERPT_STEP) + 1, _EXCERPT_STEP)
        _, length = budget.fit(
            1, lambda _, length: size_of(render([_shortened(items[0], "", None, length)])), lengths
        )
        shown = [_shortened(items[0], "", None, length)]
        whole = f"; get_memory_file reads {ADDRESS_PREFIX}{items[0]['id']} whole"
        call.notices.append(f"Shortened (…){whole if 'get_memory_file' in call.caller.tools else ' to fit'}.")
    if rest := items[len(shown) :]:
        call.notices.append(f"{count_of(len(rest), 'item')} left out to fit. {way_on(rest)}")
    return render(shown)


def by_ids(items: list[Item]) -> str:
    """How to get the items that a page has left out."""
    ids = ", ".join(str(item["id"]) for item in items[:_NAMED_IDS])
    more = ", or with a smaller pageSize" if len(items) > _NAMED_IDS else ""
    return f"Call again with ids=[{ids}]{more}."


def search_items(
    call: Call, results: RecordResults, budget: Budget, render: Callable[[list[Item]], str] = as_json
) -> str:
    """The hits as `render` writes them, within the budget."""
    items = [_hit_item(record, hit) for record, hit in results.matches]
    if budget.without(call.notices).holds(whole := render(items)):
        return whole

    def shortened(count: int, length: int) -> list[Item]:
        pairs = zip(items[:count], results.matches, strict=False)
        return [_shortened(item, hit.text, results.query, length) for item, (_, hit) in pairs]

    budget = budget.without(call.notices, _RESERVE)
    lengths = range(_SHORTEST_EXCERPT, max(budget.size, _SHORTEST_EXCERPT) + 1, _EXCERPT_STEP)
    count, length = budget.fit(
        len(items), lambda count, length: size_of(render(shortened(count, length))), lengths
    )
    shown = shortened(count, length)
    if cut := sum("shortened" in item for item in shown):
        ways = ", or ".join(f"{name} with {what}" for name, what in _READERS if name in call.caller.tools)
        advice = f" For a whole one, call {ways}." if ways else ""
        call.notices.append(f"{count_of(cut, 'text')} shortened (…) to fit.{advice}")
    if count < len(items):
        call.notices.append(
            f"{count_of(len(items) - count, 'further hit')} left out to fit. Narrow the query."
        )
    return render(shown)


def _hit_item(record: Record, hit: Hit) -> Item:
    item = _item_of(record, hit.project, hit.flags) | {"distance": round(hit.score.distance, 4)}
    return item | {"weak": True} if hit.score.is_weak else item


def _shortened(item: Item, passage: str, query: Query | None, length: int) -> Item:
    changes: Item = {}
    for key in ("content", *TEXT_DETAILS):
        if size_of(text := item.get(key, "")) > length:
            # In a long text, the match may be far from the start.
            is_long = key == "content" and size_of(text) > 4 * length and passage != "" and passage in text
            changes[key] = excerpt(passage if is_long else text, query, length)
    for key in ("tags", *LIST_DETAILS):
        if sum(map(len, values := item.get(key, ()))) > 2 * length:
            changes[key] = [one_line(value, length // 2) for value in values[:4]]
    return item | changes | {"shortened": True} if changes else item


def notes_field(call: Call, notes: Sequence[TypedNote]) -> Item:
    """The field of a list that has the typed notes, such as ADRs. They get half of a capped reply."""
    items = [
        {
            "source": each.source,
            "title": each.title,
            "status": each.status or None,
            "date": each.day,
            "content": one_line(each.text, 200),
            **flag_fields(each.flags),
        }
        for each in notes
    ]
    cap = Budget.cap_of(call.caller)
    count = (
        Budget(cap.size // 2).most_that_fit(len(items), lambda count: size_of(as_json(items[:count])))
        if cap
        else len(items)
    )
    if count < len(items):
        call.notices.append(
            f"{count_of(len(items) - count, 'older note')} left out to fit. A search finds them."
        )
    return {"notes": items[:count]} if count else {}
