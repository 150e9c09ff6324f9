"""Shortening a passage around what was asked for."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from lorebank_core.analysis.analyser import passage_terms
from lorebank_core.markdown.cleaning import clean_inline
from lorebank_core.search.query import Query

_ELLIPSIS = "…"
_LONGEST_PIECE = 48
_PIECE = re.compile(rf"[\w%]{{1,{_LONGEST_PIECE}}}")
_MARKABLE = re.compile(r"([\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\u3040-\u9fff\uac00-\ud7af]+)")
_SHORT_WORD = 8
_MOST_OCCURRENCES = 50


def excerpt(text: str, query: Query | None, length: int) -> str:
    """At most `length` characters: the stretch with the most query terms, the earliest of equals."""
    if len(text) <= length:
        return text
    room = max(length - 2 * len(_ELLIPSIS), 0)
    places = _places_of(query, text) if query else []

    def terms_from(start: int) -> int:
        end = start + room * 0.8
        return sum((at := bisect_left(own, start)) < len(own) and own[at] < end for own in places)

    step = max(room // 8, 1)
    starts = {max(at - room // 8, 0) // step * step for own in places for at in own}
    start = max(sorted({0, *starts}), key=terms_from) if terms_from(0) < len(places) else 0
    start = min(start, len(text) - room)
    piece = text[start : start + room]
    if start and (space := re.search(r"\s", piece[: room // 8])):
        piece = piece[space.end() :]
    return _ELLIPSIS * bool(start) + piece + _ELLIPSIS * (start + room < len(text))


def _places_of(query: Query, text: str) -> list[list[int]]:
    """Where each term that occurs does so. Each distinct word is analysed only once."""
    wanted, places = set(query.terms), dict[int, list[int]]()
    for word in set(text.split()):
        for piece in (word,) if len(word) <= _LONGEST_PIECE else _PIECE.findall(word):
            if not wanted.isdisjoint(terms := _terms_of(piece, query.language)):
                found = list(islice(_occurrences(piece, text), _MOST_OCCURRENCES))
                for term in wanted & terms:
                    places.setdefault(term, []).extend(found)
    return [sorted(own) for own in places.values()]


def _occurrences(piece: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(piece, at + 1)) >= 0:
        # "port" is not in "report".
        if at == 0 or not text[at - 1].isalnum() or not piece.isascii() or len(piece) > _SHORT_WORD:
            yield at


@lru_cache(maxsize=20_000)
def _terms_of(piece: str, language: str) -> frozenset[int]:
    return frozenset(passage_terms(f"{piece} {unquote(piece)} {clean_inline(piece)}", language))


def fair_lengths(lengths: list[int], budget: int) -> list[int]:
    """Shares a budget so that short texts stay whole and the long ones are cut alike."""
    shares = [0] * len(lengths)
    for done, at in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        shares[at] = min(lengths[at], max(budget, 0) // (len(lengths) - done))
        budget -= shares[at]
    return shares


def marked(text: str, query: Query) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it matches the query."""
    wanted = set(query.terms)
    return [
        (piece, not wanted.isdisjoint(_terms_of(piece, query.language)))
        for piece in _MARKABLE.split(text)
        if piece
    ]
