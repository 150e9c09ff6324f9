"""From a query to enough hits that are still true."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import structs
from msgspec.structs import replace

from lorebank_core.embedding.reranker import Reranker
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.protocol import Candidate, CandidateQuery, CandidateSet, Filter, Index
from lorebank_core.index.read_ahead import ReadAhead, ReadsAhead
from lorebank_core.search.choosing import chosen_hits, document_of
from lorebank_core.search.currency import Found, current_first
from lorebank_core.search.exact import ExactMatches
from lorebank_core.search.kind import Corpus
from lorebank_core.search.points import DOCUMENT_FIELD, WORDS_FIELD
from lorebank_core.search.ranking import (
    HITS_PER_DOCUMENT,
    Fusion,
    Ranked,
    by_context,
    distance_of,
    idfs_of,
    rank,
    rerank,
)
from lorebank_core.search.summaries import Summaries
from lorebank_core.search.summary import Summary
from lorebank_core.values.search import USUAL_HITS, Query, Score
from lorebank_core.values.times import ALL_TIME, Period

_RESCORED = 40
_MAX_ROUNDS = 4
_RERANKED = 20

_DEPTH = 28
_LONG_DEPTH = 200
"""The index knows neither the order of words nor when lines changed, so many candidates may fail on those."""
_FAVOURED_BOOST = 2.0


@dataclass(frozen=True)
class Retrieved:
    hits: list[Found]
    """The best first, each with the corpus that it is from."""
    corpus_size: int
    notices: list[str]
    absent_terms: frozenset[int] = frozenset()
    """Those of the query that nothing searched has."""
    rarities: dict[int, float] | None = None


@dataclass(frozen=True)
class Options:
    """What hits must keep within, and what else one retrieval is to do."""

    where: Filter = field(default_factory=Filter)
    period: Period = ALL_TIME
    hides_twins: bool = False
    ahead: ReadAhead = field(default_factory=ReadAhead)


@dataclass(frozen=True)
class Retriever:
    """Asks the index for candidates, ranks them, and keeps those that their corpus confirms."""

    index: Index
    fusion: Fusion
    reranker: Reranker | None = None

    def retrieve(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> Retrieved:
        exact = ExactMatches(query)
        asked = self._first_query(query, exact, corpora, limit, options)
        return self._retrieve(query, exact, asked, corpora, limit, options)

    def read_ahead(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> ReadAhead:
        """What `retrieve` will first ask for, if the index reads ahead."""
        if not self._reads_ahead:
            return ReadAhead()
        asked = self._first_query(query, ExactMatches(query), corpora, limit, options)
        ahead = self._reads_ahead.read_ahead(
            [asked], [each for corpus in corpora for each in corpus.bookkeeping]
        )
        if self.fusion == "blend" and query.tokens:
            self._summaries_of(ahead.every_candidate(), corpora)  # They are kept.
        return ahead

    @cached_property
    def _reads_ahead(self) -> ReadsAhead | None:
        return self.index if isinstance(self.index, ReadsAhead) else None

    def _first_query(
        self, query: Query, exact: ExactMatches, corpora: Sequence[Corpus], limit: int, options: Options
    ) -> CandidateQuery:
        wanted, is_dated = self._wanted(limit), options.period != ALL_TIME
        return candidate_query(query, exact, corpora, wanted, options.where, is_dated=is_dated)

    def _wanted(self, limit: int) -> int:
        return max(limit, _RERANKED if self.reranker else USUAL_HITS)

    def _retrieve(
        self,
        query: Query,
        exact: ExactMatches,
        asked: CandidateQuery,
        corpora: Sequence[Corpus],
        limit: int,
        options: Options,
    ) -> Retrieved:
        by_scope = {scope: corpus for corpus in corpora for scope in corpus.scopes}

        def corpus_of(candidate: Candidate) -> Corpus:
            return by_scope[candidate.payload["scope"]]

        def text_of(candidate: Candidate) -> str:
            hit = corpus_of(candidate).verify(candidate)
            return hit.text if hit else ""

        wanted, depth = self._wanted(limit), asked.depth
        pool: dict[str, Candidate] = {}
        for _ in range(_MAX_ROUNDS):
            found = options.ahead.candidates(asked) or self.index.candidates(asked)
            pool |= {candidate.id: candidate for candidate in found.found}
            documents = set(map(document_of, pool.values()))
            everything = CandidateSet(list(pool.values()), found.corpus_size, found.frequencies)
            idfs = idfs_of(query, everything)
            ranked = rank(
                pool.values(),
                idfs,
                self.fusion,
                lambda each: corpus_of(each).boost(each),
                lambda each: exact.bonus(each, text_of) + corpus_of(each).bonus(each),
                query.readable,
            )
            if self.fusion == "blend" and query.tokens and ranked:
                count = max(_RESCORED, 2 * wanted)
                summaries = self._summaries_of([item.candidate for item in ranked[:count]], corpora)
                ranked = _rescored(ranked, count, query, idfs, summaries)
            if self.fusion == "blend":
                ranked = by_context(
                    ranked, idfs, lambda each: corpus_of(each).context_terms(each, query.language)
                )
            verified = chosen_hits(ranked, wanted, corpus_of, options.period, options.hides_twins)
            is_exhausted = len(found.found) < depth or len(pool) >= found.corpus_size
            if is_exhausted or min(HITS_PER_DOCUMENT * len(documents), len(verified)) >= limit:
                break
            # Stale documents, or one long one, can fill the pool: then look beyond those already in it.
            asked = beyond(asked, documents)
        notices = []
        if self.reranker and verified:
            texts = [corpus_of(item.candidate).text_to_rerank(hit) for item, hit in verified]
            try:
                logits = self.reranker.score(query.text, texts)
                reranked = rerank([item for item, _ in verified], logits, self.fusion)
                verified = chosen_hits(
                    reranked, max(limit, USUAL_HITS), corpus_of, options.period, options.hides_twins
                )
            except ModelUnavailableError as error:
                notices.append(f"Not reranked. {error}")
        hits = [
            (structs.replace(hit, score=self._score(item)), corpus_of(item.candidate))
            for item, hit in verified
        ]
        hits = [*current_first(hits[:USUAL_HITS]), *current_first(hits[USUAL_HITS:limit])][:limit]
        present = {term for candidate in pool.values() for term in candidate.terms}
        absent = frozenset(term for term in exact.terms if not found.frequencies[term]) - present
        return Retrieved(hits, found.corpus_size, notices, absent, idfs)

    def _summaries_of(self, candidates: list[Candidate], corpora: Sequence[Corpus]) -> dict[str, Summary]:
        by_scope = {scope: corpus for corpus in corpora for scope in corpus.scopes}
        versions = {
            document_of(each): version
            for each in candidates
            if WORDS_FIELD in each.payload
            and (version := by_scope[each.payload["scope"]].summary_version(each))
        }
        return self._summaries.of(versions)

    @cached_property
    def _summaries(self) -> Summaries:
        return Summaries(self.index)

    def _score(self, item: Ranked) -> Score:
        parts = {name: value for name, value in item.parts.items() if value}
        return Score(item.score, item.weak, distance_of(item.score, self.fusion), parts, item.loose)


def _rescored(
    ranked: list[Ranked], count: int, query: Query, idfs: dict[int, float], summaries: dict[str, Summary]
) -> list[Ranked]:
    """Rescores the best few. The others stay behind them."""
    from lorebank_core.search.rescoring import rescore  # It needs numpy, which is slow to load.

    best = rescore(ranked[:count], query, idfs, summaries)
    for item in ranked[count:]:
        item.score = min(item.score, best[-1].score)
    return best + ranked[count:]


def candidate_query(
    query: Query,
    exact: ExactMatches,
    corpora: Sequence[Corpus],
    wanted: int,
    where: Filter,
    *,
    is_dated: bool,
) -> CandidateQuery:
    """For enough candidates to choose `wanted` hits from."""
    depth = max(_DEPTH, 2 * wanted)
    favoured = [term for corpus in corpora for term in corpus.favoured_terms]
    return CandidateQuery(
        list(dict.fromkeys(scope for corpus in corpora for scope in corpus.scopes)),
        query.dense,
        [*exact.terms, *favoured],
        max(depth, _LONG_DEPTH) if exact.has_phrase or is_dated else depth,
        where,
        exact.term_boosts() | dict.fromkeys(favoured, _FAVOURED_BOOST),
    )


def beyond(asked: CandidateQuery, documents: Collection[str]) -> CandidateQuery:
    none_of = asked.where.none_of | {DOCUMENT_FIELD: list(documents)}
    return replace(asked, where=replace(asked.where, none_of=none_of))
