"""From a query to enough hits that are still true."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from msgspec import structs
from msgspec.structs import replace

from lorebank_core.embedding.reranker import Reranker
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.protocol import Candidate, CandidateQuery, CandidateSet, Filter, Index
from lorebank_core.search.choosing import chosen_hits, document_of
from lorebank_core.search.currency import Found, current_first
from lorebank_core.search.exact import ExactMatches
from lorebank_core.search.kind import Corpus
from lorebank_core.search.points import CURSORS, DOCUMENT_FIELD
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
from lorebank_core.values.call import Pending
from lorebank_core.values.search import USUAL_HITS, Query, Score
from lorebank_core.values.times import ALL_TIME, Period

_RESCORED = 40
_MAX_ROUNDS = 4
_RERANKED = 20

_DEPTH = 28
_LONG_DEPTH = 200
"""The index knows neither the order of words nor when lines changed, so many candidates may fail on those."""
_FAVOURED_BOOST = 2.0
_SCORED_DOCUMENTS = 48


@dataclass(frozen=True)
class Retrieved:
    hits: list[Found]
    """The hits, best first, each with the corpus that it is from."""
    corpus_size: int
    notices: list[str]
    absent_terms: frozenset[int] = frozenset()
    """The query's terms that occur in none of the searched documents."""
    rarities: dict[int, float] | None = None


@dataclass(frozen=True)
class Options:
    """The filter and period that restrict one retrieval, and whether it hides duplicate hits."""

    where: Filter = field(default_factory=Filter)
    period: Period = ALL_TIME
    hides_twins: bool = False


@dataclass(frozen=True)
class Retriever:
    """Asks the index for candidates, ranks them, and keeps those that their corpus confirms."""

    index: Index
    fusion: Fusion
    reranker: Reranker | None = None
    transaction: Callable[[], AbstractContextManager[None]] = nullcontext
    """Opens the transaction in which the corpora check one answer of the index against the store."""

    def retrieve(self, query: Query, corpora: Sequence[Corpus], limit: int, options: Options) -> Retrieved:
        by_scope = {scope: corpus for corpus in corpora for scope in corpus.scopes}

        def corpus_of(candidate: Candidate) -> Corpus:
            return by_scope[candidate.payload["scope"]]

        def text_of(candidate: Candidate) -> str:
            hit = corpus_of(candidate).verify(candidate)
            return hit.text if hit else ""

        def ranked_by(idfs: dict[int, float]) -> list[Ranked]:
            ranked = rank(
                pool.values(),
                idfs,
                self.fusion,
                lambda each: corpus_of(each).boost(each),
                lambda each: exact.bonus(each, text_of) + corpus_of(each).bonus(each),
                query.readable,
            )
            if self.fusion != "blend":
                return ranked
            if query.tokens and ranked:
                count = max(_RESCORED, 2 * wanted)
                ranked = _rescored(ranked, count, query, idfs, _document_scores(whole, corpus_of))
            return by_context(ranked, idfs, lambda each: corpus_of(each).context_terms(each, query.language))

        exact, wanted = ExactMatches(query), max(limit, _RERANKED if self.reranker else USUAL_HITS)
        asked = candidate_query(
            query, exact, corpora, wanted, options.where, is_dated=options.period != ALL_TIME
        )
        of_documents = self._document_queries(query, corpora)
        pool: dict[str, Candidate] = {}
        for _ in range(_MAX_ROUNDS):
            answers = self.index.query([asked, *of_documents], CURSORS)
            found, *whole = answers.searches
            pool |= {candidate.id: candidate for candidate in found.found}
            documents = set(map(document_of, pool.values()))
            idfs = idfs_of(query, CandidateSet(list(pool.values()), found.corpus_size, found.frequencies))
            with self.transaction():
                for corpus in corpora:
                    corpus.compare_with(answers.looked_up)
                verified = chosen_hits(
                    ranked_by(idfs), wanted, corpus_of, options.period, options.hides_twins
                )
            is_exhausted = len(found.found) < asked.depth or len(pool) >= found.corpus_size
            if is_exhausted or min(HITS_PER_DOCUMENT * len(documents), len(verified)) >= limit:
                break
            # Stale documents, or one long one, can fill the pool: then look beyond those already in it.
            asked = beyond(asked, documents)
        notices: list[str] = []
        if self.reranker and verified:
            texts = [corpus_of(item.candidate).text_to_rerank(hit) for item, hit in verified]
            try:
                logits = self.reranker.score(query.text, texts)
                reranked = rerank([item for item, _ in verified], logits, self.fusion)
                verified = chosen_hits(
                    reranked, max(limit, USUAL_HITS), corpus_of, options.period, options.hides_twins
                )
            except ModelUnavailableError as error:
                notices.append(Pending(f"Not reranked. {error}"))
        hits = [
            (structs.replace(hit, score=self._score(item)), corpus_of(item.candidate))
            for item, hit in verified
        ]
        hits = [*current_first(hits[:USUAL_HITS]), *current_first(hits[USUAL_HITS:limit])][:limit]
        present = {term for candidate in pool.values() for term in candidate.terms}
        absent = frozenset(term for term in exact.terms if not found.frequencies[term]) - present
        return Retrieved(hits, found.corpus_size, notices, absent, idfs)

    def _document_queries(self, query: Query, corpora: Sequence[Corpus]) -> list[CandidateQuery]:
        """A search for the nearest whole documents, if the ranking will use them."""
        scopes = [scope for corpus in corpora for scope in corpus.document_scopes]
        if not (scopes and query.tokens and query.dense and self.fusion == "blend"):
            return []
        return [CandidateQuery(scopes, query.dense, [], _SCORED_DOCUMENTS, scores_only=True)]

    def _score(self, item: Ranked) -> Score:
        parts = {name: value for name, value in item.parts.items() if value}
        return Score(item.score, item.weak, distance_of(item.score, self.fusion), parts, item.loose)


def _document_scores(
    answers: list[CandidateSet], corpus_of: Callable[[Candidate], Corpus]
) -> Callable[[Candidate], float]:
    """Gives a passage its document's cosine. Where that is not known, the passage's own stands for it."""
    cosines = {each.id: each.similarity or 0 for answer in answers for each in answer.found}
    # A document that the search did not return is no nearer than the last one that it did.
    most = min(cosines.values()) if len(cosines) == _SCORED_DOCUMENTS else 1.0

    def score(candidate: Candidate) -> float:
        own = candidate.similarity or 0
        if not corpus_of(candidate).document_scopes:
            return own
        return cosines.get(document_of(candidate), min(own, most))

    return score


def _rescored(
    ranked: list[Ranked],
    count: int,
    query: Query,
    idfs: dict[int, float],
    documents: Callable[[Candidate], float],
) -> list[Ranked]:
    """Rescores the first `count` candidates. The other candidates stay behind them."""
    from lorebank_core.search.rescoring import rescore  # It needs numpy, which is slow to load.

    best = rescore(ranked[:count], query, idfs, documents)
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
    """Builds an index query that returns enough candidates to choose `wanted` hits from."""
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
