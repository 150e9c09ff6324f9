"""A closer look at the best candidates: at their words in context, and at their whole documents."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy

from lorebank_core.analysis.analyser import query_terms
from lorebank_core.embedding.word_vectors import best_matches
from lorebank_core.index.protocol import Candidate
from lorebank_core.search.points import words_of
from lorebank_core.search.ranking import EXACT, KEYWORDS, MEANING, Ranked, best_first, model_share
from lorebank_core.values.search import Query, QueryTokens

# A perfect match gets about what it does in the blend, so passages without word vectors compete.
SIMILARITY_WEIGHT = 0.42
COVERAGE_WEIGHT = 0.18
WORDS_WEIGHT = 1.25
DOCUMENT_SIMILARITY_WEIGHT = 0.32

_KEYWORDS_INSTEAD = 1.3
"""The extra weight that keywords get when the model cannot read the query."""
_GOOD_SCORE = 0.65
"""A match with at least this score is not weak, whatever its cosine and coverage."""
_CLOSE_SCORE, _CLOSE_WORDS = 0.85, 0.36
"""A match is loose if its total score and its word score are both below these limits."""
_CLOSE_UNREAD = 0.4
"""When the model cannot read the query, a match is loose if its total score is below this limit."""
_CHANCE_MATCH = 0.15
"""The similarity that a token's best match reaches by chance, among unrelated words."""
_FULL_MATCH = 0.75
"""The cap on token similarity: about one word's in two contexts. More only rewards echoing the query."""
_LEAST_TOKEN_WEIGHT = 0.05


def rescore(
    ranked: list[Ranked],
    query: Query,
    idfs: Mapping[int, float],
    document_similarity: Callable[[Candidate], float],
) -> list[Ranked]:
    """Rescores the candidates that have word vectors, and returns all candidates, best first."""
    words = {at: packed for at, item in enumerate(ranked) if (packed := words_of(item.candidate.payload))}
    if query.tokens is None or not words:
        return ranked
    matches = best_matches(query.tokens, list(words.values())).clip(max=_FULL_MATCH)
    in_context = matches @ _token_weights(query.tokens, idfs, query.language) - _CHANCE_MATCH
    share = model_share(query.readable)
    rescored = list(ranked)
    for at, word_score in zip(words, in_context.tolist(), strict=True):
        item = ranked[at]
        parts = {
            MEANING: share * SIMILARITY_WEIGHT * (item.candidate.similarity or 0),
            KEYWORDS: (COVERAGE_WEIGHT + _KEYWORDS_INSTEAD * (1 - share)) * item.coverage,
            "words in context": share * WORDS_WEIGHT * word_score,
            "whole document": share * DOCUMENT_SIMILARITY_WEIGHT * document_similarity(item.candidate),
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
    """Returns token weights that sum to 1. A word is weighted by rarity, and its tokens share its weight."""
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
