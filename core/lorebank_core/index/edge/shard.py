"""Qdrant Edge behind the Index seam. Only the host process opens it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from lorebank_core.index.seam import (
    DENSE,
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    TERMS,
    Candidate,
    Candidates,
    Change,
    Point,
    Probe,
    Upsert,
    Where,
)

_MOST_REMEMBERED_COUNTS = 50_000


class Shard:
    """Not safe for threads. Edge's own failures are plain exceptions, and pass through."""

    def __init__(self, folder: Path) -> None:
        self._edge = edge.EdgeShard.load(str(folder))
        self._counts: dict[tuple[tuple[str, ...], int | None], int] = {}

    @staticmethod
    def create(folder: Path, dimensions: int) -> None:
        folder.mkdir()
        config = edge.EdgeConfig(
            vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot)},
            sparse_vectors={TERMS: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        )
        shard = edge.EdgeShard.create(str(folder), config)
        for name in KEYWORD_FIELDS:
            shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Keyword))
        for name in NUMBER_FIELDS:
            shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Float))
        shard.close()

    def apply(self, changes: Sequence[Change]) -> None:
        self._counts.clear()
        for change in changes:
            if isinstance(change, Upsert):
                self._edge.update(edge.UpdateOperation.upsert_points([_point(p) for p in change.points]))
            else:
                self._edge.update(edge.UpdateOperation.delete_points_by_filter(_filter(change.where)))

    def page(
        self, where: Where, fields: list[str] | None, dense: bool, offset: str | None, size: int
    ) -> tuple[list[Point], str | None]:
        request = edge.ScrollRequest(
            offset, size, _filter(where), True if fields is None else fields, [DENSE] if dense else False
        )
        records, following = self._edge.scroll(request)
        points = [Point(str(r.id), r.payload or {}, _vectors(r).get(DENSE)) for r in records]
        return points, None if following is None else str(following)

    def count(self, where: Where) -> int:
        return self._edge.count(edge.CountRequest(True, _filter(where)))

    def candidates(self, probe: Probe) -> Candidates:
        within = _filter(probe.within_scopes())
        corpus = _filter(Where(any_of={"scope": probe.scopes}))
        by_terms: list[str] = []
        similarities: dict[str, float] = {}
        if probe.terms:
            best = self._edge.query(_term_query(probe.terms, probe.depth, within, corpus))
            by_terms = [str(point.id) for point in best]
        if probe.dense:
            similarities = self._nearest(probe.dense, probe.depth, within)
            if unscored := [id_ for id_ in by_terms if id_ not in similarities]:
                similarities |= self._nearest(probe.dense, len(unscored), _filter(Where(ids=unscored)))
        wanted = set(probe.terms)
        found = [
            Candidate(str(r.id), r.payload or {}, similarities.get(str(r.id)), _weights(r, wanted))
            for r in self._edge.retrieve(list({*by_terms, *similarities}), True, [TERMS])
        ]
        size, frequencies = self._statistics(tuple(probe.scopes), probe.terms, corpus)
        return Candidates(found, size, frequencies)

    def flush(self) -> None:
        self._edge.flush()

    def close(self) -> None:
        self._edge.close()

    def _nearest(self, vector: list[float], limit: int, within: edge.Filter) -> dict[str, float]:
        request = edge.QueryRequest(limit, query=edge.Query.Nearest(vector, DENSE), filter=within)
        return {str(point.id): point.score for point in self._edge.query(request)}

    def _statistics(
        self, scopes: tuple[str, ...], terms: list[int], corpus: edge.Filter
    ) -> tuple[int, dict[int, int]]:
        """Edge does not tell a term's frequency, but a one-term query's score is its weight times its IDF."""
        if len(self._counts) > _MOST_REMEMBERED_COUNTS:
            self._counts.clear()
        if (scopes, None) not in self._counts:
            self._counts[scopes, None] = self._edge.count(edge.CountRequest(True, corpus))
        size = self._counts[scopes, None]
        for term in terms:
            if (scopes, term) not in self._counts:
                self._counts[scopes, term] = 0
                for point in self._edge.query(_term_query([term], 1, corpus, corpus, with_terms=True)):
                    idf = point.score / _weights(point, {term})[term]
                    self._counts[scopes, term] = round((size + 1) / math.exp(idf) - 0.5)
        return size, {term: self._counts[scopes, term] for term in terms}


def _term_query(
    terms: list[int], limit: int, within: edge.Filter, corpus: edge.Filter, *, with_terms: bool = False
) -> edge.QueryRequest:
    return edge.QueryRequest(
        limit,
        query=edge.Query.Nearest(edge.SparseVector(terms, [1.0] * len(terms)), TERMS),
        filter=within,
        with_vector=[TERMS] if with_terms else False,
        # Without a corpus, Edge's IDF still counts deleted points.
        params=edge.SearchParams(idf=edge.IdfParams(corpus)),
    )


def _vectors(point: edge.Record | edge.ScoredPoint) -> dict[str, Any]:
    vectors = point.vector
    return vectors if isinstance(vectors, dict) else {}


def _weights(point: edge.Record | edge.ScoredPoint, wanted: set[int]) -> dict[int, float]:
    sparse = _vectors(point).get(TERMS)
    if sparse is None:
        return {}
    terms, weights = sparse.indices, sparse.values
    return {term: weights[terms.index(term)] for term in wanted.intersection(terms)}


def _point(point: Point) -> edge.Point:
    vectors: dict[str, Any] = {DENSE: point.dense} if point.dense else {}
    if point.terms:
        vectors[TERMS] = edge.SparseVector(list(point.terms), list(point.terms.values()))
    return edge.Point(point.id, vectors, point.payload)


def _filter(where: Where) -> edge.Filter:
    must: list[Any] = [edge.FieldCondition(k, match=edge.MatchAny(v)) for k, v in where.any_of.items()]
    must += [
        edge.FieldCondition(k, range=edge.RangeFloat(gte=a, lte=b)) for k, (a, b) in where.between.items()
    ]
    must_not: list[Any] = [
        edge.FieldCondition(k, match=edge.MatchAny(v)) for k, v in where.none_of.items() if v
    ]
    if where.ids is not None:
        must.append(edge.HasIdCondition(set(where.ids)))
    if where.except_ids:
        must_not.append(edge.HasIdCondition(set(where.except_ids)))
    return edge.Filter(must=must or None, must_not=must_not or None)
