"""What a person sees when looking around in a project."""

from dataclasses import dataclass

from lorebank_core.values.flags import Flag
from lorebank_core.values.records import Record


@dataclass(frozen=True)
class NoteInfo:
    address: str
    """The note's path on this machine."""
    name: str
    """The note's path within its project."""
    changed: float
    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class NotePage:
    notes: list[NoteInfo]
    total: int


@dataclass(frozen=True)
class Event:
    """A decision, a commit or a conversation."""

    at: float
    label: str
    title: str
    byline: str
    address: str


@dataclass(frozen=True)
class Outdated:
    records: list[tuple[Record, tuple[Flag, ...]]]
    notes: list[NoteInfo]
    is_all: bool
