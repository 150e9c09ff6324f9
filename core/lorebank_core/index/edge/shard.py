"""The index's operations on a Qdrant Edge shard. Only the host process opens one."""

import json
import shutil
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import qdrant_edge as edge
from msgspec.structs import replace

from lorebank_core.analysis.bm25 import idf
from lorebank_core.index.edge.term_stats import EVERY_POINT, Deltas, TermStats
from lorebank_core.index.edge.wire import FoundPoint, FoundPoints
from lorebank_core.index.protocol import (
    DENSE,
    KEYWORD_FIELDS,
    NUMBER_FIELDS,
    TERMS,
    CandidateQuery,
    Change,
    Filter,
    Point,
    Upsert,
)
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.disk_room import require_room
from lorebank_core.system.memory import release_mapped_pages

STATS_FILE = "term_counts.db"
GRAPH_FROM_POINTS = 25_000
"""The number of points from which a shard gets a graph. Below this, exact search takes under 10 ms."""

_PAGE_SIZE = 500
_FILTERED_AFTER_FROM_POINTS = 5000
_OVERSAMPLING = 3
_SMALL_DISK_BYTES = 128 << 20
_MAIN_FIELDS = ("scope", "document", "text_hash")
"""On a small disk only these are indexed. In a container's shared memory, each takes 5 of the 64 MiB."""
_LOG_SEGMENT_BYTES = 4 << 20
_CACHED_BYTES = 8 << 20
_NO_PAYLOAD = msgspec.Raw(msgspec.msgpack.encode({}))
_SEARCH = edge.SearchParams(hnsw_ef=192)


class CachedPoint(NamedTuple):
    payload: msgspec.Raw
    """The payload, already encoded as it is sent to clients."""
    terms: "array[int]"
    """The term ids in ascending order, as Edge keeps them."""
    weights: "array[float]"

    @classmethod
    def of(cls, record: edge.Record) -> "CachedPoint":
        sparse = _vectors(record).get(TERMS)
        terms, weights = (sparse.indices, sparse.values) if sparse else ((), ())
        return cls(
            msgspec.Raw(msgspec.msgpack.encode(record.payload)), array("I", terms), array("f", weights)
        )

    @property
    def size(self) -> int:
        return len(self.payload) + len(self.terms) * (self.terms.itemsize + self.weights.itemsize)

    def weights_of(self, wanted: Iterable[int]) -> dict[int, float]:
        terms, count = self.terms, len(self.terms)
        return {
            term: self.weights[at]
            for term in wanted
            if (at := bisect_left(terms, term)) < count and terms[at] == term
        }


class Shard:
    """An Edge shard, with term statistics that are kept in step with it.

    Not safe for threads. Edge's own failures are plain exceptions, and pass through.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._edge = edge.EdgeShard.load(str(folder))
        self.stats = TermStats(folder / STATS_FILE)
        self._cached: SizedCache[str, CachedPoint] = SizedCache(_CACHED_BYTES)

    @staticmethod
    def create(folder: Path, dimensions: int, *, is_large: bool = False) -> None:
        require_room(folder.parent)
        folder.mkdir()
        config = edge.EdgeConfig(
            # A graph search hops among the vectors, so a large shard loads them when it opens. A small one
            # maps them as they are used, or the room for vectors to come would be held in memory too.
            vectors={DENSE: edge.EdgeVectorParams(dimensions, edge.Distance.Dot, on_disk=not is_large)},
            # Queries bring their own IDF: Edge's still counts deleted points, and covers every project.
            sparse_vectors={TERMS: edge.EdgeSparseVectorParams()},
            # A hand-over to other threads costs more than most searches take.
            max_search_threads=1,
            # Links for each payload value would triple the time that a compaction takes.
            hnsw_config=edge.HnswIndexConfig(16, 100, 10_000, max_indexing_threads=1, payload_m=0),
        )
        edge.EdgeShard.create(str(folder), config).close()
        _shorten_log(folder)
        shard = edge.EdgeShard.load(str(folder))
        is_cramped = shutil.disk_usage(folder).total in range(1, _SMALL_DISK_BYTES)
        for name in _MAIN_FIELDS if is_cramped else KEYWORD_FIELDS:
            shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Keyword))
        for name in () if is_cramped else NUMBER_FIELDS:
            shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Float))
        shard.close()

    def apply(self, changes: Sequence[Change]) -> None:
        # Edge writes to mapped files, where a lack of room is no error but the end of the process.
        require_room(self._folder)
        self._recount_if_dirty()
        self.stats.begin_write()
        deltas: Deltas = defaultdict(Counter)
        written = 0
        for change in changes:
            if isinstance(change, Upsert):
                points = {point.id: point for point in change.points}
                for old in self._edge.retrieve(list(points), ["scope"], [TERMS]):
                    deltas[_scope(old)].subtract(_stats_keys(_terms(old)))
                    self._cached.pop(str(old.id))
                self._edge.update(edge.UpdateOperation.upsert_points([_point(p) for p in points.values()]))
                for point in points.values():
                    deltas[point.payload["scope"]].update(_stats_keys(point.terms))
                    if point.terms:
                        written += 1
            else:
                deleted = []
                for old in self._scroll_terms(_filter(change.where)):
                    deltas[_scope(old)].subtract(_stats_keys(_terms(old)))
                    self._cached.pop(str(old.id))
                    deleted.append(old.id)
                if deleted:
                    self._edge.update(edge.UpdateOperation.delete_points(deleted))
        self.stats.end_write(deltas, written)

    def full_points(self, offset: str | None, size: int) -> tuple[list[Point], str | None]:
        """Returns a page of points with their vectors and terms, and the next page's offset."""
        records, next_offset = self._edge.scroll(edge.ScrollRequest(offset, size, None, True, True))
        points = [Point(str(r.id), r.payload or {}, _vectors(r).get(DENSE), _terms(r)) for r in records]
        return points, None if next_offset is None else str(next_offset)

    def page(
        self, where: Filter, fields: list[str] | None, dense: bool, offset: str | None, size: int
    ) -> tuple[list[Point], str | None]:
        """Returns a page of matching points without their terms, and the next page's offset."""
        with_payload = True if fields is None else fields or False
        with_vectors = [DENSE] if dense else False
        request = edge.ScrollRequest(offset, size, _filter(where), with_payload, with_vectors)
        records, next_offset = self._edge.scroll(request)
        points = [Point(str(r.id), r.payload or {}, _vectors(r).get(DENSE)) for r in records]
        return points, None if next_offset is None else str(next_offset)

    def count(self, where: Filter) -> int:
        return self._edge.count(edge.CountRequest(True, _filter(where)))

    def candidates(self, query: CandidateQuery) -> FoundPoints:
        within = _filter(query.within_scopes())
        if query.scores_only:
            nearest = self._nearest(query.dense or [], query.depth, within)
            return FoundPoints(
                [FoundPoint(id_, _NO_PAYLOAD, score, {}) for id_, score in nearest.items()], 0, {}
            )
        self._recount_if_dirty()
        frequencies = self.stats.frequencies(query.scopes, [EVERY_POINT, *query.terms])
        size = frequencies.pop(EVERY_POINT)
        by_terms: list[str] = []
        similarities: dict[str, float] = {}
        if query.terms:
            idfs = edge.SparseVector(
                query.terms,
                [idf(frequencies[term], size) * query.term_boosts.get(term, 1) for term in query.terms],
            )
            by_terms = self._by_terms(edge.Query.Nearest(idfs, TERMS), query, size)
        if query.dense:
            similarities = self._nearest(query.dense, query.depth, within)
            if unscored := [id_ for id_ in by_terms if id_ not in similarities]:
                similarities |= self._nearest(query.dense, len(unscored), _filter(Filter(ids=unscored)))
        found = [
            FoundPoint(id_, point.payload, similarities.get(id_), point.weights_of(query.terms))
            for id_, point in self._points({*by_terms, *similarities}).items()
        ]
        return FoundPoints(found, size, frequencies)

    def optimize(self) -> None:
        """Builds the graph for approximate search. It holds the GIL, for a minute or more."""
        self._edge.optimize()

    def release_memory(self) -> None:
        """Frees mapped pages after a write or a scan. Edge keeps every page it has touched, its log's too."""
        # A search of a graph would have to map its vectors again one by one.
        has_graph = self.stats.at_compaction >= GRAPH_FROM_POINTS
        release_mapped_pages(self._folder, f"vector_storage-{DENSE}" if has_graph else None)

    def flush(self) -> None:
        self._edge.flush()

    def close(self) -> None:
        self._edge.close()
        self.stats.close()

    def _by_terms(self, terms: edge.Query, query: CandidateQuery, corpus_size: int) -> list[str]:
        """Searches by keyword. A filter is several times slower, so a loose one is applied afterwards."""
        within, live = query.within_scopes(), self.stats.live
        if corpus_size == live and query.where.is_empty:
            return self._ids_by(terms, query.depth, None)
        if 2 * corpus_size > live >= _FILTERED_AFTER_FROM_POINTS and within.ids is None:
            best = self._ids_by(terms, _OVERSAMPLING * query.depth, None)
            allowed, _ = self.page(replace(within, ids=best), [], False, None, len(best) + 1)
            ids = {point.id for point in allowed}
            if len(ids) >= query.depth or len(best) < _OVERSAMPLING * query.depth:
                return [id_ for id_ in best if id_ in ids][: query.depth]
        return self._ids_by(terms, query.depth, _filter(within))

    def _ids_by(self, terms: edge.Query, limit: int, where: edge.Filter | None) -> list[str]:
        return [
            str(point.id) for point in self._edge.query(edge.QueryRequest(limit, query=terms, filter=where))
        ]

    def _points(self, ids: set[str]) -> dict[str, CachedPoint]:
        points = {id_: point for id_ in ids if (point := self._cached.get(id_))}
        if missing := ids.difference(points):
            for record in self._edge.retrieve(list(missing), True, [TERMS]):
                id_ = str(record.id)
                points[id_] = point = CachedPoint.of(record)
                self._cached.put(id_, point, point.size)
        return points

    def _nearest(self, vector: list[float], limit: int, within: edge.Filter) -> dict[str, float]:
        request = edge.QueryRequest(
            limit, query=edge.Query.Nearest(vector, DENSE), filter=within, params=_SEARCH
        )
        return {str(point.id): point.score for point in self._edge.query(request)}

    def _scroll_terms(self, where: edge.Filter | None) -> Iterator[edge.Record]:
        offset = None
        while True:
            records, offset = self._edge.scroll(
                edge.ScrollRequest(offset, _PAGE_SIZE, where, ["scope"], [TERMS])
            )
            yield from records
            if offset is None:
                return

    def _recount_if_dirty(self) -> None:
        if self.stats.is_dirty:
            counts: Deltas = defaultdict(Counter)
            for record in self._scroll_terms(None):
                counts[_scope(record)].update(_stats_keys(_terms(record)))
            self.stats.replace_counts(counts)


def _shorten_log(folder: Path) -> None:
    """Opening a shard reads two segments of its log, of 32 MiB each. Only Edge's file has the setting."""
    file = folder / "edge_config.json"
    options = {"segment_capacity": _LOG_SEGMENT_BYTES, "segment_queue_len": 0, "retain_closed": 1}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"wal_options": options}))
    shutil.rmtree(folder / "wal")  # It is still empty.


def _stats_keys(terms: dict[int, float]) -> list[int]:
    """Returns the keys under which TermStats counts a point with these terms."""
    return [EVERY_POINT, *terms] if terms else []


def _scope(record: edge.Record) -> str:
    return str((record.payload or {})["scope"])


def _vectors(record: edge.Record) -> dict[str, Any]:
    vectors = record.vector
    return vectors if isinstance(vectors, dict) else {}


def _terms(record: edge.Record) -> dict[int, float]:
    sparse = _vectors(record).get(TERMS)
    return dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}


def _point(point: Point) -> edge.Point:
    vectors: dict[str, Any] = {DENSE: point.dense} if point.dense else {}
    if point.terms:
        vectors[TERMS] = edge.SparseVector(list(point.terms), list(point.terms.values()))
    return edge.Point(point.id, vectors, point.payload)


def _one_of(key: str, values: list[str]) -> edge.FieldCondition:
    return edge.FieldCondition(key, match=edge.MatchAny(values))


def _filter(where: Filter) -> edge.Filter:
    must: list[Any] = [_one_of(key, values) for key, values in where.any_of.items()]
    for key, (low, high) in where.between.items():
        must.append(edge.FieldCondition(key, range=edge.RangeFloat(gte=low, lte=high)))
    must_not: list[Any] = [_one_of(key, values) for key, values in where.none_of.items() if values]
    if where.ids is not None:
        must.append(edge.HasIdCondition(set(where.ids)))
    if where.except_ids:
        must_not.append(edge.HasIdCondition(set(where.except_ids)))
    return edge.Filter(must=must or None, must_not=must_not or None)
