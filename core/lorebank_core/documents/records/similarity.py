"""Comparing records by the vectors that the index holds for them."""

from collections.abc import Sequence

from lorebank_core.documents.records.points import ID_FIELD, LINES_FIELD, current_record, of_records
from lorebank_core.embedding.protocol import Vector
from lorebank_core.index.protocol import CandidateQuery, Filter, Index
from lorebank_core.store.store import Store
from lorebank_core.values.records import Record

_SIMILAR_COSINE = 0.8
_MAX_SIMILAR = 3


def similar_records(store: Store, index: Index, record: Record, scopes: Sequence[str]) -> list[Record]:
    """The few records of these scopes that are nearest in meaning to a record's beginning."""
    own = of_records([record])
    points = [point for point in index.scan(own, [LINES_FIELD], dense=True) if point.dense]
    if not points:
        return []
    first = min(points, key=lambda point: point.payload[LINES_FIELD])
    query = CandidateQuery(list(scopes), first.dense, [], _MAX_SIMILAR, Filter(none_of=own.any_of))
    similar: dict[int, Record] = {}
    for candidate in sorted(index.candidates(query).found, key=lambda each: -(each.similarity or 0)):
        is_near = (candidate.similarity or 0) >= _SIMILAR_COSINE
        if is_near and (other := current_record(store, candidate.payload)):
            similar[other.id] = other
    return list(similar.values())


def chunk_vectors(index: Index, records: Sequence[Record]) -> dict[int, list[Vector]]:
    """The vectors of each record's chunks, by its id. A record that has none yet is absent."""
    vectors: dict[int, list[Vector]] = {}
    for point in index.scan(of_records(records), [ID_FIELD], dense=True):
        if point.dense:
            vectors.setdefault(point.payload[ID_FIELD], []).append(point.dense)
    return vectors
