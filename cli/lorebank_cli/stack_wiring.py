"""Putting the stack's parts together. Imported late, for the Redis client is slow to load."""

from contextlib import ExitStack, closing

from lorebank_cli.providers import load_in_background, open_embedder, open_index
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.protocol import Filter, Index
from lorebank_core.settings import Settings
from lorebank_core.stack.announcement import Announcement, Announcer, FollowedIndex
from lorebank_core.stack.connection import RedisConnection
from lorebank_core.stack.progress_channel import ProgressPublisher, RemoteIndexer
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer.indexer import Indexer
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.file_job import FileWorker
from lorebank_worker.following import FollowingWorker
from lorebank_worker.redis_worker import RedisWorker

_INDEX_CHECK_SECONDS = 2.0


def leading(
    settings: Settings, announcement: Announcement, index: Index, stack: ExitStack
) -> dict[str, PeriodicTask]:
    """The gateway's loops that keep the index there, and the others pointed at it."""

    def keep_index() -> float:
        index.count(Filter(ids=[]))  # Any call makes it again if it was lost.
        return _INDEX_CHECK_SECONDS

    announcer = Announcer(_link(settings, stack), announcement)
    return {"index": PeriodicTask("index", keep_index), "redis": PeriodicTask("announcer", announcer.step)}


def follow_indexer(settings: Settings, sources: SourceSet, stack: ExitStack) -> RemoteIndexer:
    indexing = RemoteIndexer(_link(settings, stack), sources)
    indexing.start()
    stack.callback(indexing.stop)
    return indexing


def start_indexer(settings: Settings, stack: ExitStack) -> SourceSet:
    link, sources = _link(settings, stack), SourceSet.from_settings(settings)
    index = FollowedIndex(link, lambda heard: open_index(settings, heard.index, heard.spec, as_follower=True))
    indexer = Indexer(settings, sources, stack.enter_context(closing(index)), RedisQueue(link))
    for part in (indexer, ProgressPublisher(link, indexer)):
        part.start()
        stack.callback(part.stop)
    return sources


def make_worker(settings: Settings, stack: ExitStack) -> RedisWorker:
    def open_worker(heard: Announcement) -> FileWorker:
        embedder = open_embedder(settings, heard.spec)
        load_in_background(embedder.load)
        index = open_index(settings, heard.index, heard.spec, as_follower=True)
        return FileWorker(index, embedder, heard.spec.language)

    link = _link(settings, stack)
    return RedisWorker(link, FollowingWorker(link, open_worker))


def _link(settings: Settings, stack: ExitStack) -> RedisConnection:
    if not settings.redis_url:
        raise InvalidInputError(
            "This command is part of the stack: set LOREBANK_REDIS_URL and LOREBANK_QDRANT_URL. "
            "With no services, `lorebank serve` and `lorebank index --watch` do its work."
        )
    link = RedisConnection(settings.redis_url, settings.namespace, settings.health_file)
    return stack.enter_context(closing(link))
