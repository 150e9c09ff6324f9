"""Putting the parts together."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from lorebank_core.background import Repeater
from lorebank_core.caller import Caller
from lorebank_core.embedding.embedder import Embedder
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.embedding.reranker import Reranker
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.naming import index_name
from lorebank_core.index.replay import Replay
from lorebank_core.index.seam import Index
from lorebank_core.progress import Indexing
from lorebank_core.projects.registry import Registry
from lorebank_core.projects.source_set import SourceSet
from lorebank_core.projects.workspace import Workspace
from lorebank_core.records.store import RecordStore
from lorebank_core.search.record_search import RecordSearch
from lorebank_core.search.retrieval import Retriever
from lorebank_core.search.searcher import Searcher
from lorebank_core.services import Services
from lorebank_core.settings import Settings
from lorebank_core.store.database import FILE_NAME, Database
from lorebank_indexer.indexer import Indexer
from lorebank_worker.file_job import FileWorker
from lorebank_worker.thread_queue import ThreadQueue

log = logging.getLogger(__name__)

_REPLAY_REST_SECONDS = 5.0
_BETWEEN_BATCHES_SECONDS = 0.002


def open_database(settings: Settings) -> closing[Database]:
    return closing(Database(settings.data_dir / FILE_NAME))


def open_embedder(settings: Settings) -> Embedder:
    return MiniLM(settings.model_cache, settings.model_path)


def open_reranker(settings: Settings) -> Reranker | None:
    if not settings.rerank:
        return None
    reranker = Reranker(settings.model_cache, settings.rerank_model_path)
    load_in_background(reranker.model.wait, "Searching without reranking")
    return reranker


@contextmanager
def open_index(settings: Settings, database: Database) -> Iterator[Index]:
    with ExitStack() as stack:
        yield _index(settings, database, stack, None)


@contextmanager
def open_services(
    settings: Settings,
    *,
    known_sources: bool = False,
    look_only: bool = False,
    force: bool = False,
    leads_stack: bool = False,
) -> Iterator[Services]:
    """With `known_sources`, no folder in the settings means those that the store knows and that are here.
    With `leads_stack`, the stack's indexer and workers are pointed at this store's index."""
    with ExitStack() as stack:
        database = stack.enter_context(open_database(settings))
        registry = Registry(database)
        sources = _sources(settings, registry, known_sources)
        workspace = Workspace(settings, registry, sources)
        embedder = open_embedder(settings)
        upkeep: dict[str, Repeater] = {}
        index = _index(settings, database, stack, upkeep if leads_stack and settings.redis_url else None)
        indexing: Indexing
        if settings.redis_url:
            from lorebank_cli.stack_wiring import follow_indexer

            indexing = follow_indexer(settings, sources, stack)
        else:
            queue = None if look_only else ThreadQueue(FileWorker(index, embedder).work)
            leases = index if isinstance(index, EdgeIndex) else None
            indexing = indexer = Indexer(settings, sources, index, queue, leases, force=force)
            if queue:
                queue.start(on_done=indexer.wake)
                stack.callback(queue.stop)
            indexer.start()
            stack.callback(indexer.stop)
        records = RecordStore(settings, database, workspace)
        stack.callback(records.queries.save_accesses)
        replay = Replay(records.log, index, embedder)
        if not look_only:
            upkeep["records"] = _replaying(replay, records, indexing)
        for loop in upkeep.values():
            loop.start()
            stack.callback(loop.stop)
        retriever = Retriever(index, settings.fusion, open_reranker(settings))
        record_search = RecordSearch(records.log, records.queries, replay, retriever, embedder)
        searcher = Searcher(workspace, records.scopes, record_search, retriever, embedder, indexing)
        yield Services(
            settings,
            database,
            workspace,
            index,
            embedder,
            indexing,
            searcher,
            records,
            replay,
            record_search,
            upkeep,
        )


@contextmanager
def open_records(settings: Settings) -> Iterator[RecordStore]:
    """The database alone, with no index, model or source."""
    with open_database(settings) as database:
        yield RecordStore(settings, database, Workspace(settings, Registry(database), SourceSet(list)))


def operator(settings: Settings, client: str = "lorebank") -> Caller:
    """Whoever started this process."""
    return Caller(settings.project, local=True, author=settings.author, client=client)


def _replaying(replay: Replay, records: RecordStore, indexing: Indexing) -> Repeater:
    def step() -> float:
        records.queries.save_accesses()
        return _BETWEEN_BATCHES_SECONDS if replay.step() else _REPLAY_REST_SECONDS

    loop = Repeater("records", step)
    replay.on_backlog, replay.on_loss = loop.wake, indexing.rescan
    return loop


def _index(
    settings: Settings, database: Database, stack: ExitStack, upkeep: dict[str, Repeater] | None
) -> Index:
    embedder = open_embedder(settings)
    name = index_name(database.meta("store_id") or "", embedder.name)
    if not settings.qdrant_url:
        return stack.enter_context(closing(EdgeIndex(settings.data_dir, name, embedder.dimensions)))
    from lorebank_cli.stack_wiring import own_index

    return stack.enter_context(closing(own_index(settings, name, embedder.dimensions, upkeep)))


def load_in_background(wait: Callable[[], None], otherwise: str = "Searching by keyword only") -> None:
    def load() -> None:
        try:
            wait()
        except ModelUnavailableError as error:
            log.warning("%s. %s", otherwise, error)

    threading.Thread(target=load, name="model", daemon=True).start()


def _sources(settings: Settings, registry: Registry, known_sources: bool) -> SourceSet:
    if known_sources and not (settings.directory or settings.source_path):
        # A folder that was served with different exclusions counts once, as it was served last.
        ours = (s for s, _ in registry.sources() if s.is_here() or not s.folder.exists())
        known = {source.folder_id: source for source in ours}
        if known:
            return SourceSet(lambda: list(known.values()))
    return SourceSet.from_settings(settings, registry.register)
