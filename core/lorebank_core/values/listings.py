"""Lists and counts of records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lorebank_core.values.records import Record, State


@dataclass(frozen=True)
class RecordFilter:
    """Which records to list or search, as a caller words it."""

    kind: str | None = None
    tags: Sequence[str] = ()
    """A record matches if it has any of these tags."""
    since: str | None = None
    until: str | None = None
    ids: Sequence[int] | None = None
    state: State = State.ACTIVE
    except_ids: Sequence[int] = ()


@dataclass(frozen=True)
class RecordPage:
    records: list[Record]
    total: int
    """The number of records on all pages."""


@dataclass(frozen=True)
class RecordTotals:
    active: int
    inactive: int
    """The number of records that are kept only in history."""


@dataclass(frozen=True)
class RecordStatistics:
    by_kind: Counter[str]
    by_project: Counter[str | None]
    top_tags: list[tuple[str, int]]
    most_used: list[Record]
