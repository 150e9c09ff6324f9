"""Putting the parts together."""

import contextlib
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from lorebank_cli import providers
from lorebank_core.documents.records.replay import Replay
from lorebank_core.embedding.reranker import Reranker
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Index
from lorebank_core.index.spec import IndexSpec, stored_spec
from lorebank_core.progress import IndexerHandle
from lorebank_core.records.store import RecordStore
from lorebank_core.search.record_search import RecordSearch
from lorebank_core.search.retrieval import Retriever
from lorebank_core.search.searcher import Searcher
from lorebank_core.services import Engine, Services
from lorebank_core.settings import Settings
from lorebank_core.store.database import FILE_NAME, Database
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.workspace import Workspace
from lorebank_indexer.indexer import Indexer
from lorebank_worker.file_job import FileWorker
from lorebank_worker.thread_queue import ThreadQueue

log = logging.getLogger(__name__)

FOLLOW_SECONDS = 1.0
"""How often a running process looks whether `reindex` has switched the store to another index."""

_REPLAY_REST_SECONDS = 5.0
_BETWEEN_BATCHES_SECONDS = 0.002


def open_database(settings: Settings) -> closing[Database]:
    return closing(Database(settings.data_dir / FILE_NAME))


def open_index(settings: Settings, database: Database, spec: IndexSpec | None = None) -> closing[Index]:
    spec = spec or providers.spec_of_store(settings, database)
    return closing(providers.open_index(settings, providers.index_name(settings, database, spec), spec))


@contextmanager
def open_records(settings: Settings) -> Iterator[RecordStore]:
    """The database alone, with no index, model or source."""
    with open_database(settings) as database:
        yield RecordStore(settings, database, Workspace(settings, ProjectRegistry(database), SourceSet(list)))


def operator(settings: Settings) -> Caller:
    """Whoever started this process."""
    return Caller(settings.project, local=True, author=settings.author, client="lorebank")


@contextmanager
def open_services(
    settings: Settings,
    *,
    known_sources: bool = False,
    look_only: bool = False,
    force: bool = False,
    leads_stack: bool = False,
    spec: IndexSpec | None = None,
) -> Iterator[Services]:
    """With `known_sources`, no folder in the settings means those that the store knows and that are here.
    With `leads_stack`, the stack's indexer and workers are pointed at this store's index.
    With `spec`, that index is used instead of the store's."""
    with ExitStack() as stack:
        database = stack.enter_context(open_database(settings))
        first = spec or providers.spec_of_store(settings, database, record=not look_only)
        registry = ProjectRegistry(database)
        workspace = Workspace(settings, registry, _sources(settings, registry, known_sources))
        records = RecordStore(settings, database, workspace)
        stack.callback(records.queries.save_accesses)
        engines = _Engines(settings, workspace, records, _reranker(settings), look_only, force, leads_stack)
        stack.callback(lambda: engines.parts.close())
        services = Services(settings, database, workspace, records, engines.open(first))
        if not (spec or look_only):
            following = PeriodicTask("model", lambda: engines.follow(services))
            following.start()
            stack.callback(following.stop)
        yield services


@dataclass
class _Engines:
    settings: Settings
    workspace: Workspace
    records: RecordStore
    reranker: Reranker | None
    look_only: bool
    force: bool
    leads_stack: bool

    def __post_init__(self) -> None:
        self.parts = ExitStack()
        """Of the engine that was opened last."""

    def open(self, spec: IndexSpec) -> Engine:
        with ExitStack() as stack:
            engine = self._assembled(spec, stack)
            self.parts = stack.pop_all()
        return engine

    def follow(self, services: Services) -> float:
        old, old_parts = services.engine, self.parts
        if (spec := stored_spec(services.database)) and spec != old.spec:
            services.engine = self.open(spec)
            log.info("Switched to the index %s", services.engine.index.name)
            providers.load_in_background(services.engine.embedder.load)
            for loop in old.background_tasks.values():
                loop.stop()
            time.sleep(FOLLOW_SECONDS)  # For the calls that are under way.
            old_parts.close()
            services.engine.indexing.rescan()
        elif old.spec.is_remote and old.embedder.state().problem:
            # Else an idle gateway would stay unready after the endpoint is back.
            with contextlib.suppress(ModelUnavailableError):
                old.embedder.load()
        return FOLLOW_SECONDS

    def _assembled(self, spec: IndexSpec, stack: ExitStack) -> Engine:
        settings, records, database = self.settings, self.records, self.records.log.database
        embedder = stack.enter_context(closing(providers.open_embedder(settings, spec)))
        index = stack.enter_context(open_index(settings, database, spec))
        background_tasks: dict[str, PeriodicTask] = {}
        indexing: IndexerHandle
        if settings.redis_url:
            from lorebank_cli.stack_wiring import follow_indexer, leading
            from lorebank_core.stack.announcement import Announcement

            indexing = follow_indexer(settings, self.workspace.source_set, stack)
            if self.leads_stack:
                background_tasks = leading(
                    settings, Announcement(database.meta("store_id") or "", index.name, spec), index, stack
                )
        else:
            indexing = self._own_indexer(index, FileWorker(index, embedder, spec.language), stack)
        replay = Replay(records.log, index, embedder, spec.language)
        if not self.look_only:
            background_tasks["records"] = _replaying(replay, records, indexing)
        for loop in background_tasks.values():
            loop.start()
            stack.callback(loop.stop)
        retriever = Retriever(index, settings.fusion, self.reranker, spec.language)
        record_search = RecordSearch(records.log, records.queries, replay, retriever, embedder)
        searcher = Searcher(self.workspace, records.scopes, record_search, retriever, embedder, indexing)
        return Engine(spec, index, embedder, indexing, searcher, replay, record_search, background_tasks)

    def _own_indexer(self, index: Index, worker: FileWorker, stack: ExitStack) -> Indexer:
        queue = None if self.look_only else ThreadQueue(worker.work)
        leases = index if isinstance(index, EdgeIndex) else None
        indexer = Indexer(self.settings, self.workspace.source_set, index, queue, leases, force=self.force)
        if queue:
            queue.start(on_done=indexer.wake)
            stack.callback(queue.stop)
        indexer.start()
        stack.callback(indexer.stop)
        return indexer


def _reranker(settings: Settings) -> Reranker | None:
    if not settings.rerank:
        return None
    reranker = Reranker(settings.model_cache, settings.rerank_model_path)
    providers.load_in_background(reranker.model.wait, "Searching without reranking")
    return reranker


def _replaying(replay: Replay, records: RecordStore, indexing: IndexerHandle) -> PeriodicTask:
    def step() -> float:
        records.queries.save_accesses()
        return _BETWEEN_BATCHES_SECONDS if replay.step() else _REPLAY_REST_SECONDS

    loop = PeriodicTask("records", step)
    replay.on_backlog, replay.on_loss = loop.wake, indexing.rescan
    return loop


def _sources(settings: Settings, registry: ProjectRegistry, known_sources: bool) -> SourceSet:
    if known_sources and not (settings.directory or settings.source_path):
        # A folder that was served with different exclusions counts once, as it was served last.
        ours = (s for s, _ in registry.sources() if s.is_here() or not s.folder.exists())
        known = {source.folder_id: source for source in ours}
        if known:
            return SourceSet(lambda: list(known.values()))
    return SourceSet.from_settings(settings, registry.register)
