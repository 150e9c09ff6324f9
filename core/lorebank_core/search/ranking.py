"""Ranking: pure functions of what a back end found, so that all back ends rank alike."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from lorebank_core.analysis.analyser import query_words
from lorebank_core.analysis.bm25 import idf, saturated
from lorebank_core.index.protocol import Candidate, CandidateSet
from lorebank_core.values.search import Query

Fusion = Literal["blend", "rrf"]

MEANING, KEYWORDS, EXACT = "meaning", "keywords", "exact match"

COVERAGE_WEIGHT = 0.65
UNREADABLE_WEIGHT = 0.1
"""The share of its usual weight that the model keeps for a query in a script it cannot read."""
CONTEXT_WEIGHT = 1.5
RRF_K = 60
RERANK_WEIGHT = 0.45

_LOGIT_RANGE = 24
_WEAK_SIMILARITY = 0.4
_WEAK_COVERAGE = 0.4
_WEAK_BONUS = 0.35
_ABSENT_PAIR_WEIGHT = 0.3
_REPEAT_DECAY = 0.8
HITS_PER_DOCUMENT = 2


@dataclass(slots=True)
class Ranked:
    """A candidate with its score, and the parts that the score was computed from."""

    candidate: Candidate
    coverage: float
    """BM25 over the sum of the query terms' IDF: about 1 when all are there, so a weak match stays weak."""
    parts: dict[str, float]
    """The parts of the score, keyed by name. They add up to the score before any boost or reranking."""
    boost: float
    weak: bool
    """Whether neither the vector nor the keywords match well.

    Gibberish reaches a cosine of 0.3, as some right answers do, so such hits are labelled, not cut.
    """
    loose: bool = False
    score: float = field(init=False)

    def __post_init__(self) -> None:
        total = sum(self.parts.values())
        self.score = total * self.boost if total > 0 else total

    def for_candidate(self, candidate: Candidate) -> "Ranked":
        return replace(self, candidate=candidate)


def idfs_of(query: Query, candidates: CandidateSet) -> dict[int, float]:
    """Returns the weight (inverse document frequency) of each of the query's terms."""
    # A back end's counts may be a moment older than its candidates.
    seen = Counter(term for candidate in candidates.found for term in candidate.terms)
    frequencies = {term: max(candidates.frequencies[term], seen[term]) for term in query.terms}
    idfs = {term: idf(frequency, candidates.corpus_size) for term, frequency in frequencies.items()}
    # In a script without spaces, a pair of characters that no text has mostly straddles two words.
    pairs = {
        term for word in query_words(query.text, query.language) if word.whole is None for term in word.terms
    }
    return idfs | {term: _ABSENT_PAIR_WEIGHT * idfs[term] for term in pairs if frequencies.get(term) == 0}


def rank(
    found: Iterable[Candidate],
    idfs: Mapping[int, float],
    fusion: Fusion,
    boost_of: Callable[[Candidate], float] = lambda _: 1.0,
    bonus_of: Callable[[Candidate], float] = lambda _: 0.0,
    readable: float = 1.0,
) -> list[Ranked]:
    """Scores the candidates by their vectors, keywords and exact matches, and returns them best first."""
    candidates = sorted(found, key=lambda candidate: candidate.id)
    total_idf = sum(idfs.values()) or 1.0
    coverages = [
        sum(idfs.get(term, 0) * weight for term, weight in each.terms.items()) / total_idf
        for each in candidates
    ]
    bonuses = list(map(bonus_of, candidates))
    if fusion == "rrf":
        parts = _reciprocal_ranks(candidates, coverages)
    else:
        parts = _blend(candidates, coverages, bonuses, readable)
    ranked = []
    for candidate, coverage, bonus, own in zip(candidates, coverages, bonuses, parts, strict=True):
        is_near = readable * (candidate.similarity or 0) >= _WEAK_SIMILARITY
        has_words = coverage >= _WEAK_COVERAGE * (1 + readable) / 2
        is_weak = not (is_near or has_words or bonus >= _WEAK_BONUS)
        ranked.append(Ranked(candidate, coverage, own, boost_of(candidate), is_weak))
    return best_first(ranked)


def by_context(
    ranked: list[Ranked], idfs: Mapping[int, float], terms_of: Callable[[Candidate], Mapping[int, int] | None]
) -> list[Ranked]:
    """Orders the passages that have a context by its keywords too.

    Each loses what it lacks of the best one's, so none gains on the passages that have no context.
    """
    contexts = {at: terms for at, item in enumerate(ranked) if (terms := terms_of(item.candidate))}
    if len(contexts) < 2:
        return ranked
    lengths = {at: sum(terms.values()) for at, terms in contexts.items()}
    average, total_idf = fmean(lengths.values()), sum(idfs.values()) or 1.0
    coverages = {
        at: sum(
            rarity * saturated(terms.get(term, 0), lengths[at] / average) for term, rarity in idfs.items()
        )
        / total_idf
        for at, terms in contexts.items()
    }
    best, reordered = max(coverages.values()), list(ranked)
    for at, coverage in coverages.items():
        item = ranked[at]
        parts = item.parts | {"context": CONTEXT_WEIGHT * (coverage - best)}
        reordered[at] = replace(item, parts=parts, weak=item.weak and coverage < _WEAK_COVERAGE)
    return best_first(reordered)


def best_first(ranked: Iterable[Ranked]) -> list[Ranked]:
    return sorted(ranked, key=lambda item: -round(item.score, 5))


def model_share(readable: float) -> float:
    """Returns the share of its usual weight that the model gets for a query. The keywords get the rest."""
    return UNREADABLE_WEIGHT + (1 - UNREADABLE_WEIGHT) * readable**2


def rerank(ranked: list[Ranked], logits: list[float], fusion: Fusion) -> list[Ranked]:
    """Blends in the cross-encoder's logits: alone, it does worse than the first score on long texts."""
    reranked = []
    for item, logit in zip(ranked, logits, strict=True):
        relevance = min(max(logit / _LOGIT_RANGE + 0.5, 0), 1)
        parts = {name: (1 - RERANK_WEIGHT) * value for name, value in item.parts.items()}
        parts["cross-encoder"] = RERANK_WEIGHT * _perfect_score(fusion) * relevance
        reranked.append(
            replace(item, parts=parts, weak=item.weak and logit <= 0, loose=item.loose and logit <= 0)
        )
    return best_first(reranked)


def _perfect_score(fusion: Fusion) -> float:
    return 2 / RRF_K if fusion == "rrf" else 1 + COVERAGE_WEIGHT


def distance_of(score: float, fusion: Fusion) -> float:
    """Converts a score to a distance between unit vectors: 0 for a perfect match, 1.41 for none."""
    return math.sqrt(2 - 2 * min(score / _perfect_score(fusion), 1))


def diversify(ranked: Iterable[Ranked], group_of: Callable[[Ranked], Hashable]) -> list[Ranked]:
    """Reorders hits so that no one file crowds out the others.

    Each further hit of a file counts for less, and past its share comes after all good hits of others.
    """
    seen: Counter[Hashable] = Counter()
    within_share: list[tuple[float, Ranked]] = []
    beyond_share: list[Ranked] = []
    for item in ranked:
        repeats = seen[group_of(item)]
        seen[group_of(item)] += 1
        if repeats < HITS_PER_DOCUMENT or item.weak:
            within_share.append((min(item.score, item.score * _REPEAT_DECAY**repeats), item))
        else:
            beyond_share.append(item)
    ordered = [item for _, item in sorted(within_share, key=lambda pair: -round(pair[0], 5))]
    end_of_good = max((at for at, item in enumerate(ordered, start=1) if not item.weak), default=0)
    return ordered[:end_of_good] + beyond_share + ordered[end_of_good:]


def _blend(
    found: list[Candidate], coverages: list[float], bonuses: list[float], readable: float
) -> list[dict[str, float]]:
    # A passage that still awaits its vector is taken to be as near as the other keyword matches.
    known = [c.similarity for c in found if c.similarity is not None and c.terms]
    presumed, share = fmean(known) if known else 0.0, model_share(readable)
    return [
        {
            MEANING: share * (presumed if candidate.similarity is None else candidate.similarity),
            KEYWORDS: (COVERAGE_WEIGHT + 1 - share) * coverage,
            EXACT: bonus,
        }
        for candidate, coverage, bonus in zip(found, coverages, bonuses, strict=True)
    ]


def _reciprocal_ranks(found: list[Candidate], coverages: list[float]) -> list[dict[str, float]]:
    by_vector = {at: c.similarity for at, c in enumerate(found) if c.similarity is not None}
    by_keywords = {at: coverage for at, coverage in enumerate(coverages) if coverage}
    parts: list[dict[str, float]] = [{} for _ in found]
    for name, signal in ((MEANING, by_vector), (KEYWORDS, by_keywords)):
        for position, at in enumerate(sorted(signal, key=signal.__getitem__, reverse=True)):
            parts[at][name] = 1 / (RRF_K + position)
    return parts
