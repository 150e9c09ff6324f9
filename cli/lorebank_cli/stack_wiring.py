"""Putting the stack's parts together. Imported late, for the Qdrant and Redis clients are slow to load."""

from contextlib import ExitStack, closing

from lorebank_core.background import Repeater
from lorebank_core.embedding.embedder import Embedder
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.naming import index_make
from lorebank_core.index.qdrant.collection import FollowedCollection, Layout, OwnedCollection
from lorebank_core.index.qdrant.index import QdrantIndex
from lorebank_core.index.qdrant.server import PATIENT_SECONDS, QdrantServer
from lorebank_core.projects.source_set import SourceSet
from lorebank_core.settings import Settings
from lorebank_core.stack.bulletin import Publisher, RemoteIndexing
from lorebank_core.stack.link import RedisLink
from lorebank_indexer.indexer import Indexer
from lorebank_indexer.redis_queue import RedisQueue
from lorebank_worker.file_job import FileWorker
from lorebank_worker.redis_worker import RedisWorker

_ALIAS_CHECK_SECONDS = 2.0


def own_index(
    settings: Settings, name: str, dimensions: int, upkeep: dict[str, Repeater] | None
) -> QdrantIndex:
    """Adds to `upkeep`, if given, the loop that keeps the stack's alias on this index."""
    server = _server(settings, settings.qdrant_timeout)
    collection = OwnedCollection(
        server, name, Layout(dimensions, settings.qdrant_shards, settings.qdrant_replicas)
    )

    def publish() -> float:
        collection.publish(settings.namespace)
        return _ALIAS_CHECK_SECONDS

    if upkeep is not None:
        upkeep["index"] = Repeater("alias", publish)
    return QdrantIndex(server, collection)


def follow_indexer(settings: Settings, sources: SourceSet, stack: ExitStack) -> RemoteIndexing:
    indexing = RemoteIndexing(_link(settings, stack), sources)
    indexing.start()
    stack.callback(indexing.stop)
    return indexing


def start_indexer(settings: Settings, embedder: Embedder, stack: ExitStack) -> SourceSet:
    link, sources = _link(settings, stack), SourceSet.from_settings(settings)
    indexer = Indexer(settings, sources, _followed_index(settings, embedder, stack), RedisQueue(link))
    for part in (indexer, Publisher(link, indexer)):
        part.start()
        stack.callback(part.stop)
    return sources


def make_worker(settings: Settings, embedder: Embedder, stack: ExitStack) -> RedisWorker:
    link = _link(settings, stack)
    return RedisWorker(link, FileWorker(_followed_index(settings, embedder, stack), embedder))


def _followed_index(settings: Settings, embedder: Embedder, stack: ExitStack) -> QdrantIndex:
    server = _server(settings, max(settings.qdrant_timeout, PATIENT_SECONDS))
    collection = FollowedCollection(server, settings.namespace, index_make(embedder.name))
    return stack.enter_context(closing(QdrantIndex(server, collection)))


def _server(settings: Settings, timeout: float) -> QdrantServer:
    key = settings.qdrant_api_key
    return QdrantServer(settings.qdrant_url or "", key.get_secret_value() if key else None, timeout)


def _link(settings: Settings, stack: ExitStack) -> RedisLink:
    if not settings.redis_url:
        raise InvalidInputError(
            "This command is part of the stack: set LOREBANK_REDIS_URL and LOREBANK_QDRANT_URL. "
            "With no services, `lorebank serve` and `lorebank index --watch` do its work."
        )
    link = RedisLink(settings.redis_url, settings.namespace, settings.health_file)
    return stack.enter_context(closing(link))
