"""Ranking: pure functions of what a back end found, so that all back ends rank alike."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from lorebank_core.analysis.bm25 import idf
from lorebank_core.index.protocol import Candidate, CandidateSet

Fusion = Literal["blend", "rrf"]

COVERAGE_WEIGHT = 0.65
EXACT_WEIGHT = 2.5
"""The model reads `ADR-0042` and `ADR-0043` alike, and BM25 favours a text that repeats the parts. For a
query that is all identifier, this outweighs both; squaring keeps it modest within a sentence."""
RRF_K = 60
RERANK_WEIGHT = 0.45

_LOGIT_RANGE = 24
_WEAK_SIMILARITY = 0.4
_WEAK_COVERAGE = 0.4
_REPEAT_DECAY = 0.8
HITS_PER_DOCUMENT = 2


@dataclass(frozen=True)
class Ranked:
    """A candidate with its score, and the parts that the score was computed from."""

    candidate: Candidate
    coverage: float
    """BM25 over the sum of the query terms' IDF: about 1 when all are there, so a weak match stays weak."""
    exactness: float
    """The share of the query that is identifiers which the passage has letter for letter."""
    boost: float
    score: float
    rerank_logit: float | None = None
    """The cross-encoder's logit, if it was asked."""

    @property
    def weak(self) -> bool:
        """Whether neither the vector nor the keywords match well.

        Gibberish reaches a cosine of 0.3, as some right answers do, so such hits are labelled, not cut.
        """
        if self.rerank_logit is not None and self.rerank_logit > 0:
            return False
        by_keywords = max(self.coverage, self.exactness)
        return (self.candidate.similarity or 0) < _WEAK_SIMILARITY and by_keywords < _WEAK_COVERAGE


def rank(
    candidates: CandidateSet,
    fusion: Fusion,
    boost_of: Callable[[Candidate], float] = lambda _: 1.0,
    identifiers: Mapping[int, float] | None = None,
) -> list[Ranked]:
    """Scores the candidates, and returns them best first."""
    found = sorted(candidates.found, key=lambda candidate: candidate.id)
    coverages = _coverages(candidates, found)
    shares = (identifiers or {}).items()
    exactness = [sum(share for term, share in shares if term in candidate.terms) for candidate in found]
    scores = _reciprocal_ranks(found, coverages) if fusion == "rrf" else _blend(found, coverages, exactness)
    ranked = []
    for candidate, coverage, exact, score in zip(found, coverages, exactness, scores, strict=True):
        boost = boost_of(candidate)
        boosted = score * boost if score > 0 else score
        ranked.append(Ranked(candidate, coverage, exact, boost, boosted))
    return sorted(ranked, key=lambda item: -round(item.score, 5))


def rerank(ranked: list[Ranked], logits: list[float], fusion: Fusion) -> list[Ranked]:
    """Blends in the cross-encoder's logits: alone, it does worse than the first score on long texts."""

    reranked = []
    for item, logit in zip(ranked, logits, strict=True):
        relevance = min(max(logit / _LOGIT_RANGE + 0.5, 0), 1)
        second_score = item.boost * _perfect_score(fusion) * relevance
        score = (1 - RERANK_WEIGHT) * item.score + RERANK_WEIGHT * second_score
        reranked.append(replace(item, score=score, rerank_logit=logit))
    return sorted(reranked, key=lambda item: -round(item.score, 5))


def score_parts(item: Ranked, fusion: Fusion) -> dict[str, float]:
    """Returns the parts of a hit's score, by name, to show why it ranks where it does.

    In the blend, before any boost or reranking, these add up to its score.
    """
    weight = COVERAGE_WEIGHT if fusion == "blend" else 1
    has_exact_bonus = fusion == "blend" and item.exactness != 0
    parts = {
        "meaning": item.candidate.similarity,
        "keywords": weight * item.coverage,
        "exact identifier": EXACT_WEIGHT * item.exactness**2 if has_exact_bonus else None,
        "cross-encoder": item.rerank_logit,
    }
    return {name: value for name, value in parts.items() if value is not None}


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


def _coverages(candidates: CandidateSet, found: list[Candidate]) -> list[float]:
    # A back end's counts may be a moment older than its candidates.
    seen = Counter(term for candidate in found for term in candidate.terms)
    idfs = {
        term: idf(max(frequency, seen[term]), candidates.corpus_size)
        for term, frequency in candidates.frequencies.items()
    }
    total_idf = sum(idfs.values()) or 1.0
    return [sum(idfs[term] * weight for term, weight in c.terms.items()) / total_idf for c in found]


def _blend(found: list[Candidate], coverages: list[float], exactness: list[float]) -> list[float]:
    # A passage that still awaits its vector is taken to be as near as the other keyword matches.
    known = [c.similarity for c in found if c.similarity is not None and c.terms]
    presumed = fmean(known) if known else 0.0
    return [
        (presumed if candidate.similarity is None else candidate.similarity)
        + COVERAGE_WEIGHT * coverage
        + EXACT_WEIGHT * exact**2
        for candidate, coverage, exact in zip(found, coverages, exactness, strict=True)
    ]


def _reciprocal_ranks(found: list[Candidate], coverages: list[float]) -> list[float]:
    by_vector = {at: c.similarity for at, c in enumerate(found) if c.similarity is not None}
    by_keywords = {at: coverage for at, coverage in enumerate(coverages) if coverage}
    scores = [0.0] * len(found)
    for signal in (by_vector, by_keywords):
        for position, at in enumerate(sorted(signal, key=signal.__getitem__, reverse=True)):
            scores[at] += 1 / (RRF_K + position)
    return scores
