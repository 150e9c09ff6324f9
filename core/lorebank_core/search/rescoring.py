"""A closer look at the best candidates: at their words in context, and at their whole documents."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

import numpy

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.analysis.bm25 import K1, B
from lorebank_core.embedding.word_vectors import best_matches
from lorebank_core.search.points import DOCUMENT_FIELD, words_of
from lorebank_core.search.ranking import EXACT, KEYWORDS, MEANING, Ranked, best_first, model_share
from lorebank_core.search.summary import Summary
from lorebank_core.values.search import Query, QueryTokens

# A perfect match gets about what it does in the blend, so passages without word vectors compete.
SIMILARITY_WEIGHT = 0.42
COVERAGE_WEIGHT = 0.14
WORDS_WEIGHT = 1.25
DOCUMENT_SIMILARITY_WEIGHT = 0.32
DOCUMENT_COVERAGE_WEIGHT = 0.04

_KEYWORDS_INSTEAD = 1.3
"""What the keywords gain where the model cannot read the query."""
_GOOD_SCORE = 0.65
"""From here on a match is not weak, whatever its cosine and coverage."""
_CLOSE_SCORE, _CLOSE_WORDS = 0.85, 0.36
"""Under both, it is loose."""
_CLOSE_UNREAD = 0.4
"""The same where the model cannot read the query."""
_CHANCE_MATCH = 0.15
"""What a token's best match is among words that have nothing to do with it."""
_FULL_MATCH = 0.75
"""The same word in any context is about this near. More only rewards a text that echoes the question."""
_LEAST_TOKEN_WEIGHT = 0.05


def rescore(
    ranked: list[Ranked], query: Query, idfs: Mapping[int, float], summaries: Mapping[str, Summary]
) -> list[Ranked]:
    """Scores anew those that have word vectors, and returns all best first."""
    words = {at: packed for at, item in enumerate(ranked) if (packed := words_of(item.candidate.payload))}
    if query.tokens is None or not words:
        return ranked
    matches = best_matches(query.tokens, list(words.values())).clip(max=_FULL_MATCH)
    in_context = matches @ _token_weights(query.tokens, idfs, query.language) - _CHANCE_MATCH
    documents = _document_matches(summaries, query, idfs)
    share = model_share(query.readable)
    rescored = list(ranked)
    for at, word_score in zip(words, in_context.tolist(), strict=True):
        item = ranked[at]
        own = (item.candidate.similarity or 0, item.coverage)
        similarity, coverage = documents.get(item.candidate.payload[DOCUMENT_FIELD], own)
        parts = {
            MEANING: share * SIMILARITY_WEIGHT * own[0],
            KEYWORDS: (COVERAGE_WEIGHT + _KEYWORDS_INSTEAD * (1 - share)) * own[1],
            "words in context": share * WORDS_WEIGHT * word_score,
            "whole document": share * DOCUMENT_SIMILARITY_WEIGHT * similarity
            + DOCUMENT_COVERAGE_WEIGHT * coverage,
            EXACT: item.parts[EXACT],
        }
        total = sum(parts.values())
        is_loose = (
            total < _CLOSE_SCORE and word_score < _CLOSE_WORDS
            if query.readable == 1
            else total < _CLOSE_UNREAD
        )
        rescored[at] = Ranked(
            item.candidate, item.coverage, parts, item.boost, item.weak and total < _GOOD_SCORE, is_loose
        )
    return best_first(rescored)


def _token_weights(tokens: QueryTokens, idfs: Mapping[int, float], language: str) -> "numpy.ndarray":
    """Each word counts by how rare it is, and its tokens share that. They add up to 1."""
    rarities = [
        max((idfs.get(term, 0) for term in _terms_of(word, language)), default=0) for word in tokens.words
    ]
    weights = numpy.array(rarities, numpy.float32) / (max(rarities) or 1) + _LEAST_TOKEN_WEIGHT
    pieces = Counter(tokens.words)
    weights /= [pieces[word] for word in tokens.words]
    return numpy.asarray(weights / weights.sum())


@lru_cache(maxsize=5000)
def _terms_of(word: str, language: str) -> list[int]:
    return query_terms(word, language)


def _document_matches(
    summaries: Mapping[str, Summary], query: Query, idfs: Mapping[int, float]
) -> dict[str, tuple[float, float]]:
    """Each document's cosine, and its coverage by BM25 among these documents."""
    if not summaries:
        return {}
    terms = numpy.array(list(idfs), numpy.uint32)
    counts = numpy.zeros((len(summaries), len(terms)), numpy.float32)
    for row, summary in zip(counts, summaries.values(), strict=True):
        places = summary.terms.searchsorted(terms)
        row[:] = summary.counts.take(places, mode="clip") * (summary.terms.take(places, mode="clip") == terms)
    lengths = numpy.array([summary.length for summary in summaries.values()])
    weights = counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths / lengths.mean())[:, None])
    rarities = numpy.array(list(idfs.values()))
    coverages = weights @ rarities / (rarities.sum() or 1)
    cosines = numpy.array([summary.vector for summary in summaries.values()]) @ numpy.array(
        query.dense, numpy.float32
    )
    return dict(zip(summaries, zip(cosines.tolist(), coverages.tolist(), strict=True), strict=True))
