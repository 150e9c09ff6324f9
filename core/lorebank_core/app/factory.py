"""Putting core together."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, NoReturn, Protocol

from lorebank_core.app.browsing import Browsing
from lorebank_core.app.facade import Lorebank
from lorebank_core.app.health import Health
from lorebank_core.app.indexing import Indexing
from lorebank_core.app.maintenance import FOLLOW_SECONDS, Maintenance
from lorebank_core.app.projects import Projects
from lorebank_core.app.search import Search
from lorebank_core.app.sources import sources_for
from lorebank_core.app.tokens import Tokens
from lorebank_core.backends import providers
from lorebank_core.backends.old_indexes import clear_old_indexes, remove_earlier_versions
from lorebank_core.code_history.current import TimelineKeeper, Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.code_history.kind import CommitKind
from lorebank_core.context.use_cases import ProjectContext
from lorebank_core.context.validation import Validator
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.kind import ConversationKind
from lorebank_core.conversations.points import ExchangeLog
from lorebank_core.conversations.use_cases import Conversations
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.embedding.reranker import Reranker
from lorebank_core.erasing.eraser import Eraser
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.files.kind import FileKind
from lorebank_core.index.protocol import Index, Point
from lorebank_core.index.spec import IndexSpec
from lorebank_core.publishing.follower import NoteFollower
from lorebank_core.publishing.use_cases import Publishing
from lorebank_core.recall.deliveries import DeliveryLog
from lorebank_core.recall.use_cases import Recall
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.branches import BranchFollower
from lorebank_core.records.conflicts import ConflictFinder
from lorebank_core.records.filters import RecordQueryBuilder
from lorebank_core.records.following import GitChanges
from lorebank_core.records.history import History
from lorebank_core.records.kind import RecordKind
from lorebank_core.records.memories import Memories
from lorebank_core.records.points import RecordLog
from lorebank_core.records.rollback import Rollback
from lorebank_core.records.session_report import SessionReporter
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.write_reporter import WriteReporter
from lorebank_core.records.writer import RecordWriter
from lorebank_core.review.use_cases import Review
from lorebank_core.search.kind import DocumentKind
from lorebank_core.search.points import PointBuilder
from lorebank_core.search.retrieval import Retriever
from lorebank_core.search.searcher import Searcher
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store, open_store
from lorebank_core.sync.kind import StoredKind
from lorebank_core.sync.sync import Sync
from lorebank_core.system.container import NO_VOLUME
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.system.scratch import clear_abandoned_scratch
from lorebank_core.transfer.use_cases import Transfer
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_LONG_RUNNING = (Mode.SERVE, Mode.GATEWAY, Mode.EVERY_SOURCE)
_MAINTENANCE_SECONDS = 5.0
_CLEARING_SECONDS = 60.0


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
    ) -> AbstractContextManager[TimelineKeeper]: ...


@contextmanager
def open_lorebank(
    settings: Settings,
    mode: Mode,
    start_indexer: StartIndexer,
    spec: IndexSpec | None = None,
    started_in: str | None = None,
) -> Iterator[Lorebank]:
    """Opens the store, and what else the mode needs. A `spec` takes the place of the store's own."""
    settings = _settings_for(mode, settings)
    with ExitStack() as stack:
        store = stack.enter_context(closing(open_store(settings)))
        store = store.without_secrets(but_in_records=settings.allow_secrets)
        clear_abandoned_scratch(settings.data_dir)
        remove_earlier_versions(settings.data_dir)
        follows_store = spec is None and mode not in (Mode.STORE, Mode.INSPECT)
        if spec is None:
            spec = (
                IndexSpec()
                if mode is Mode.STORE
                else providers.spec_to_use(settings, store, save=follows_store)
            )
        factory = _Factory(settings, mode, store, start_indexer, started_in, stack)
        app = factory.open(spec)
        if follows_store:
            _keep_running(PeriodicTask("model", partial(factory.follow_store, app)), stack)
        if settings.conversations and follows_store and mode is not Mode.REINDEX:
            factory.reading.start()
            stack.callback(factory.reading.stop)
        clear_up = partial(_clear_up, settings, store, Eraser(settings, store))
        if mode in _LONG_RUNNING:
            _keep_running(PeriodicTask("clearing up", clear_up), stack)
        elif mode is Mode.INDEX and follows_store:
            clear_up()
        yield app


class _Factory:
    """Builds the use cases around an index and its model, which are only ever opened as a pair."""

    def __init__(
        self,
        settings: Settings,
        mode: Mode,
        store: Store,
        start_indexer: StartIndexer,
        started_in: str | None,
        stack: ExitStack,
    ) -> None:
        self._settings = settings
        self._mode = mode
        self._store = store
        self._start_indexer = start_indexer
        self._started_in = started_in
        self._workspace = Workspace(
            settings, ProjectRegistry(store), sources_for(mode, settings, store, started_in)
        )
        self._accesses = AccessCounter(store)
        stack.callback(self._accesses.save)
        self.reading = LocalReading(settings, store, self._workspace)
        self._reranker = self._replicas = None
        if settings.rerank and mode is not Mode.STORE:
            self._reranker = Reranker(settings.model_cache, settings.rerank_model_path)
            providers.load_in_background(self._reranker.model.wait, "Searching without reranking")
        if mode is Mode.GATEWAY and settings.redis_url:
            from lorebank_core.app.stack_gateway import join_replicas  # The Redis client is slow to load.

            self._replicas = join_replicas(settings, store, stack)
        self._spec: IndexSpec | None = None
        self._opened = ExitStack()
        """Closes what belongs to the index in use."""
        stack.callback(lambda: self._opened.close())

    def open(self, spec: IndexSpec) -> Lorebank:
        with ExitStack() as stack:
            app = self._facade(spec, stack)
            self._spec, self._opened = spec, stack.pop_all()
        return app

    def follow_store(self, app: Lorebank) -> float:
        """After `reindex`, gives the facade new use cases. A call that is under way keeps to its old one."""
        spec, old = providers.stored_spec(self._store), self._opened
        if spec and spec != self._spec:
            vars(app).update(vars(self.open(spec)))
            log.info("Switched to the index %s", app.health.model().index)
            time.sleep(FOLLOW_SECONDS)
            old.close()
            app.indexing.rescan()
        return FOLLOW_SECONDS

    def _facade(self, spec: IndexSpec, stack: ExitStack) -> Lorebank:
        settings, store, workspace, reading = self._settings, self._store, self._workspace, self.reading
        scopes, eraser, resolver = (
            Scopes(store, workspace),
            Eraser(settings, store),
            CallResolver(store, workspace),
        )
        made_kinds: Future[list[DocumentKind]] = Future()
        stack.callback(made_kinds.cancel)
        index, embedder, indexer, tasks = self._back_ends(spec, made_kinds, stack)
        builder, timelines = (
            PointBuilder(index, embedder, spec.language),
            Timelines(indexer, shows_commits=settings.commits),
        )
        flagger_for = partial(Flagger, store=store, workspace=workspace, timelines=timelines)
        sync_of = partial(Sync, store, index=index, builder=builder, on_loss=indexer.rescan)

        files = FileKind(store, workspace, indexer, index, timelines, flagger_for)
        # Kinds are asked to open an address in this order. Files take any address, so they come last.
        kinds: list[DocumentKind] = [
            records := RecordKind(
                store, scopes, sync_of(RecordLog(store)), self._accesses, flagger_for, files.has_note_for
            ),
            talks := ConversationKind(
                store, workspace, scopes, sync_of(ExchangeLog(store)), flagger_for, reading
            ),
            commits := CommitKind(workspace, indexer, index, timelines, is_on=settings.commits),
            files,
        ]
        made_kinds.set_result(kinds)

        reading.intake.on_change = talks.sync.task.wake
        if self._mode not in (Mode.STORE, Mode.INSPECT):
            tasks += [kind.sync.task for kind in kinds if isinstance(kind, StoredKind)]
            tasks.append(PeriodicTask("upkeep", partial(self._maintain, kinds)))
        for task in tasks:
            _keep_running(task, stack)

        has_index, conflicts = self._mode is not Mode.STORE, ConflictFinder(embedder)
        retriever = Retriever(index, settings.fusion, self._reranker, store.read)
        searcher, queries = (
            Searcher(kinds, retriever, embedder, spec.language),
            RecordQueryBuilder(resolver, scopes),
        )
        sessions = Sessions(store, timedelta(minutes=settings.idle_minutes))
        from_git = GitChanges(store, sessions, records.sync.task.wake)
        notes = NoteFollower(store, from_git)
        branches = BranchFollower(store, workspace, from_git, notes.follow)
        writer = RecordWriter(
            store, resolver, scopes, sessions, branches, files.links, allow_secrets=settings.allow_secrets
        )
        session_reporter = SessionReporter(store, scopes, sessions, writer)
        reporter = WriteReporter(
            store,
            workspace,
            scopes,
            spec,
            index,
            embedder,
            conflicts,
            records.sync if has_index else None,
            files.decisions_near,
        )
        validator = Validator(store, workspace, index, conflicts, records.sync)
        conversations = Conversations(
            settings, store, workspace, scopes, talks.sync if has_index else None, eraser
        )
        context = ProjectContext(
            store, workspace, scopes, searcher, files, commits, timelines, validator, reading
        )
        return Lorebank(
            conversations=conversations,
            branches=branches,
            recall=Recall(workspace, searcher, index, files, records, commits, talks, spec.language),
            deliveries=DeliveryLog(store, self._accesses),
            memories=Memories(store, scopes, queries, writer, session_reporter, self._accesses, reporter),
            search=Search(workspace, queries, searcher, records, files, timelines),
            context=context,
            publishing=Publishing(store, workspace, files, sessions, reporter, notes),
            review=Review(
                store, workspace, scopes, context, files, sessions, writer, reporter, self._accesses, reading
            ),
            browsing=Browsing(store, workspace, files, commits, timelines),
            history=History(store, scopes, Rollback(store, sessions), reporter, eraser),
            projects=Projects(settings, store, workspace, scopes, eraser),
            tokens=Tokens(settings, store, workspace.registry),
            transfer=Transfer(settings, store.whole, workspace, scopes),
            indexing=Indexing(workspace, embedder, indexer, kinds, reading),
            maintenance=Maintenance(settings, store, self._open_other),
            health=Health(
                settings,
                store,
                workspace,
                scopes,
                spec,
                index,
                embedder,
                indexer,
                records.sync,
                conversations,
                tasks,
            ),
            replicas=self._replicas,
            _resolver=resolver,
            _write_refusal=NO_VOLUME if settings.is_transient else "",
        )

    def _back_ends(
        self, spec: IndexSpec, made_kinds: Future[list[DocumentKind]], stack: ExitStack
    ) -> tuple[Index, Embedder, TimelineKeeper, list[PeriodicTask]]:
        """Opens the index, model and timeline keeper, with the tasks by which a gateway leads the stack."""
        settings, store, mode, sources = self._settings, self._store, self._mode, self._workspace.source_set
        if mode is Mode.STORE:
            not_open: Any = _NotOpen()
            return not_open, not_open, not_open, []

        def erased_among(points: list[Point]) -> set[str]:
            kinds = made_kinds.result()  # The indexer starts a moment before they are made.
            with store.read():
                return {id_ for kind in kinds for id_ in kind.erased_among(points)}

        embedder = stack.enter_context(closing(providers.open_embedder(settings, spec)))
        index = providers.open_store_index(settings, store, spec, erased_among=erased_among)
        stack.callback(index.close)
        if mode in _LONG_RUNNING:
            providers.load_in_background(embedder.load)
            if spec.is_remote:
                _keep_running(PeriodicTask("endpoint", partial(_reload, embedder)), stack)
        tasks = []
        indexer: TimelineKeeper
        if settings.redis_url:
            from lorebank_core.app import stack_gateway

            indexer = stack_gateway.follow_indexer(settings, sources, stack)
            tasks = (
                stack_gateway.leader_tasks(settings, store, spec, index, stack)
                if mode is Mode.GATEWAY
                else []
            )
        else:
            local = self._start_indexer(
                settings, sources, index, embedder, spec.language, only_compares=mode is Mode.INSPECT
            )
            indexer = stack.enter_context(local)
        sources.on_added = indexer.rescan
        return index, embedder, indexer, tasks

    def _maintain(self, kinds: list[DocumentKind]) -> float:
        self._accesses.save()
        for kind in kinds:
            kind.maintain()
        return _MAINTENANCE_SECONDS

    def _open_other(
        self, settings: Settings, mode: Mode, spec: IndexSpec
    ) -> AbstractContextManager[Lorebank]:
        return open_lorebank(settings, mode, self._start_indexer, spec, self._started_in)


class _NotOpen:
    """Takes the place of the index, the model and the indexer in a process that opens only the store."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        def refuse(*_: object, **__: object) -> NoReturn:
            raise RuntimeError("This use case needs the index, which Mode.STORE does not open.")

        return refuse


def _keep_running(task: PeriodicTask, stack: ExitStack) -> None:
    task.start()
    stack.callback(task.stop)


def _reload(embedder: Embedder) -> float:
    """Reloads a failed model. Otherwise an idle gateway would stay unready after its endpoint is back."""
    if embedder.state().problem:
        with suppress(ModelUnavailableError):
            embedder.load()
    return FOLLOW_SECONDS


def _clear_up(settings: Settings, store: Store, eraser: Eraser) -> float:
    clear_old_indexes(settings, store)
    eraser.finish_abandoned()
    return _CLEARING_SECONDS


def _settings_for(mode: Mode, settings: Settings) -> Settings:
    changes: dict[str, object] = {}
    if mode is Mode.INSPECT:
        changes = {"watch": False}
    elif mode is Mode.INDEX:
        changes = {"redis_url": None}
    elif mode is Mode.REINDEX:
        changes = {"redis_url": None, "directory": None, "source_path": [], "watch": True}
    return settings.model_copy(update=changes)
