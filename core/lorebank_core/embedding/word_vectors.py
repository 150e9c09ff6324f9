"""Vectors of words in their context, which a model makes anyway before it averages them (late interaction).

A passage keeps one for each distinct stem, and only its signs: 48 bytes a word. That ranks as well as
full precision does.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy
from numpy.typing import NDArray

from lorebank_core.analysis.analyser import is_stop_word, stem
from lorebank_core.values.search import QueryTokens

Matrix = NDArray[numpy.float32]

_CONTINUATION = "##"
_SIGN_AGREEMENT = 0.8
"""About the cosine between a vector and its own signs."""
_COMMON_RANK = 12_000
"""The vocabulary is in order of frequency. Beyond this rank, or in several tokens, a word is rare."""


def packed_words(tokens: Sequence[str], vectors: Matrix) -> bytes:
    """A passage's word vectors, from the WordPiece tokens of its text and a vector for each."""
    rows: dict[str, int] = {}
    row_of, column_of = [], []
    for at, word in enumerate(_whole_words(tokens)):
        if key := _key_of(word):
            row_of.append(rows.setdefault(key, len(rows)))
            column_of.append(at)
    membership = numpy.zeros((len(rows), len(tokens)), numpy.float32)
    membership[row_of, column_of] = 1
    return numpy.packbits(membership @ vectors > 0, axis=1).tobytes()


def query_tokens(tokens: Sequence[str], ranks: Sequence[int], vectors: Matrix) -> QueryTokens:
    common = frozenset(token for token, rank in zip(tokens, ranks, strict=True) if rank < _COMMON_RANK)
    return QueryTokens(_whole_words(tokens), vectors / numpy.linalg.norm(vectors, axis=1)[:, None], common)


def best_matches(query: QueryTokens, passages: Sequence[bytes]) -> Matrix:
    """Returns each query token's cosine with the nearest word of each passage. No passage may be empty."""
    dimensions = query.vectors.shape[1]
    tokens = numpy.ascontiguousarray(query.vectors.T)
    # One passage at a time stays in the processor's cache, and so takes half as long as all at once.
    bits = (
        numpy.unpackbits(numpy.frombuffer(words, numpy.uint8)).reshape(-1, dimensions) for words in passages
    )
    best = numpy.array([(each.astype(numpy.float32) @ tokens).max(axis=0) for each in bits])
    # The product with signs is twice that with bits, less the token's own sum.
    with_signs: Matrix = 2 * best - query.vectors.sum(axis=1)
    return with_signs / numpy.float32(_SIGN_AGREEMENT * math.sqrt(dimensions))


def _whole_words(tokens: Sequence[str]) -> list[str]:
    """For each token, the word that it is a part of."""
    words = list(tokens)
    start = 0
    for at, token in enumerate(tokens):
        if token.startswith(_CONTINUATION) and at:
            words[start : at + 1] = [words[start] + token.removeprefix(_CONTINUATION)] * (at + 1 - start)
        else:
            start = at
    return words


@lru_cache(maxsize=20_000)
def _key_of(word: str) -> str | None:
    return stem(word) if word.isalnum() and not is_stop_word(word) else None
