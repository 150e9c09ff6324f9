"""The Qdrant collection that holds the index. Whoever has the store creates it; the others only use it."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from qdrant_client import models
from qdrant_client.http.exceptions import UnexpectedResponse

from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.protocol import DENSE, KEYWORD_FIELDS, NUMBER_FIELDS, TERMS
from lorebank_core.index.qdrant.server import BACKGROUND_TIMEOUT_SECONDS, QdrantServer

TERM_IDS = "term_ids"
"""A point's terms once more, in its payload: the server can count by payload, but not by sparse vector."""

_PAYLOAD_INDEXES: dict[str, models.PayloadFieldSchema] = {
    **dict.fromkeys(KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD),
    **dict.fromkeys(NUMBER_FIELDS, models.PayloadSchemaType.FLOAT),
    # Without `enable_hnsw`, the server would build extra graph links for every common word.
    TERM_IDS: models.IntegerIndexParams(
        type=models.IntegerIndexType.INTEGER, lookup=True, range=False, enable_hnsw=False
    ),
}

_SMALLEST_SEGMENT = 100
"""The smallest segment size, in points, that the server accepts as a threshold for vacuuming."""
_USUAL = models.OptimizersConfigDiff(deleted_threshold=0.2, vacuum_min_vector_number=1000)
_AT_ONCE = models.OptimizersConfigDiff(deleted_threshold=0, vacuum_min_vector_number=_SMALLEST_SEGMENT)
_WAIT_SECONDS = 60.0
_PAUSE_SECONDS = 0.5


class Collection(Protocol):
    """A collection's name, and the means to have it ready for use."""

    name: str

    def ready(self) -> str:
        """Returns the name once the collection can be used."""

    def forget(self) -> None:
        """Notes that the collection has gone missing, so that `ready` prepares it again."""


@dataclass(frozen=True)
class Layout:
    dimensions: int
    shards: int | None = None
    replicas: int | None = None


class OwnedCollection:
    """A Collection that this process creates and checks on first use, and again if it is lost."""

    def __init__(self, server: QdrantServer, name: str, layout: Layout) -> None:
        self.name = name
        self._server = server
        self._layout = layout
        self._lock = threading.Lock()
        self._preparation: Future[None] | None = None

    def ready(self) -> str:
        with self._lock:
            preparation = self._preparation
            if (
                preparation is None
                or preparation.cancelled()
                or (preparation.done() and preparation.exception())
            ):
                preparation = self._preparation = self._server.start(self._prepare)
        # It goes on in the background if this caller runs out of time.
        self._server.wait(preparation, self._server.deadline())
        return self.name

    def forget(self) -> None:
        with self._lock:
            if self._preparation and self._preparation.done():
                self._preparation = None

    def _prepare(self) -> None:
        client = self._server.client
        if not client.collection_exists(self.name):
            self._create()
        self._await_replicas()
        found = client.get_collection(self.name)
        vectors = found.config.params.vectors
        dense = vectors.get(DENSE) if isinstance(vectors, dict) else None
        if dense is None or dense.size != self._layout.dimensions:
            raise IndexUnavailableError(
                f"The collection {self.name} in {self._server.label} has other vectors than Lorebank "
                "makes, and was left untouched. Remove it, and it will be built again."
            )
        # Also when another process made the collection: it may have died before this step.
        for field in _PAYLOAD_INDEXES.keys() - found.payload_schema.keys():
            client.create_payload_index(self.name, field, _PAYLOAD_INDEXES[field])

    def _await_replicas(self) -> None:
        """On a cluster, a new collection fails every call until its replicas have started."""
        deadline = time.monotonic() + BACKGROUND_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            cluster = self._server.client.collection_cluster_info(self.name)
            states = [shard.state for shard in cluster.local_shards]
            states += [shard.state for shard in cluster.remote_shards]
            if models.ReplicaState.INITIALIZING not in states:
                return
            time.sleep(0.05)

    def _create(self) -> None:
        try:
            self._server.client.create_collection(
                self.name,
                {DENSE: models.VectorParams(size=self._layout.dimensions, distance=models.Distance.DOT)},
                {TERMS: models.SparseVectorParams(modifier=models.Modifier.IDF)},
                shard_number=self._layout.shards,
                replication_factor=self._layout.replicas,
            )
        except UnexpectedResponse:
            if not self._server.client.collection_exists(self.name):  # Else another gateway was first.
                raise


@dataclass
class FollowedCollection:
    """A Collection that this process only uses. The gateway creates it, and again if it is lost."""

    name: str

    def ready(self) -> str:
        return self.name

    def forget(self) -> None:
        pass


def vacuum(server: QdrantServer, name: str) -> str:
    """Has the server purge deleted points by lowering its thresholds for a while, as it has no call for that.
    Returns a message on what is left."""
    look = partial(server.call, partial(server.client.get_collection, name))
    found = look().config.optimizer_config
    # A threshold of 0 was left by a process that was killed here.
    before = _USUAL
    if found.deleted_threshold:
        before = models.OptimizersConfigDiff(
            deleted_threshold=found.deleted_threshold, vacuum_min_vector_number=found.vacuum_min_vector_number
        )
    server.call(partial(server.client.update_collection, name, _AT_ONCE))
    try:
        deadline, is_done = time.monotonic() + _WAIT_SECONDS, False
        while not is_done and time.monotonic() < deadline:
            time.sleep(_PAUSE_SECONDS)
            is_done = look().status == models.CollectionStatus.GREEN
    finally:
        server.call(partial(server.client.update_collection, name, before))
    segments = (
        f"in segments of under {_SMALLEST_SEGMENT} points"
        if is_done
        else "in the segments it has yet to rewrite"
    )
    return (
        f"{server.label} has deleted the points. Their bytes stay in its write-ahead log, {segments}, "
        "and in its snapshots. `lorebank reindex` replaces the whole collection."
    )
