"""What callers ask to store, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import Details, Record


@dataclass(frozen=True)
class Draft:
    """A record to be added."""

    content: str
    tags: Sequence[str] = ()
    kind: str | None = None
    """The type as a caller words it. By default, taken from a `type:` tag or the first superseded record."""
    project: str | None = None
    """The record's project, if it differs from the call's, as it may in a batch."""
    details: Details = Details()  # noqa: RUF009 - frozen
    supersedes: Sequence[int | str] = ()
    """Each is a record's id or address, or a note's path, perhaps with `#` and a heading."""
    is_private: bool = False
    """Whether the record is private. The correction of a private record is private in any case."""


@dataclass(frozen=True)
class RecordUpdate:
    """Changes to a record. What is None stays as it is."""

    content: str | None = None
    tags: Sequence[str] | None = None
    kind: str | None = None
    details: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    """New values, by their names in `Details`. An empty one clears its field."""
    expected_revision: int | None = None
    """If set, nothing is changed unless the record is at this revision."""
    confirms: bool = False
    """Whether the caller says that the record holds in the code as it is now."""


@dataclass(frozen=True)
class WriteResult:
    record: Record
    is_repeat: bool
    retired: Sequence[Record] = ()
    """The records that the write has superseded, as they were before."""
    retired_on_branch: Sequence[Record] = ()
    """The records that stay active on other branches, until the write's own is merged."""


@dataclass(frozen=True)
class SessionReport:
    """All that an agent has to report at the end of a task."""

    drafts: Sequence[Draft] = ()
    completed: Sequence[str] = ()
    current_task: str | None = None
    blockers: Sequence[str] | None = None
    """None leaves the blockers as they are; a list replaces the author's own."""
    files_changed: Sequence[str] = ()
    summary: str = ""
    is_private: bool = False


@dataclass(frozen=True)
class SavedSession:
    snapshot: Snapshot
    written: list[WriteResult]
    closed: list[Record]
