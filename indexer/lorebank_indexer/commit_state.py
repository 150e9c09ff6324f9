"""One source's commits beside those in the index, and the jobs that the difference calls for."""

import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from lorebank_core.code_history.kept_commits import MOST_KEPT, holds_repository
from lorebank_core.code_history.points import IndexedCommits
from lorebank_core.code_history.timeline import Past
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import reachable_ids
from lorebank_core.git.program import GitError
from lorebank_core.index.protocol import Index
from lorebank_core.jobs import Job, Priority
from lorebank_core.workspace.sources import Source

_BATCH_SIZE = 48
_MOST_TRIES = 3
_MOST_REACHABLE = 4 * MOST_KEPT
_CATCH_UP_SECONDS = 1.0


class CommitState:
    """Keeps the commits of a source's HEAD in the index, and takes out those that no branch has any more."""

    def __init__(self, source: Source, index: Index, *, is_on: bool) -> None:
        self.source = source
        self._is_on = is_on
        self._index = IndexedCommits(index, source)
        self.group = self._index.scope
        self.wanted: dict[Priority, dict[str, None]] = {priority: {} for priority in Priority}
        self._past: Past | None = None
        self._kept: dict[str, str] = {}
        """Each commit's author, the newest first."""
        self._count = 0
        """How many commits the index has for the repository, as last known."""
        self._batches: dict[str, tuple[str, ...]] = {}
        """The commits that the index lacks, by the path of their job."""
        self._tries: Counter[str] = Counter()
        """How often each batch has been tried, keyed by the path of its job."""
        self._next_catch_up = 0.0

    @property
    def head(self) -> str | None:
        return self._past.head if self._past else None

    @property
    def pending(self) -> int:
        return sum(len(self._batches[path]) for path in self.wanted[Priority.COMMITS])

    @property
    def indexed(self) -> int:
        return len(self._kept) - sum(map(len, self._batches.values()))

    def follow(self, past: Past) -> bool:
        """Compares a history with the index, if the history is new. Returns whether it was new."""
        if past is self._past:
            return False
        if self._is_on:
            kept = {commit.id: commit.author for commit in reversed(past.commits) if commit.subject}
            if kept != self._kept:
                self._compare(kept)
        elif self._past is None and holds_repository(self.source) and self._index.count():
            self._index.remove()
        self._past = past
        return True

    def rescan(self) -> None:
        """Finds what the index has lost, and gives what has failed another try."""
        if self._kept and not self.pending and (self._batches or self._index.count() != self._count):
            self._compare(self._kept)

    def catch_up(self) -> None:
        if time.monotonic() >= self._next_catch_up:
            self._next_catch_up = time.monotonic() + _CATCH_UP_SECONDS
            self._compare(self._kept)

    def job_for(self, path: str, priority: Priority) -> Job:
        return Job(self.source, path, priority, commits=self._batches[path])

    def state_of(self, path: str) -> object:
        return self._batches.get(path)

    def recheck(self, paths: Collection[str]) -> None:
        for path in self._batches.keys() & paths:
            done = self._index.ids(self._batches[path])
            self._count += len(done)
            self._batches[path] = tuple(commit for commit in self._batches[path] if commit not in done)
            self._tries[path] += 1
            if not self._batches[path]:
                del self._batches[path]
            if path not in self._batches or self._tries[path] >= _MOST_TRIES:
                self.wanted[Priority.COMMITS].pop(path, None)

    def _compare(self, kept: dict[str, str]) -> None:
        authors = self._index.authors()
        if outdated := self._abandoned(authors.keys() - kept.keys()) | self._renamed(authors, kept):
            self._index.remove(outdated)
        indexed = authors.keys() - outdated
        missing = [commit for commit in kept if commit not in indexed]
        starts = range(0, len(missing), _BATCH_SIZE)
        self._batches = {
            f"commits from {missing[at]}": tuple(missing[at : at + _BATCH_SIZE]) for at in starts
        }
        self.wanted[Priority.COMMITS] = dict.fromkeys(self._batches)
        self._kept, self._count, self._tries = kept, len(indexed), Counter()

    def _renamed(self, indexed: dict[str, str], kept: dict[str, str]) -> set[str]:
        """The commits whose author `.mailmap` has renamed. Worktrees share points, so the clone decides."""
        if self.source.worktree_of:
            return set()
        return {commit for commit, author in kept.items() if indexed.get(commit, author) != author}

    def _abandoned(self, others: set[str]) -> set[str]:
        """The commits that no other branch has either, such as those from before a rebase."""
        if others and (checkout := checkout_at(self.source.folder)):
            with suppress(GitError):  # They are not served meanwhile.
                return others.difference(reachable_ids(checkout, _MOST_REACHABLE))
        return set()
