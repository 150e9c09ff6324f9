"""The gateway's side of the stack: following the indexer, and naming the index for it and the workers."""

from contextlib import ExitStack, closing

from lorebank_core.backends import providers
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.protocol import Filter, Index
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from lorebank_core.stack.announcement import Announcement, Announcer
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.gateway_channel import GatewayChannel
from lorebank_core.stack.progress_channel import RemoteIndexer
from lorebank_core.store.store import Store
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.system.real_paths import real_path
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.source_set import SourceSet

_INDEX_CHECK_SECONDS = 2.0


def follow_indexer(settings: Settings, sources: SourceSet, stack: ExitStack) -> RemoteIndexer:
    indexer = RemoteIndexer(connect_to_redis(settings, stack), sources)
    indexer.start()
    stack.callback(indexer.stop)
    return indexer


def join_replicas(settings: Settings, store: Store, stack: ExitStack) -> GatewayChannel:
    channel = GatewayChannel(connect_to_redis(settings, stack), store.meta.store_id())
    channel.start()
    stack.callback(channel.stop)
    return channel


def leader_tasks(
    settings: Settings, store: Store, spec: IndexSpec, index: Index, stack: ExitStack
) -> list[PeriodicTask]:
    """The tasks that keep the index there, and the other processes pointed at it."""

    def is_current() -> bool:
        return providers.stored_spec(store) in (None, spec)

    def keep_index() -> float:
        index.count(Filter(ids=[]))  # Any call makes it again if it was lost.
        return _INDEX_CHECK_SECONDS

    def announcement() -> Announcement:
        directory = settings.directory and real_path(settings.directory)
        stays_apart = bool(directory and Registrar(store).stays_apart(directory))
        return Announcement(store_id, index.name, spec, stays_apart=stays_apart)

    store_id = store.meta.store_id()
    announcer = Announcer(connect_to_redis(settings, stack), announcement, is_current)
    return [PeriodicTask("index", keep_index), PeriodicTask("redis", announcer.step)]


def connect_to_redis(settings: Settings, stack: ExitStack) -> RedisConnection:
    if not settings.redis_url:
        raise InvalidInputError(
            "This command is part of the stack: set LOREBANK_REDIS_URL and LOREBANK_QDRANT_URL. "
            "With no services, `lorebank serve` and `lorebank index --watch` do its work."
        )
    connection = RedisConnection(settings.redis_url, settings.namespace, settings.health_file)
    return stack.enter_context(closing(connection))
