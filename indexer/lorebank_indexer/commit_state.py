"""One source's commits beside those in the index, and the jobs that the difference calls for."""

import time
from collections import Counter
from contextlib import suppress
from itertools import islice

from lorebank_core.code_history.kept_commits import MOST_KEPT, holds_repository
from lorebank_core.code_history.points import IndexedCommits
from lorebank_core.code_history.timeline import Past
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.log import reachable_ids
from lorebank_core.git.program import GitError
from lorebank_core.index.protocol import Index
from lorebank_core.jobs import Job, JobQueue, Priority
from lorebank_core.workspace.sources import Source

_BATCH_SIZE = 48
_MOST_IN_FLIGHT = 4
_MOST_TRIES = 3
_MOST_REACHABLE = 4 * MOST_KEPT
_CATCH_UP_SECONDS = 1.0


class CommitState:
    """Keeps the commits of a source's HEAD in the index, and takes out those that no branch has any more."""

    def __init__(self, source: Source, index: Index, *, is_on: bool) -> None:
        self._source = source
        self._is_on = is_on
        self._index = IndexedCommits(index, source)
        self._past: Past | None = None
        self._kept: dict[str, str] = {}
        """Each commit's author, the newest first."""
        self._count = 0
        """Of the repository's points, as last known."""
        self._waiting: dict[str, None] = {}
        """The newest first."""
        self._sent: dict[str, Job] = {}
        self._tries: Counter[str] = Counter()
        self._next_catch_up = 0.0

    @property
    def lease(self) -> str:
        return self._index.scope

    @property
    def head(self) -> str | None:
        return self._past.head if self._past else None

    @property
    def pending(self) -> int:
        return len(self._waiting) + sum(len(job.commits) for job in self._sent.values())

    @property
    def indexed(self) -> int:
        return len(self._kept) - self.pending - sum(tries >= _MOST_TRIES for tries in self._tries.values())

    def follow(self, past: Past) -> bool:
        """Compares a history with the index, if it is a new one. Returns whether it was."""
        if past is self._past:
            return False
        if self._is_on:
            kept = {commit.id: commit.author for commit in reversed(past.commits) if commit.subject}
            if kept != self._kept:
                self._compare(kept)
        elif self._past is None and holds_repository(self._source) and self._index.count():
            self._index.remove()
        self._past = past
        return True

    def rescan(self) -> None:
        """Finds what the index has lost, and gives what has failed another try."""
        if self._kept and not self.pending and (self._tries or self._index.count() != self._count):
            self._compare(self._kept)

    def catch_up(self) -> None:
        """Learns what another client has done of the work that is wanted here."""
        if time.monotonic() >= self._next_catch_up:
            self._next_catch_up = time.monotonic() + _CATCH_UP_SECONDS
            self._compare(self._kept)

    def collect(self, queue: JobQueue) -> None:
        """Looks at what became of the commits whose jobs have ended."""
        for key in self._sent.keys() - queue.outstanding() if self._sent else ():
            commits = self._sent[key].commits
            done = self._index.ids(commits)
            self._count += len(done)
            for commit in commits:
                tries = self._tries.pop(commit, 0) + 1
                if commit not in done:
                    self._tries[commit] = tries
                    if tries < _MOST_TRIES:
                        self._waiting[commit] = None
            del self._sent[key]

    def dispatch(self, queue: JobQueue) -> None:
        while self._waiting and len(self._sent) < _MOST_IN_FLIGHT:
            batch = list(islice(self._waiting, _BATCH_SIZE))
            done = self._index.ids(batch)  # Another worktree has mostly the same.
            if commits := tuple(commit for commit in batch if commit not in done):
                job = Job(self._source, f"commits from {commits[0]}", Priority.COMMITS, commits=commits)
                queue.submit(job)
                self._sent[job.key] = job
            for commit in batch:
                del self._waiting[commit]

    def _compare(self, kept: dict[str, str]) -> None:
        authors = self._index.authors()
        if outdated := self._abandoned(authors.keys() - kept.keys()) | self._renamed(authors, kept):
            self._index.remove(outdated)
        indexed = authors.keys() - outdated
        sent = {commit for job in self._sent.values() for commit in job.commits}
        self._waiting = dict.fromkeys(
            commit for commit in kept if commit not in indexed and commit not in sent
        )
        self._kept, self._count, self._tries = kept, len(indexed - sent), Counter()

    def _renamed(self, indexed: dict[str, str], kept: dict[str, str]) -> set[str]:
        """Those whose author `.mailmap` has renamed. Worktrees share the points, so the clone decides."""
        if self._source.worktree_of:
            return set()
        return {commit for commit, author in kept.items() if indexed.get(commit, author) != author}

    def _abandoned(self, others: set[str]) -> set[str]:
        """Those that are not another branch's either, such as the commits from before a rebase."""
        if others and (checkout := checkout_at(self._source.folder)):
            with suppress(GitError):  # They are not served meanwhile.
                return others.difference(reachable_ids(checkout, _MOST_REACHABLE))
        return set()
