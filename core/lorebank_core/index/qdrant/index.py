"""The Index protocol, implemented on a Qdrant server."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from qdrant_client import models

from lorebank_core.index.frequencies import FrequencyCache
from lorebank_core.index.protocol import (
    DENSE,
    Answers,
    CandidateQuery,
    Change,
    Delete,
    Filter,
    Point,
)
from lorebank_core.index.qdrant.batch import Batch
from lorebank_core.index.qdrant.collection import TERM_IDS, Collection, vacuum
from lorebank_core.index.qdrant.conversion import filter_of, requests_for, vectors_of
from lorebank_core.index.qdrant.server import CollectionMissingError, QdrantServer

T = TypeVar("T")

_PAGE_SIZE = 500
_WHOLE_PAYLOAD = models.PayloadSelectorExclude(exclude=[TERM_IDS])


class QdrantIndex:
    """An Index in one collection of a Qdrant server or cluster."""

    def __init__(self, server: QdrantServer, collection: Collection) -> None:
        self.name = collection.name
        self._server = server
        self._client = server.client
        self._collection = collection
        self._frequencies = FrequencyCache()

    def apply(self, changes: Sequence[Change]) -> None:
        def write(name: str) -> None:
            # On a cluster, this ordering sends all of a shard's writes through one replica.
            ordering = models.WriteOrdering.MEDIUM
            for operations in requests_for(changes):
                self._server.call(partial(self._client.batch_update_points, name, operations, True, ordering))

        try:
            self._on_collection(write)
        finally:
            self._frequencies.clear()

    def scan(self, where: Filter, fields: list[str] | None = None, *, dense: bool = False) -> list[Point]:
        # To Qdrant, False means no payload at all.
        with_payload: models.PayloadSelectorExclude | list[str] | bool = fields or False
        if fields is None:
            with_payload = _WHOLE_PAYLOAD

        def read(name: str) -> list[Point]:
            page = partial(
                self._client.scroll,
                name,
                filter_of(where),
                _PAGE_SIZE,
                with_payload=with_payload,
                with_vectors=[DENSE] if dense else False,
            )
            points: list[Point] = []
            offset = None
            while True:
                records, offset = self._server.call(partial(page, offset=offset))
                points += [Point(str(r.id), r.payload or {}, vectors_of(r).get(DENSE)) for r in records]
                if offset is None:
                    return points

        return self._on_collection(read)

    def count(self, where: Filter) -> int:
        return self._on_collection(
            lambda name: (
                self._server.call(partial(self._client.count, name, filter_of(where), exact=True)).count
            )
        )

    def query(self, searches: Sequence[CandidateQuery], look_up: Filter | None = None) -> Answers:
        batch = Batch(searches, look_up, self._frequencies)
        return self._on_collection(
            lambda name: self._server.call(
                lambda: batch.answers(
                    self._server.post(f"/collections/{name}/points/query/batch", batch.request())
                )
            )
        )

    def erase(self, deletions: Sequence[Delete]) -> str:
        self.apply(deletions)
        return self._on_collection(partial(vacuum, self._server))

    def drop(self) -> None:
        self._server.call(partial(self._client.delete_collection, self.name))

    def close(self) -> None:
        self._server.close()

    def _on_collection(self, work: Callable[[str], T]) -> T:
        """Calls `work` with the collection's name, and once more if the collection had gone missing."""
        try:
            return work(self._collection.ready())
        except CollectionMissingError:
            self._collection.forget()
            return work(self._collection.ready())
