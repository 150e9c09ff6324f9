"""Putting the stack's indexer and worker together. Imported late, for the Redis client is slow to load."""

from contextlib import ExitStack, closing

from lorebank_core.app.stack_gateway import connect_to_redis
from lorebank_core.backends.providers import load_in_background, open_embedder, open_index
from lorebank_core.git.client_folder import working_directory
from lorebank_core.settings import Settings
from lorebank_core.stack.announcement import Announcement, FollowedIndex, FollowedLayout
from lorebank_core.stack.progress_channel import ProgressPublisher
from lorebank_core.workspace.source_set import SourceSet
from lorebank_indexer.indexer import Indexer
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.file_job import FileWorker
from lorebank_worker.redis_worker import FollowingWorker, RedisWorker


def start_indexer(settings: Settings, stack: ExitStack) -> SourceSet:
    connection = connect_to_redis(settings, stack)
    sources = SourceSet.from_settings(
        settings, stays_apart=FollowedLayout(connection).stays_apart, started_in=working_directory()
    )
    index = FollowedIndex(
        connection, lambda announced: open_index(settings, announced.index, announced.spec, as_follower=True)
    )
    indexer = Indexer(settings, sources, stack.enter_context(closing(index)), RedisQueue(connection))
    for part in (indexer, ProgressPublisher(connection, indexer)):
        part.start()
        stack.callback(part.stop)
    return sources


def make_worker(settings: Settings, stack: ExitStack) -> RedisWorker:
    def open_worker(announced: Announcement) -> FileWorker:
        embedder = open_embedder(settings, announced.spec)
        load_in_background(embedder.load)
        index = open_index(settings, announced.index, announced.spec, as_follower=True)
        return FileWorker(index, embedder, announced.spec.language)

    connection = connect_to_redis(settings, stack)
    return RedisWorker(connection, FollowingWorker(connection, open_worker))
