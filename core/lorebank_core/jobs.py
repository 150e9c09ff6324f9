"""The Queue seam, between the indexer that finds differences and the workers that remove them."""

from enum import IntEnum
from typing import Protocol

from msgspec import Struct, field

from lorebank_core.workspace.sources import Source


class Priority(IntEnum):
    """In order of urgency."""

    FRESH = 0
    """One of a few files that have just changed."""
    KEYWORDS = 1
    """One of many new files: make it searchable now, and leave its vectors for later."""
    VECTORS = 2
    REMOVAL = 3
    """Last, so that a moved file can still take its vectors from its old self."""


class Job(Struct, frozen=True):
    """Says only "look at this file", so a job that is lost, late or repeated does no harm."""

    source: Source
    path: str
    priority: Priority = field(name="lane")
    force: bool = False
    """Embed again even what the index already has."""

    @property
    def key(self) -> str:
        return f"{self.source.id}:{self.path}"


class JobQueue(Protocol):
    """Methods raise UnavailableError when the queue cannot be reached."""

    def submit(self, job: Job) -> None:
        """A job for a file that is already waiting can only move it to a more urgent lane."""

    def outstanding(self) -> set[str]:
        """The keys of the jobs that are waiting or running."""
