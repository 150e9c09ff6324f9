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
FAIR_SHARE = 2


@dataclass(frozen=True)
class Ranked:
    candidate: Candidate
    coverage: float
    """BM25 over the sum of the query terms' IDF: about 1 when all are there, so a weak match stays weak."""
    exactness: float
    """The share of the query that is identifiers which the passage has letter for letter."""
    boost: float
    score: float
    verdict: float | None = None
    """The cross-encoder's logit, if it was asked."""

    @property
    def weak(self) -> bool:
        """Gibberish reaches a cosine of 0.3, as some right answers do, so such hits are labelled, not cut."""
        if self.verdict is not None and self.verdict > 0:
            return False
        by_words = max(self.coverage, self.exactness)
        return (self.candidate.similarity or 0) < _WEAK_SIMILARITY and by_words < _WEAK_COVERAGE


def rank(
    candidates: CandidateSet,
    fusion: Fusion,
    boost_of: Callable[[Candidate], float] = lambda _: 1.0,
    identifiers: Mapping[int, float] | None = None,
) -> list[Ranked]:
    found = sorted(candidates.found, key=lambda candidate: candidate.id)
    coverages = _coverages(candidates, found)
    exactness = [sum(share for t, share in (identifiers or {}).items() if t in c.terms) for c in found]
    scores = _reciprocal_ranks(found, coverages) if fusion == "rrf" else _blend(found, coverages, exactness)
    ranked = [
        Ranked(candidate, coverage, exact, boost, score * boost if score > 0 else score)
        for candidate, coverage, exact, score in zip(found, coverages, exactness, scores, strict=True)
        for boost in [boost_of(candidate)]
    ]
    return sorted(ranked, key=lambda item: -round(item.score, 5))


def rerank(ranked: list[Ranked], verdicts: list[float], fusion: Fusion) -> list[Ranked]:
    """Blends the verdicts in: alone, the cross-encoder does worse than the first score on long texts."""

    def score(item: Ranked, verdict: float) -> float:
        second = item.boost * _perfect(fusion) * min(max(verdict / _LOGIT_RANGE + 0.5, 0), 1)
        return (1 - RERANK_WEIGHT) * item.score + RERANK_WEIGHT * second

    judged = [replace(r, score=score(r, v), verdict=v) for r, v in zip(ranked, verdicts, strict=True)]
    return sorted(judged, key=lambda item: -round(item.score, 5))


def score_parts(item: Ranked, fusion: Fusion) -> dict[str, float]:
    """Why a hit ranks where it does. In the blend, before any boost or reranking, these add up to its
    score."""
    weight = COVERAGE_WEIGHT if fusion == "blend" else 1
    parts = {
        "meaning": item.candidate.similarity,
        "keywords": weight * item.coverage,
        "exact identifier": EXACT_WEIGHT * item.exactness**2
        if item.exactness and fusion == "blend"
        else None,
        "cross-encoder": item.verdict,
    }
    return {name: value for name, value in parts.items() if value is not None}


def _perfect(fusion: Fusion) -> float:
    return 2 / RRF_K if fusion == "rrf" else 1 + COVERAGE_WEIGHT


def distance_of(score: float, fusion: Fusion) -> float:
    """A score on the scale of distances between unit vectors: 0 for a perfect match, 1.41 for none."""
    return math.sqrt(2 - 2 * min(score / _perfect(fusion), 1))


def spread(ranked: Iterable[Ranked], group_of: Callable[[Ranked], Hashable]) -> list[Ranked]:
    """Each further hit of a file counts for less, and past its share comes after all good hits of others."""
    seen: Counter[Hashable] = Counter()
    within_share: list[tuple[float, Ranked]] = []
    beyond_share: list[Ranked] = []
    for item in ranked:
        repeats = seen[group_of(item)]
        seen[group_of(item)] += 1
        if repeats < FAIR_SHARE or item.weak:
            within_share.append((min(item.score, item.score * _REPEAT_DECAY**repeats), item))
        else:
            beyond_share.append(item)
    ordered = [item for _, item in sorted(within_share, key=lambda pair: -round(pair[0], 5))]
    good = max((at for at, item in enumerate(ordered, start=1) if not item.weak), default=0)
    return ordered[:good] + beyond_share + ordered[good:]


def _coverages(candidates: CandidateSet, found: list[Candidate]) -> list[float]:
    # A back end's counts may be a moment older than its candidates.
    seen = Counter(term for candidate in found for term in candidate.terms)
    idfs = {
        term: idf(max(frequency, seen[term]), candidates.corpus_size)
        for term, frequency in candidates.frequencies.items()
    }
    whole = sum(idfs.values()) or 1.0
    return [sum(idfs[term] * weight for term, weight in c.terms.items()) / whole for c in found]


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
    by_meaning = {at: c.similarity for at, c in enumerate(found) if c.similarity is not None}
    by_words = {at: coverage for at, coverage in enumerate(coverages) if coverage}
    scores = [0.0] * len(found)
    for signal in (by_meaning, by_words):
        for place, at in enumerate(sorted(signal, key=signal.__getitem__, reverse=True)):
            scores[at] += 1 / (RRF_K + place)
    return scores
