"""Comparing records by the vectors that the index holds for them."""

from collections.abc import Callable, Sequence

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.embedding.protocol import Vector
from lorebank_core.index.protocol import Candidate, CandidateQuery, Filter, Index, Point
from lorebank_core.records.points import ID_FIELD, LINES_FIELD, current_record, of_records
from lorebank_core.store.store import Store
from lorebank_core.values.records import DECISION, Record

_SIMILAR_COSINE = 0.8
_RELATED_COSINE = 0.35
_MAX_SIMILAR = 3
_MAX_TERMS = 32


def similar_records(
    store: Store, index: Index, record: Record, vector: Vector | None, scopes: Sequence[str]
) -> list[Record]:
    """The few records of these scopes that are nearest in meaning to a record's beginning."""
    query = CandidateQuery(list(scopes), vector, [], _MAX_SIMILAR, _other_than(record))
    return _found(
        store, index, record, query, lambda candidate: (candidate.similarity or 0) >= _SIMILAR_COSINE
    )


def related_decisions(
    store: Store, index: Index, record: Record, vector: Vector | None, scopes: Sequence[str], language: str
) -> list[Record]:
    """Returns the few decisions a record could conflict with: those near it in meaning or sharing a term."""
    terms = query_terms(record.body.text[:1000], language)[:_MAX_TERMS]
    where = Filter({"kind": [DECISION]}, _other_than(record).none_of)
    query = CandidateQuery(list(scopes), vector, terms, _MAX_SIMILAR, where)
    return _found(
        store,
        index,
        record,
        query,
        lambda each: bool(each.terms) or (each.similarity or 0) >= _RELATED_COSINE,
    )


def first_vector(index: Index, record: Record, at_hand: Sequence[Point]) -> Vector | None:
    """Returns the vector of a record's first chunk. `at_hand` may hold points of any records."""
    own = [point for point in at_hand if point.payload[ID_FIELD] == record.id]
    points = [
        point for point in own or index.scan(of_records([record]), [LINES_FIELD], dense=True) if point.dense
    ]
    return min(points, key=lambda point: point.payload[LINES_FIELD]).dense if points else None


def _other_than(record: Record) -> Filter:
    return Filter(none_of=of_records([record]).any_of)


def _found(
    store: Store, index: Index, own: Record, query: CandidateQuery, is_wanted: Callable[[Candidate], bool]
) -> list[Record]:
    candidates = filter(is_wanted, index.query([query]).searches[0].found) if query.dense else ()
    nearest_first = sorted(candidates, key=lambda each: -(each.similarity or 0))
    records = (current_record(store, candidate.payload) for candidate in nearest_first)
    return list(
        {
            record.id: record
            for record in records
            if record and record.id not in own.body.superseded_ids and not record.body.is_abandoned
        }.values()
    )


def chunk_vectors(index: Index, records: Sequence[Record]) -> dict[int, list[Vector]]:
    """The vectors of each record's chunks, by its id. A record that has none yet is absent."""
    vectors: dict[int, list[Vector]] = {}
    for point in index.scan(of_records(records), [ID_FIELD], dense=True):
        if point.dense:
            vectors.setdefault(point.payload[ID_FIELD], []).append(point.dense)
    return vectors
