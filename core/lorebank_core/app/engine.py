"""The search engine: the parts that belong to one index and its model."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

from lorebank_core.app.kinds import document_kinds
from lorebank_core.backends import providers
from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.code_history.kind import CommitKind
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.kind import ConversationKind
from lorebank_core.conversations.sync import Sync
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.embedding.reranker import Reranker
from lorebank_core.files.kind import FileKind
from lorebank_core.index.protocol import Index
from lorebank_core.index.spec import IndexSpec
from lorebank_core.progress import IndexerHandle
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.audit import Audit
from lorebank_core.records.conflicts import ConflictFinder
from lorebank_core.records.kind import RecordKind
from lorebank_core.records.replay import Replay
from lorebank_core.search.kind import DocumentKind
from lorebank_core.search.points import PointBuilder
from lorebank_core.search.retrieval import Retriever
from lorebank_core.search.searcher import Searcher
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.values.call import Call
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.workspace import Workspace

_IDLE_REST_SECONDS = 5.0
_BETWEEN_BATCHES_SECONDS = 0.002


class StartIndexer(Protocol):
    """Starts an indexer and its workers in this process. Core may not import them, so it is handed this."""

    def __call__(
        self,
        settings: Settings,
        sources: SourceSet,
        index: Index,
        embedder: Embedder,
        language: str,
        *,
        only_compares: bool,
    ) -> AbstractContextManager[IndexerHandle]: ...


@dataclass(frozen=True)
class Engine:
    """An index and its embedder, which are only ever opened as a pair, and all that uses them."""

    spec: IndexSpec
    index: Index
    embedder: Embedder
    indexer: IndexerHandle
    replay: Replay
    audit: Audit
    conflicts: ConflictFinder
    timelines: Timelines
    flagger_for: Callable[[Call], Flagger]
    records: RecordKind
    commits: CommitKind
    conversations: ConversationKind
    files: FileKind
    kinds: list[DocumentKind]
    searcher: Searcher
    background_tasks: dict[str, PeriodicTask]
    """By the name of the part that is down while the task fails."""


@dataclass(frozen=True)
class EngineFactory:
    """Opens engines for one process."""

    settings: Settings
    mode: Mode
    store: Store
    workspace: Workspace
    scopes: Scopes
    accesses: AccessCounter
    start_indexer: StartIndexer
    reading: LocalReading

    @contextmanager
    def open(self, spec: IndexSpec) -> Iterator[Engine]:
        with ExitStack() as stack:
            embedder = stack.enter_context(closing(providers.open_embedder(self.settings, spec)))
            index = stack.enter_context(closing(providers.open_store_index(self.settings, self.store, spec)))
            indexer, tasks = self._indexer(spec, index, embedder, stack)
            self.workspace.source_set.on_added = indexer.rescan
            builder = PointBuilder(index, embedder, spec.language)
            replay, sync = Replay(self.store, index, builder), Sync(self.store, index, builder, embedder)
            audit = Audit(self.store, index, replay)
            timelines = Timelines(indexer, is_only_call=self.mode is Mode.SEARCH)
            flagger_for = partial(Flagger, store=self.store, workspace=self.workspace, timelines=timelines)
            records = RecordKind(self.store, self.scopes, replay, audit, self.accesses, flagger_for)
            commits = CommitKind(self.workspace, indexer, index, timelines, is_on=self.settings.commits)
            files = FileKind(self.workspace, indexer, index, timelines, flagger_for)
            conversations = ConversationKind(
                self.store, self.scopes, sync, flagger_for, self.reading.await_first
            )
            kinds = document_kinds(records, commits, conversations, files)
            if self.mode is not Mode.INSPECT:
                tasks["records"] = task = PeriodicTask("records", lambda: self._index_in_background(kinds))
                replay.on_backlog, replay.cursors.on_loss = task.wake, indexer.rescan
                sync.on_backlog = self.reading.intake.on_change = task.wake
            for task in tasks.values():
                task.start()
                stack.callback(task.stop)
            retriever = Retriever(index, self.settings.fusion, self._reranker)
            searcher = Searcher(kinds, retriever, embedder, spec.language)
            yield Engine(
                spec,
                index,
                embedder,
                indexer,
                replay,
                audit,
                ConflictFinder(embedder),
                timelines,
                flagger_for,
                records,
                commits,
                conversations,
                files,
                kinds,
                searcher,
                tasks,
            )

    def _indexer(
        self, spec: IndexSpec, index: Index, embedder: Embedder, stack: ExitStack
    ) -> tuple[IndexerHandle, dict[str, PeriodicTask]]:
        """This process's indexer or the stack's, and the tasks by which a gateway leads the stack."""
        settings, sources = self.settings, self.workspace.source_set
        if not settings.redis_url:
            only_compares = self.mode is Mode.INSPECT
            local = self.start_indexer(
                settings, sources, index, embedder, spec.language, only_compares=only_compares
            )
            return stack.enter_context(local), {}
        from lorebank_core.app import stack_gateway  # The Redis client is slow to load.

        indexer = stack_gateway.follow_indexer(settings, sources, stack)
        if self.mode is not Mode.GATEWAY:
            return indexer, {}
        return indexer, stack_gateway.leader_tasks(settings, self.store, spec, index, stack)

    def _index_in_background(self, kinds: list[DocumentKind]) -> float:
        self.accesses.save()
        had_work = [kind.index_batch() for kind in kinds]
        return _BETWEEN_BATCHES_SECONDS if any(had_work) else _IDLE_REST_SECONDS

    @cached_property
    def _reranker(self) -> Reranker | None:
        """One for all of a process's engines."""
        if not self.settings.rerank:
            return None
        reranker = Reranker(self.settings.model_cache, self.settings.rerank_model_path)
        providers.load_in_background(reranker.model.wait, "Searching without reranking")
        return reranker
