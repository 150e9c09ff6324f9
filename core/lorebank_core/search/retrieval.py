"""From a query to enough hits that are still true."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec.structs import replace

from lorebank_core.index.seam import Candidate, Candidates, Index, Where
from lorebank_core.search.query import Query
from lorebank_core.search.ranking import Fusion, Ranked, rank, spread

Hit = TypeVar("Hit")

_DEPTH = 40
_MOST_PROBES = 4


@dataclass(frozen=True)
class Retrieved(Generic[Hit]):
    hits: list[Hit]
    corpus_size: int


@dataclass(frozen=True)
class Retriever:
    index: Index
    fusion: Fusion

    def retrieve(
        self,
        query: Query,
        scopes: list[str],
        limit: int,
        verify: Callable[[Ranked], Hit | None],
        where: Where = Where(),  # noqa: B008 - frozen
        boost_of: Callable[[Candidate], float] = lambda _: 1.0,
    ) -> Retrieved[Hit]:
        """`verify` turns a candidate into a hit, unless it is out of date."""
        depth = max(_DEPTH, 2 * limit)
        pool: dict[str, Candidate] = {}
        files: set[str] = set()
        for _ in range(_MOST_PROBES):
            # Stale files, or one long file, can fill the pool: then look beyond the files already in it.
            found = self.index.candidates(
                query.probe(scopes, depth, replace(where, none_of={"file": list(files)}))
            )
            pool |= {candidate.id: candidate for candidate in found.found}
            files = {candidate.payload["file"] for candidate in pool.values()}
            ranked = rank(
                Candidates(list(pool.values()), found.corpus_size, found.frequencies), self.fusion, boost_of
            )
            hits = _verified(spread(ranked, lambda item: item.candidate.payload["file"]), limit, verify)
            if len(found.found) < depth or len(pool) >= found.corpus_size or len(files) >= limit == len(hits):
                break
        return Retrieved(hits, found.corpus_size)


def _verified(ranked: list[Ranked], limit: int, verify: Callable[[Ranked], Hit | None]) -> list[Hit]:
    hits: list[Hit] = []
    shown_records = set()
    for item in ranked:
        record = item.candidate.payload.get("record")
        if len(hits) < limit and record not in shown_records and (hit := verify(item)):
            hits.append(hit)
            shown_records |= {record} - {None}
    return hits
