"""Which records to list or count, and the SQL condition for that."""

from collections.abc import Sequence
from dataclasses import dataclass

from lorebank_core.store.database import IN_LIST, Listed
from lorebank_core.values.records import HANDOFF, State
from lorebank_core.values.times import timestamp


@dataclass(frozen=True)
class AnyTag:
    """A tag filter. `project:` and `type:` tags also match the records of that project or type."""

    folded: tuple[str, ...]
    scopes: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class RecordQuery:
    """The records that meet every condition given."""

    scopes: Sequence[str]
    kinds: Sequence[str] | None = None
    """The record types to match. By default, all but handoffs."""
    tags: AnyTag | None = None
    since: str | None = None
    until: str | None = None
    ids: Sequence[int] | None = None
    state: State = State.ACTIVE
    corrections_only: bool = False
    except_ids: Sequence[int] = ()


def condition_of(query: RecordQuery, kinds: Sequence[str]) -> tuple[str, list[object]]:
    """A condition on the table `records`, and its parameters. `kinds` stands for the query's own."""
    conditions: list[str] = []
    parameters: list[object] = []

    def add(condition: str, *values: object) -> None:
        conditions.append(condition)
        parameters.extend(Listed(v) if isinstance(v, list | tuple) else v for v in values)

    add(f"state = ? AND scope {IN_LIST}", query.state, query.scopes)
    if query.corrections_only:
        add("corrects AND kind != ?", HANDOFF)
    else:
        add(f"kind {IN_LIST}", list(kinds))
    if query.state is State.ACTIVE:
        add("(expires_at IS NULL OR expires_at > ?)", timestamp())
    if tags := query.tags:
        tagged = f"id IN (SELECT record_id FROM record_tags WHERE folded {IN_LIST})"
        add(f"({tagged} OR scope {IN_LIST} OR kind {IN_LIST})", tags.folded, tags.scopes, tags.kinds)
    if query.since:
        add("created_at >= ?", query.since)
    if query.until:
        add("created_at <= ?", query.until)
    if query.ids is not None:
        add(f"id {IN_LIST}", query.ids)
    if query.except_ids:
        add(f"NOT (id {IN_LIST})", query.except_ids)
    return " AND ".join(conditions), parameters
