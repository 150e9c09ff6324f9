"""The common form into which each reader converts another product's store."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from lorebank_core.values.times import timestamp

# A larger number is taken for milliseconds.
_MAX_EPOCH_SECONDS = 10**11


@dataclass(frozen=True)
class ImportItem:
    """One memory or handoff of another product."""

    label: str
    """A name by which the item's owner would find it."""
    key: str
    """An identifier that is the same on every import, even if the text has changed."""
    content: str
    kind: str | None = None
    tags: Sequence[str] = ()
    project: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    expires_at: str | None = None
    access_count: int = 0


@dataclass
class ImportBatch:
    """All that a reader found in one file."""

    format: str
    items: Iterable[ImportItem] = ()
    notes: list[str] = field(default_factory=list)
    """What was left out or not understood. Complete once the items have been read."""


def time_of(value: object) -> str | None:
    """Parses ISO text, or seconds or milliseconds since 1970, into a timestamp. Without a zone it is UTC."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float):
            seconds = value / 1000 if value > _MAX_EPOCH_SECONDS else value
            return timestamp(datetime.fromtimestamp(seconds, UTC))
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip())
            return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    return None


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value).encode(errors="replace").decode()
