"""What is reported of a project as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from msgspec import Struct

from lorebank_core.values.history import Snapshot
from lorebank_core.values.records import Record


class Finding(Struct):
    """One thing that has gone wrong with a project's records or bank."""

    kind: str
    ids: list[int]
    """The ids of the records concerned, the older first."""
    message: str
    suggestion: str
    path: str | None = None
    line: int | None = None
    key: str | None = None
    """The key by which a person can dismiss the finding, if it is a flag."""


@dataclass(frozen=True)
class Validation:
    project: str | None
    findings: list[Finding]


class Origin(Enum):
    """Where a briefing's section comes from, and so where the rest of it can be had."""

    HANDOFFS = auto()
    RECORDS = auto()
    OTHER_BRANCHES = auto()
    SEARCH = auto()
    FILE = auto()
    CHECKS = auto()


@dataclass(frozen=True)
class BriefingSection:
    title: str
    entries: list[str]
    """The entries in markdown, the most important first."""
    total: int
    """How many entries there are, including those that were not fetched."""
    weight: float
    """The section's share of the space, when the whole briefing does not fit."""
    origin: Origin
    addresses: Sequence[str] = ()
    """The addresses of the entries, for a section whose entries no search would find."""


@dataclass(frozen=True)
class NoteSection:
    """A section of one of the notes that a briefing draws on."""

    path: str
    title: str
    entry: str | None
    """The section's excerpt, if the section was chosen for the briefing."""


@dataclass(frozen=True)
class Briefing:
    project: str | None
    sections: list[BriefingSection]
    branch: str | None = None
    outline: Sequence[NoteSection] = ()


@dataclass(frozen=True)
class ContextPage:
    """One of a project's readable pages."""

    project: str
    name: str
    title: str


@dataclass(frozen=True)
class ProjectStatus:
    project: str | None
    counts: Counter[str]
    """The number of active records of each type."""
    open_handoffs: int
    snapshots: int
    current_tasks: list[Record]
    blockers: list[Record]
    recently_completed: list[Record]
    recent_sessions: list[Snapshot]


@dataclass(frozen=True)
class ProjectActivity:
    name: str
    records: int
    latest_session: Snapshot | None


@dataclass(frozen=True)
class Overview:
    projects: list[ProjectActivity]
    open_handoffs: int
    changes_per_day: list[tuple[str, int]]
    recent_sessions: list[Snapshot]
