"""Jobs and the JobQueue protocol, which takes them from the indexer to the workers."""

from enum import IntEnum
from typing import Protocol

from msgspec import Struct

from lorebank_core.workspace.sources import Source


class Priority(IntEnum):
    """How urgent a job is. A lower value goes first."""

    FRESH = 0
    """The job is for one of a few files that have just changed."""
    KEYWORDS = 1
    """The job is for one of many new files: make it searchable now, and leave its vectors for later."""
    VECTORS = 2
    REMOVAL = 3
    """Removals go last, so that a moved file can still reuse the vectors stored under its old path."""
    COMMITS = 4


class Job(Struct, frozen=True):
    """A request to bring one file's entry in the index up to date.

    It says only "look at this file", so a job that is lost, late or repeated does no harm.
    """

    source: Source
    path: str
    priority: Priority
    force: bool = False
    """Embed again even what the index already has."""
    commits: tuple[str, ...] = ()
    """The commits to index instead of a file. The path then only tells one such job from another."""

    @property
    def key(self) -> str:
        return f"{self.source.id}:{self.path}"


class JobQueue(Protocol):
    """Takes jobs to the workers. Methods raise UnavailableError when the queue cannot be reached."""

    def submit(self, job: Job) -> None:
        """Queues a job. One for a file that is already waiting can only raise its priority."""

    def outstanding(self) -> set[str]:
        """Returns the keys of the jobs that are waiting or running."""
