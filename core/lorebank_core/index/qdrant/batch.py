"""Searches, counts and scans as one batch of queries. It is plain JSON: the client's models are slow."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from lorebank_core.index.frequencies import FrequencyCache
from lorebank_core.index.protocol import (
    DENSE,
    MOST_LOOKED_UP,
    TERMS,
    Answers,
    Candidate,
    CandidateQuery,
    CandidateSet,
    Filter,
    Point,
)
from lorebank_core.index.qdrant.collection import TERM_IDS
from lorebank_core.index.qdrant.conversion import filter_of

Json = dict[str, Any]

COUNTED_EXACTLY = 256
"""A batch cannot count, but it can list the lowest ids that match. Ids are hashes, so how high the last of
these is tells how many there are in all, to about 6%. That is enough for IDF, which takes the logarithm."""

_PAYLOAD = {"with_payload": {"exclude": [TERM_IDS]}}
_WHOLE = _PAYLOAD | {"with_vector": [TERMS]}

_Counted = tuple[tuple[str, ...], int | None]
"""A corpus, and a term in it or None for all its points."""


class Batch:
    def __init__(
        self, queries: Sequence[CandidateQuery], look_up: Filter | None, cache: FrequencyCache
    ) -> None:
        self._queries = queries
        self._look_ups = [look_up] if look_up else []
        self._cache = cache
        # The server's own IDF covers every project and still counts deleted points, so we count ourselves.
        self._counts: dict[_Counted, int] = {}
        unknown: dict[_Counted, None] = {}
        for query in (each for each in queries if not each.scores_only):
            scopes, estimates = tuple(query.scopes), cache.of(query.scopes, COUNTED_EXACTLY)
            self._counts |= {(scopes, term): estimates[term] for term in query.terms if term in estimates}
            unknown |= {(scopes, term): None for term in (None, *query.terms)}
        self._to_count = [each for each in unknown if each not in self._counts]

    def request(self) -> Json:
        corpora = {scopes: _json(Filter({"scope": list(scopes)})) for scopes, _ in self._to_count}
        return {
            "searches": [
                *({"filter": _json(where), "limit": MOST_LOOKED_UP, **_PAYLOAD} for where in self._look_ups),
                *(_lowest_ids(corpora[scopes], term) for scopes, term in self._to_count),
                *(search for query in self._queries for search in _searches(query)),
            ]
        }

    def answers(self, response: Json) -> Answers:
        results: Iterator[list[Json]] = (each["points"] for each in response["result"])
        looked_up = [Point(point["id"], point["payload"]) for _ in self._look_ups for point in next(results)]
        for scopes, term in self._to_count:
            self._counts[scopes, term] = count = _count(next(results))
            # An exact count is cheap to ask for again, and one that is out of date would hide a new word.
            if term is not None and count >= COUNTED_EXACTLY:
                self._cache.of(list(scopes), COUNTED_EXACTLY)[term] = count
        return Answers([self._candidates(query, results) for query in self._queries], looked_up)

    def _candidates(self, query: CandidateQuery, results: Iterator[list[Json]]) -> CandidateSet:
        found = {}
        for point in next(results) if query.dense else ():
            found[point["id"]] = _candidate(point, query, point["score"])
        for point in next(results) if query.terms else ():
            found.setdefault(point["id"], _candidate(point, query, None))
        scopes = tuple(query.scopes)
        frequencies = {term: self._counts[scopes, term] for term in query.terms}
        return CandidateSet(list(found.values()), self._counts.get((scopes, None), 0), frequencies)


def _searches(query: CandidateQuery) -> Iterator[Json]:
    within = _json(query.within_scopes())
    if query.scores_only:
        yield {"query": query.dense, "using": DENSE, "filter": within, "limit": query.depth}
        return
    terms = {"indices": query.terms, "values": [query.term_boosts.get(term, 1.0) for term in query.terms]}
    by_terms = {"query": terms, "using": TERMS, "filter": within, "limit": query.depth}
    if query.dense:
        nearest = {"query": query.dense, "using": DENSE}
        by_vector = nearest | {"filter": within, "limit": query.depth}
        # The candidates of both searches, all scored by their vector.
        both = [by_vector, by_terms] if query.terms else [by_vector]
        yield {**nearest, "prefetch": both, "limit": 2 * query.depth, **_WHOLE}
        # That leaves out the keyword matches which have no vector yet.
        by_terms = by_terms | {"filter": {"must": [within], "must_not": [{"has_vector": DENSE}]}}
    if query.terms:
        yield by_terms | _WHOLE


def _lowest_ids(corpus: Json, term: int | None) -> Json:
    has_term = [] if term is None else [{"key": TERM_IDS, "match": {"value": term}}]
    return {"filter": {"must": [*corpus["must"], *has_term]}, "limit": COUNTED_EXACTLY}


def _count(lowest: list[Json]) -> int:
    if len(lowest) < COUNTED_EXACTLY:
        return len(lowest)
    return max(((COUNTED_EXACTLY - 1) << 128) // UUID(lowest[-1]["id"]).int, COUNTED_EXACTLY)


def _candidate(point: Json, query: CandidateQuery, cosine: float | None) -> Candidate:
    sparse = (point.get("vector") or {}).get(TERMS)
    weights = dict(zip(sparse["indices"], sparse["values"], strict=True)) if sparse else {}
    terms = {term: weights[term] for term in query.terms if term in weights}
    return Candidate(point["id"], point.get("payload") or {}, cosine, terms)


def _json(where: Filter) -> Json:
    return filter_of(where).model_dump(exclude_none=True)
