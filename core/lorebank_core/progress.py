"""How far the index is behind the files, as the indexer tells the rest."""

from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.values.caller import Caller
from lorebank_core.values.status import SkippedPath


class SourceProgress(Struct):
    """The state of one source's indexing."""

    files: int = 0
    """Notes on disk."""
    indexed_files: int = 0
    chunks: int = 0
    pending: int = 0
    """New or changed files that cannot be found yet."""
    awaiting_vectors: int = 0
    """Files that can be found by keyword only."""
    removals: int = 0
    failures: dict[str, str] = {}
    warnings: dict[str, str] = {}
    skipped: list[SkippedPath] = []
    unread: list[SkippedPath] = []
    """Prose in formats that are not read."""
    problem: str | None = None
    """Why the source as a whole is not served."""
    last_indexed: float | None = None
    commits: int = 0
    """How many of the source's commits can be found by a search."""
    pending_commits: int = 0
    compared_head: str | None = None
    """The HEAD whose history was last compared with the index."""
    of_markdown: "SourceProgress | None" = None
    """The progress of the source's markdown files alone, if it also has notes in other formats."""

    @property
    def backlog(self) -> int:
        return self.pending + self.awaiting_vectors + self.removals


class TimelineProgress(Struct, frozen=True):
    """The state of one source's timeline."""

    version: str = ""
    """The timeline's version. Empty while there is no timeline."""
    head: str | None = None
    is_complete: bool = False
    """Whether all the history that can be read has been read."""
    checked_at: float = 0.0
    """When the latest comparison with the disk began."""
    limits: list[str] = []
    """What git cannot tell here, and why."""


class Progress(Struct):
    """The state of all sources' indexing, and of the parts that do it."""

    sources: dict[str, SourceProgress] = {}
    """Each source's progress, keyed by source id. A source is absent until its first scan."""
    problems: dict[str, str] = {}
    """What is wrong, by the name of the part."""
    polling: str | None = None
    """Why the indexer has to poll. That is no problem: changes are only found a little later."""
    timelines: dict[str, TimelineProgress] = {}
    """The progress of each source's timeline, keyed by source id."""

    def sources_for(self, caller: Caller) -> dict[str, SourceProgress]:
        """Returns the sources' progress as a caller sees it. The originals' toolsets know only markdown."""
        if not caller.uses_original:
            return self.sources
        return {
            id_: replace(
                state.of_markdown or state,
                unread=[],
                commits=state.commits,
                pending_commits=state.pending_commits,
                compared_head=state.compared_head,
            )
            for id_, state in self.sources.items()
        }

    def has_history_of(self, source_id: str) -> bool:
        """Whether a source's history is read, and its commits are indexed."""
        state, timeline = self.sources.get(source_id), self.timelines.get(source_id)
        if not (state and timeline and timeline.is_complete):
            return False
        return state.compared_head == timeline.head and not state.pending_commits


def problems_for(caller: Caller, problems: dict[str, str]) -> dict[str, str]:
    """Returns the problems as a caller may see them: their details may name another project's files."""
    if caller.projects is None:
        return problems
    return {
        part: f"The {part} has a problem, so results may be out of date. Tell an admin." for part in problems
    }


class IndexerHandle(Protocol):
    """What the rest of the system can ask of the indexer, in this process or another."""

    def progress(self) -> Progress:
        """Returns the latest progress that is known, without waiting."""

    def request_check(self, source_id: str, path: str) -> None:
        """Asks for a look at a file whose passages seem out of date."""

    def rescan(self) -> None:
        """Asks for a comparison of everything."""
