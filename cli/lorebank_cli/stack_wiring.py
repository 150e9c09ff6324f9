"""Putting the stack's parts together. Imported late, for the Redis client is slow to load."""

from contextlib import ExitStack, closing

from lorebank_cli.providers import load_in_background, open_embedder, open_index
from lorebank_core.background import Repeater
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.seam import Index, Where
from lorebank_core.projects.source_set import SourceSet
from lorebank_core.settings import Settings
from lorebank_core.stack.announcement import Announcement, Announcer, FollowedIndex
from lorebank_core.stack.bulletin import Publisher, RemoteIndexing
from lorebank_core.stack.link import RedisLink
from lorebank_indexer.indexer import Indexer
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.file_job import FileWorker
from lorebank_worker.following import FollowingWorker
from lorebank_worker.redis_worker import RedisWorker

_INDEX_CHECK_SECONDS = 2.0


def leading(
    settings: Settings, announcement: Announcement, index: Index, stack: ExitStack
) -> dict[str, Repeater]:
    """The gateway's loops that keep the index there, and the others pointed at it."""

    def keep_index() -> float:
        index.count(Where(ids=[]))  # Any call makes it again if it was lost.
        return _INDEX_CHECK_SECONDS

    announcer = Announcer(_link(settings, stack), announcement)
    return {"index": Repeater("index", keep_index), "redis": Repeater("announcer", announcer.step)}


def follow_indexer(settings: Settings, sources: SourceSet, stack: ExitStack) -> RemoteIndexing:
    indexing = RemoteIndexing(_link(settings, stack), sources)
    indexing.start()
    stack.callback(indexing.stop)
    return indexing


def start_indexer(settings: Settings, stack: ExitStack) -> SourceSet:
    link, sources = _link(settings, stack), SourceSet.from_settings(settings)
    index = FollowedIndex(link, lambda heard: open_index(settings, heard.index, heard.make, as_follower=True))
    indexer = Indexer(settings, sources, stack.enter_context(closing(index)), RedisQueue(link))
    for part in (indexer, Publisher(link, indexer)):
        part.start()
        stack.callback(part.stop)
    return sources


def make_worker(settings: Settings, stack: ExitStack) -> RedisWorker:
    def open_worker(heard: Announcement) -> FileWorker:
        embedder = open_embedder(settings, heard.make)
        load_in_background(embedder.load)
        index = open_index(settings, heard.index, heard.make, as_follower=True)
        return FileWorker(index, embedder, heard.make.language)

    link = _link(settings, stack)
    return RedisWorker(link, FollowingWorker(link, open_worker))


def _link(settings: Settings, stack: ExitStack) -> RedisLink:
    if not settings.redis_url:
        raise InvalidInputError(
            "This command is part of the stack: set LOREBANK_REDIS_URL and LOREBANK_QDRANT_URL. "
            "With no services, `lorebank serve` and `lorebank index --watch` do its work."
        )
    link = RedisLink(settings.redis_url, settings.namespace, settings.health_file)
    return stack.enter_context(closing(link))
