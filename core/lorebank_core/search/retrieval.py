"""From a query to enough hits that are still true."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from msgspec.structs import replace

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.embedding.reranker import Reranker
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.protocol import Candidate, CandidateSet, Filter, Index
from lorebank_core.search.query import Query
from lorebank_core.search.ranking import FAIR_SHARE, Fusion, Ranked, rank, rerank, spread


class Found(Protocol):
    @property
    def ranked(self) -> Ranked: ...

    @property
    def reading(self) -> str:
        """What a cross-encoder is shown."""


Hit = TypeVar("Hit", bound=Found)

_DEPTH = 20
_MOST_PROBES = 4
_RERANKED = 20


@dataclass(frozen=True)
class Retrieved(Generic[Hit]):
    hits: list[Hit]
    corpus_size: int
    notices: list[str]


@dataclass(frozen=True)
class Retriever:
    index: Index
    fusion: Fusion
    reranker: Reranker | None = None
    language: str = ENGLISH

    def retrieve(
        self,
        query: Query,
        scopes: list[str],
        limit: int,
        verify: Callable[[Ranked], Hit | None],
        where: Filter = Filter(),  # noqa: B008 - frozen
        boost_of: Callable[[Candidate], float] = lambda _: 1.0,
    ) -> Retrieved[Hit]:
        """`verify` turns a candidate into a hit, unless it is out of date."""
        wanted = max(limit, _RERANKED) if self.reranker else limit
        depth = max(_DEPTH, 2 * wanted)
        pool: dict[str, Candidate] = {}
        files: set[str] = set()
        for _ in range(_MOST_PROBES):
            # Stale files, or one long file, can fill the pool: then look beyond the files already in it.
            found = self.index.candidates(
                query.probe(scopes, depth, replace(where, none_of={"file": list(files)}))
            )
            pool |= {candidate.id: candidate for candidate in found.found}
            files = {candidate.payload["file"] for candidate in pool.values()}
            everything = CandidateSet(list(pool.values()), found.corpus_size, found.frequencies)
            hits = _verified(rank(everything, self.fusion, boost_of, query.identifiers), wanted, verify)
            is_all = len(found.found) < depth or len(pool) >= found.corpus_size
            if is_all or min(FAIR_SHARE * len(files), len(hits)) >= limit:
                break
        if self.reranker and hits:
            try:
                logits = self.reranker.judge(query.text, [hit.reading for hit in hits])
            except ModelUnavailableError as error:
                return Retrieved(hits[:limit], found.corpus_size, [f"Not reranked. {error}"])
            hits = _verified(rerank([hit.ranked for hit in hits], logits, self.fusion), limit, verify)
        return Retrieved(hits, found.corpus_size, [])


def _verified(ranked: list[Ranked], limit: int, verify: Callable[[Ranked], Hit | None]) -> list[Hit]:
    hits: list[Hit] = []
    shown_records = set()
    for item in spread(ranked, lambda item: item.candidate.payload["file"]):
        record = item.candidate.payload.get("record")
        if len(hits) < limit and record not in shown_records and (hit := verify(item)):
            hits.append(hit)
            shown_records |= {record} - {None}
    return hits
