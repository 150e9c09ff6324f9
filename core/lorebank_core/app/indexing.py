"""Use case: waiting until the index holds every file and record."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from lorebank_core.conversations.intake import LocalReading
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import IndexUnavailableError, UnavailableError
from lorebank_core.progress import IndexerHandle, SourceProgress
from lorebank_core.search.kind import DocumentKind
from lorebank_core.sync.kind import StoredKind
from lorebank_core.sync.sync import Sync
from lorebank_core.values.call import Call
from lorebank_core.values.status import OnProgress
from lorebank_core.workspace.workspace import Workspace

_LONGEST_STALL_SECONDS = 10.0
_REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class Indexing:
    """Brings the index up to date while the caller waits."""

    _workspace: Workspace
    _embedder: Embedder
    _indexer: IndexerHandle
    _kinds: Sequence[DocumentKind]
    _reading: LocalReading

    @property
    def _syncs(self) -> list[Sync]:
        return [kind.sync for kind in self._kinds if isinstance(kind, StoredKind)]

    def has_anything_to_index(self, call: Call) -> bool:
        return bool(self._workspace.sources(call.caller)) or any(sync.log.head() for sync in self._syncs)

    def rescan(self) -> None:
        self._indexer.rescan()

    def catch_up(self, call: Call, on_progress: OnProgress = lambda *_: None) -> None:
        """Returns when nothing is pending. Raises UnavailableError when trouble lasts and nothing moves."""
        self._embedder.load()
        for sync in self._syncs:
            sync.audit.check_all()
        for kind in self._kinds:
            kind.maintain()
        last_healthy, last_behind = time.monotonic(), None
        report_at = 0.0
        while True:
            progress, sources = self._indexer.progress(), self._workspace.sources(call.caller)
            is_scanned = all(source.id in progress.sources for source in sources)
            states = [progress.sources[source.id] for source in sources] if is_scanned else []
            pending_records = 0
            if time.monotonic() >= report_at:
                self._report(states, on_progress)
                report_at = time.monotonic() + _REPORT_SECONDS
            has_history = all(progress.has_history_of(source.id) for source in sources)
            if has_history and not self._reading.is_behind and not any(state.backlog for state in states):
                if any(sync.step() for sync in self._syncs):
                    continue
                pending_records = sum(sync.pending(None) for sync in self._syncs)
                if not pending_records:
                    self._report(states, on_progress)
                    return
            pending_files = sum(state.pending + state.awaiting_vectors for state in states)
            problems = list(progress.problems.values())
            problems += filter(None, [self._reading.task.failure])
            if model_problem := self._embedder.state().problem:
                problems.append(model_problem)
            if not problems or pending_files + pending_records != last_behind:
                last_healthy, last_behind = time.monotonic(), pending_files + pending_records
            elif time.monotonic() - last_healthy > _LONGEST_STALL_SECONDS:
                raise UnavailableError(" ".join(problems))
            time.sleep(0.05)

    def _report(self, states: list[SourceProgress], on_progress: OnProgress) -> None:
        files, commits = sum(each.files for each in states), sum(each.commits for each in states)
        on_progress("files", files - sum(each.pending + each.awaiting_vectors for each in states), files)
        on_progress("commits", commits, commits + sum(each.pending_commits for each in states))
        for sync in self._syncs:
            if total := sync.log.count(0, None):
                with suppress(IndexUnavailableError):  # It is among the problems.
                    on_progress(f"{sync.log.name}s", max(total - sync.pending(None), 0), total)
