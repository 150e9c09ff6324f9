"""What callers ask to store, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lorebank_core.errors import InvalidInputError
from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import HANDOFF, Details, Record
from lorebank_core.values.times import timestamp

MAX_TTL_DAYS = 36_500


@dataclass(frozen=True)
class Draft:
    content: str
    tags: Sequence[str] = ()
    kind: str | None = None
    project: str | None = None
    details: Details = Details()  # noqa: RUF009 - frozen
    supersedes: int | None = None
    expires_at: str | None = None

    @classmethod
    def handoff(cls, content: str, project: str | None, ttl_days: float, branch: str) -> "Draft":
        if not 0 <= ttl_days <= MAX_TTL_DAYS:
            raise InvalidInputError(f"ttlDays must be from 0 to {MAX_TTL_DAYS:,}.")
        expiry = timestamp(datetime.now(UTC) + timedelta(days=ttl_days))
        return cls(content, (), HANDOFF, project, Details(branch=branch.strip()), expires_at=expiry)


@dataclass(frozen=True)
class WriteResult:
    record: Record
    is_repeat: bool


@dataclass(frozen=True)
class SessionReport:
    drafts: Sequence[Draft] = ()
    completed: Sequence[str] = ()
    current_task: str | None = None
    blockers: Sequence[str] | None = None
    """None leaves them as they are; a list replaces the author's own."""
    files_changed: Sequence[str] = ()
    summary: str = ""


@dataclass(frozen=True)
class SavedSession:
    snapshot: Snapshot
    written: list[WriteResult]
    closed: list[Record]
