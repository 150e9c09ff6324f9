"""Putting core together."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from datetime import timedelta
from functools import partial

from lorebank_core.app.browsing import Browsing
from lorebank_core.app.engine import EngineFactory, StartIndexer
from lorebank_core.app.engine_manager import EngineManager
from lorebank_core.app.facade import Lorebank, Replicas
from lorebank_core.app.health import Health
from lorebank_core.app.indexing import Indexing
from lorebank_core.app.maintenance import Maintenance, OpenOther
from lorebank_core.app.projects import Projects
from lorebank_core.app.search import Search
from lorebank_core.app.tokens import Tokens
from lorebank_core.backends import providers
from lorebank_core.backends.old_indexes import clear_old_indexes, remove_earlier_analysers
from lorebank_core.context.recall import Recall
from lorebank_core.context.use_cases import ProjectContext
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.use_cases import Conversations
from lorebank_core.erasing.eraser import Eraser
from lorebank_core.index.spec import IndexSpec
from lorebank_core.records.access_counter import AccessCounter
from lorebank_core.records.filters import RecordQueryBuilder
from lorebank_core.records.history import History
from lorebank_core.records.memories import Memories
from lorebank_core.records.rollback import Rollback
from lorebank_core.records.session_report import SessionReporter
from lorebank_core.records.sessions import Sessions
from lorebank_core.records.write_reporter import WriteReporter
from lorebank_core.records.writer import RecordWriter
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store, open_store
from lorebank_core.system.container import NO_VOLUME
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.system.scratch import clear_abandoned_scratch
from lorebank_core.transfer.use_cases import Transfer
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_USES_KNOWN_SOURCES = (Mode.REINDEX, Mode.SEARCH, Mode.INSPECT, Mode.DASHBOARD)
_CLEARING_SECONDS = 60.0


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
        remove_earlier_analysers(settings.data_dir)
        follows_store = spec is None and mode not in (Mode.STORE, Mode.INSPECT)
        if spec is None and mode is not Mode.STORE:
            spec = providers.spec_to_use(settings, store, save=follows_store)
        registry = ProjectRegistry(store)
        workspace = Workspace(settings, registry, _sources_for(mode, settings, store, started_in))
        scopes = Scopes(store, workspace)
        accesses = AccessCounter(store)
        stack.callback(accesses.save)
        reading = LocalReading(settings, store, workspace)
        factory = EngineFactory(settings, mode, store, workspace, scopes, accesses, start_indexer, reading)
        engines = stack.enter_context(closing(EngineManager(store, factory)))
        if spec:
            engines.open(spec)
        if follows_store:
            engines.follow_store()
        if settings.conversations and follows_store and mode is not Mode.REINDEX:
            reading.start()
            stack.callback(reading.stop)
        clear_up = partial(_clear_up, settings, store, Eraser(settings, store))
        if mode in (Mode.SERVE, Mode.GATEWAY, Mode.DASHBOARD):
            providers.load_in_background(engines.current.embedder.load)
            clearing = PeriodicTask("clearing up", clear_up)
            clearing.start()
            stack.callback(clearing.stop)
        elif mode is Mode.INDEX and follows_store:
            clear_up()

        def open_other(settings: Settings, mode: Mode, spec: IndexSpec) -> AbstractContextManager[Lorebank]:
            return open_lorebank(settings, mode, start_indexer, spec, started_in)

        replicas = None
        if mode is Mode.GATEWAY and settings.redis_url:
            from lorebank_core.app.stack_gateway import join_replicas

            replicas = join_replicas(settings, store, stack)
        yield _facade(settings, store, workspace, scopes, accesses, engines, reading, open_other, replicas)


def _clear_up(settings: Settings, store: Store, eraser: Eraser) -> float:
    clear_old_indexes(settings, store)
    eraser.finish_abandoned()
    return _CLEARING_SECONDS


def _facade(
    settings: Settings,
    store: Store,
    workspace: Workspace,
    scopes: Scopes,
    accesses: AccessCounter,
    engines: EngineManager,
    reading: LocalReading,
    open_other: OpenOther,
    replicas: Replicas | None,
) -> Lorebank:
    resolver = CallResolver(store, workspace)
    queries = RecordQueryBuilder(resolver, scopes)
    sessions = Sessions(store, timedelta(minutes=settings.idle_minutes))
    writer = RecordWriter(store, resolver, scopes, sessions, allow_secrets=settings.allow_secrets)
    session_reporter = SessionReporter(store, scopes, sessions, writer)
    write_reporter = WriteReporter(store, workspace, scopes, engines)
    eraser = Eraser(settings, store)
    conversations = Conversations(settings, store, workspace, scopes, engines, eraser)
    return Lorebank(
        conversations=conversations,
        recall=Recall(workspace, engines),
        memories=Memories(store, scopes, queries, writer, session_reporter, accesses, write_reporter),
        search=Search(workspace, queries, engines),
        context=ProjectContext(store, workspace, scopes, engines, reading),
        browsing=Browsing(store, workspace, engines),
        history=History(store, scopes, Rollback(store, sessions), write_reporter, eraser),
        projects=Projects(settings, store, workspace, scopes, eraser),
        tokens=Tokens(settings, store, workspace.registry),
        transfer=Transfer(settings, store.whole, workspace, scopes),
        indexing=Indexing(store, workspace, engines, reading),
        maintenance=Maintenance(settings, store, open_other),
        health=Health(settings, store, workspace, scopes, engines, conversations),
        replicas=replicas,
        _resolver=resolver,
        _write_refusal=NO_VOLUME if settings.is_transient else "",
    )


def _settings_for(mode: Mode, settings: Settings) -> Settings:
    changes: dict[str, object] = {}
    if mode in (Mode.SEARCH, Mode.INSPECT):
        changes = {"watch": False}
    elif mode is Mode.INDEX:
        changes = {"redis_url": None}
    elif mode is Mode.REINDEX:
        changes = {"redis_url": None, "directory": None, "source_path": [], "watch": True}
    return settings.model_copy(update=changes)


def _sources_for(mode: Mode, settings: Settings, store: Store, started_in: str | None) -> SourceSet:
    if mode is Mode.STORE:
        return SourceSet(list)
    registry, registrar = ProjectRegistry(store), Registrar(store)
    if mode in _USES_KNOWN_SOURCES and not (settings.directory or settings.source_path):
        ours = (
            source for source, _, _ in registry.sources() if source.is_here() or not source.folder.exists()
        )
        # A folder that was served with different exclusions counts once, as it was served last.
        known = {source.folder_id: source for source in ours}
        if known:
            return SourceSet(
                lambda: list(known.values()), partial(_register_new, registry, registrar), store.sources
            )
    return SourceSet.from_settings(
        settings, registrar.register, registrar.stays_apart, started_in, store.sources
    )


def _register_new(registry: ProjectRegistry, registrar: Registrar, sources: list[Source]) -> None:
    """Registers a client's own checkout, and leaves the known sources to whoever serves them."""
    known = registry.projects_by_source()
    registrar.register([source for source in sources if source.id not in known])
