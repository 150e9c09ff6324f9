"""The Index protocol, implemented on a Qdrant server."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from qdrant_client import models

from lorebank_core.index.frequencies import FrequencyCache
from lorebank_core.index.protocol import (
    DENSE,
    TERMS,
    Candidate,
    CandidateQuery,
    CandidateSet,
    Change,
    Filter,
    Point,
)
from lorebank_core.index.qdrant.collection import TERM_IDS, Collection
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
            lambda name: self._server.wait(self._start_count(name, where), self._server.deadline())
        )

    def candidates(self, query: CandidateQuery) -> CandidateSet:
        return self._on_collection(partial(self._candidates, query))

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

    def _start_count(self, name: str, where: Filter, term: int | None = None) -> Future[int]:
        return self._server.start(lambda: self._client.count(name, filter_of(where, term), exact=True).count)

    def _candidates(self, query: CandidateQuery, name: str) -> CandidateSet:
        deadline = self._server.deadline()
        search = self._server.start(partial(self._search, name, query))
        corpus = Filter(any_of={"scope": query.scopes})
        size = self._server.wait(self._start_count(name, corpus), deadline)
        # The server's own IDF covers every project and still counts deleted points, so we count ourselves.
        known = self._frequencies.of(query.scopes, size)
        counts = {term: self._start_count(name, corpus, term) for term in query.terms if term not in known}
        known |= {term: self._server.wait(count, deadline) for term, count in counts.items()}
        found = self._server.wait(search, deadline)
        return CandidateSet(found, size, {term: known[term] for term in query.terms})

    def _search(self, name: str, query: CandidateQuery) -> list[Candidate]:
        within = filter_of(query.within_scopes())
        terms = models.SparseVector(
            indices=query.terms, values=[query.term_boosts.get(term, 1.0) for term in query.terms]
        )
        by_terms = models.Prefetch(query=terms, using=TERMS, filter=within, limit=query.depth)
        by_vector = models.Prefetch(query=query.dense, using=DENSE, filter=within, limit=query.depth)
        requests = []
        if query.dense:
            # The candidates of both searches, all scored by their vector.
            requests.append(
                models.QueryRequest(
                    prefetch=[by_vector, by_terms] if query.terms else [by_vector],
                    query=query.dense,
                    using=DENSE,
                    limit=2 * query.depth,
                    with_payload=_WHOLE_PAYLOAD,
                    with_vector=[TERMS],
                )
            )
        if query.terms:
            requests.append(models.QueryRequest(query=terms, using=TERMS, filter=within, limit=query.depth))
        if not requests:
            return []
        answers = [answer.points for answer in self._client.query_batch_points(name, requests)]
        found = {p.id: _candidate(p, query, p.score) for p in answers[0]} if query.dense else {}
        # Keyword matches that have no vector yet.
        if rest := [point.id for point in answers[-1] if point.id not in found]:
            for point in self._client.retrieve(name, rest, _WHOLE_PAYLOAD, with_vectors=True):
                vector = vectors_of(point).get(DENSE)
                cosine = sum(map(operator.mul, vector, query.dense)) if vector and query.dense else None
                found[point.id] = _candidate(point, query, cosine)
        return list(found.values())


def _candidate(
    point: models.Record | models.ScoredPoint, query: CandidateQuery, cosine: float | None
) -> Candidate:
    sparse = vectors_of(point).get(TERMS)
    weights = dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}
    terms = {term: weights[term] for term in query.terms if term in weights}
    return Candidate(str(point.id), point.payload or {}, cosine, terms)
