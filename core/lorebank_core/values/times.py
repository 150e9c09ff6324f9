"""Times, as they are stored and as people give and read them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf

from lorebank_core.errors import InvalidInputError

# Beyond these, some systems know no local time. Such a bound only stands for "ever".
_LOCAL_YEARS = range(1971, 3000)


def timestamp(moment: datetime | None = None) -> str:
    """The one form in which times are stored, so that they sort as text."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")


def age_of(stamp: str) -> str:
    """Returns how long ago a stored time was, such as "3 days ago"."""
    seconds = (datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (count := int(seconds // length)) > 0:
            return f"{count} {unit} ago" if count == 1 else f"{count} {unit}s ago"
    return "just now"


def local_date(stamp: str) -> str:
    """The day of a stored time, in this process's time zone."""
    try:
        return datetime.fromisoformat(stamp).astimezone().date().isoformat()
    except (OverflowError, OSError, ValueError):  # An imported time at the edge of the calendar.
        return stamp[:10]


def day_of(seconds: float) -> str:
    """The day of a time in seconds since 1970, as from git or a file, in this process's time zone."""
    try:
        return datetime.fromtimestamp(seconds, UTC).astimezone().date().isoformat()
    except (OverflowError, OSError, ValueError):
        return "unknown"


def seconds_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def time_bound(text: str | None, *, is_end: bool = False) -> str | None:
    """A filter's date or time, as stored. Without a zone it is local; a date as the end includes its day."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        if is_end and len(text.strip()) <= len("2000-01-01"):
            moment += timedelta(days=1, microseconds=-1)
        return timestamp(
            moment if moment.tzinfo or moment.year in _LOCAL_YEARS else moment.replace(tzinfo=UTC)
        )
    except (ValueError, OverflowError) as error:
        raise InvalidInputError(f"{text[:60]!r} is not a date. Write it as 2026-03-31.") from error


@dataclass(frozen=True)
class Period:
    """A span of time, with both ends included."""

    since: float = -inf
    until: float = inf
    stamps: tuple[str, str] = ("", "9999")
    """`since` and `until` as timestamps, to compare with stored times."""

    @classmethod
    def between(cls, since: str | None, until: str | None) -> "Period":
        """Makes a period from dates or times as people give them."""
        start, end = time_bound(since), time_bound(until, is_end=True)
        if start and end and start > end:
            raise InvalidInputError("`since` is later than `until`, so nothing can match.")
        return cls(
            seconds_of(start) if start else -inf,
            seconds_of(end) if end else inf,
            (start or "", end or "9999"),
        )

    def holds(self, seconds: float | None) -> bool:
        return self == ALL_TIME if seconds is None else self.since <= seconds <= self.until


ALL_TIME = Period()
