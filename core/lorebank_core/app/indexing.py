"""Use case: waiting until the index holds every file and record."""

import time

from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.errors import IndexUnavailableError, UnavailableError
from lorebank_core.progress import SourceProgress
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.status import OnProgress
from lorebank_core.workspace.workspace import Workspace

_LONGEST_STALL_SECONDS = 10.0
_REPORT_SECONDS = 0.5


class Indexing:
    """Brings the index up to date while the caller waits."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        engines: EngineManager,
        reading: LocalReading,
    ) -> None:
        self._reading = reading
        self._store = store
        self._workspace = workspace
        self._engines = engines

    def has_anything_to_index(self, call: Call) -> bool:
        return bool(
            self._workspace.sources(call.caller)
            or self._store.log.head()
            or self._store.conversations.change_mark()
        )

    def catch_up(self, call: Call, on_progress: OnProgress = lambda *_: None) -> None:
        """Returns when nothing is pending. Raises UnavailableError when trouble lasts and nothing moves."""
        engine = self._engines.current
        engine.embedder.load()
        engine.audit.check_all()
        last_healthy, last_behind = time.monotonic(), None
        report_at = 0.0
        while True:
            progress, sources = engine.indexer.progress(), self._workspace.sources(call.caller)
            is_scanned = all(source.id in progress.sources for source in sources)
            states = [progress.sources[source.id] for source in sources] if is_scanned else []
            pending_records = 0
            if time.monotonic() >= report_at:
                self._report(states, on_progress)
                report_at = time.monotonic() + _REPORT_SECONDS
            has_history = all(progress.has_history_of(source.id) for source in sources)
            if has_history and not self._reading.is_behind and not any(state.backlog for state in states):
                if any(kind.index_batch() for kind in engine.kinds):
                    continue
                pending_records = engine.replay.pending(self._store.records.scopes())
                pending_records += engine.conversations.sync.backlog
                if not pending_records:
                    self._report(states, on_progress)
                    return
            pending_files = sum(state.pending + state.awaiting_vectors for state in states)
            problems = list(progress.problems.values())
            problems += filter(None, [self._reading.task.failure])
            if model_problem := engine.embedder.state().problem:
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
        if conversations := self._store.conversations.total():
            try:
                on_progress(
                    "conversations",
                    self._engines.current.conversations.sync.indexed(conversations),
                    conversations,
                )
            except IndexUnavailableError:
                return  # It is among the problems.
