"""Shortening a passage around what was asked for."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from lorebank_core.analysis.analyser import ENGLISH, passage_terms, plain_terms, stem
from lorebank_core.markup.cleaning import clean_inline
from lorebank_core.replies.size import size_of, start_within
from lorebank_core.values.search import Query

ELLIPSIS = "…"
_LONGEST_PIECE = 48
_PIECE = re.compile(rf"[\w%]{{1,{_LONGEST_PIECE}}}")
_MARKABLE = re.compile(r"([\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\u3040-\u9fff\uac00-\ud7af]+)")
# A word that begins here, if only at a hump of a longer one. The group is its first part.
_WORD_AT = re.compile(
    r"(?:(?<![A-Za-z\d])|(?<=%\d\d)|(?<=[a-z\d])(?=[A-Z])|(?=[A-Z][a-z]{2}))"
    r"(?:([A-Z]?[a-z\d]++(?=[A-Z])|[A-Z]+(?=[A-Z][a-z]{2}))|[A-Za-z\d])[A-Za-z\d]{0,60}"
)
_LETTER_ENTITY = re.compile(r"&[A-Za-z](?:acute|grave|uml|circ|tilde|cedil|ring|slash);")
_ASCII = bytes(range(128))
_SHORT_WORD = 8
_MAX_OCCURRENCES = 50
_MAX_SEARCHES = 100


def excerpt(text: str, query: Query | None, size: int) -> str:
    """A text cut to at most this size: the first of the stretches with the most query terms."""
    start, end = best_stretch(text, query, size)
    return (ELLIPSIS if start else "") + text[start:end] + (ELLIPSIS if end < len(text) else "")


def best_stretch(text: str, query: Query | None, size: int) -> tuple[int, int]:
    """Where `excerpt` starts and ends in the text."""
    whole = size_of(text)
    if whole <= size:
        return 0, len(text)
    room = max(size - 2 * size_of(ELLIPSIS), 0)
    characters = room * len(text) // whole
    start = min(
        _best_start([*positions_of(query, text).values()], characters) if query else 0, len(text) - characters
    )
    if start and (space := re.search(r"\s", text[start : start + characters // 8])):
        start += space.end()
    return start, start + len(start_within(text[start : start + room], room))


def _best_start(positions: list[list[int]], room: int) -> int:
    """Where a stretch of `room` characters has the most terms. Each list has one term's positions."""

    reach = room * 0.8
    if all(own and own[0] < reach for own in positions):
        return 0
    step = max(room // 8, 1)
    starts = sorted({0, *(max(at - room // 8, 0) // step * step for own in positions for at in own)})
    terms_from = [0] * len(starts)
    for own in positions:
        counted = 0
        for at in own:
            # The stretches that hold this occurrence, and no earlier one.
            first, counted = max(bisect_right(starts, at - reach), counted), bisect_right(starts, at)
            for number in range(first, counted):
                terms_from[number] += 1
    return starts[terms_from.index(max(terms_from))]


def positions_of(query: Query, text: str) -> dict[int, list[int]]:
    """Where the query's terms are in a text, by term."""
    is_plain = query.text.isascii() and _has_ascii_words(text)
    find = _positions_by_beginnings if is_plain and query.language == ENGLISH else _positions_by_words
    return {term: sorted(own) for term, own in find(query, text).items()}


def _has_ascii_words(text: str) -> bool:
    """Whether all that is not ASCII is punctuation, symbols and spaces."""
    if "&" in text and _LETTER_ENTITY.search(text):
        return False
    others = text.encode(errors="replace").translate(None, _ASCII).decode()
    return all(unicodedata.category(character)[0] in "PSZ" for character in set(others))


def _positions_by_beginnings(query: Query, text: str) -> dict[int, list[int]]:
    """For plain English, where only the words that begin like one of the query's need a look."""
    stems, compounds = plain_terms(query.text)
    lowered, positions = text.lower(), defaultdict[int, list[int]](list)
    for wanted, term in stems.items():
        # A stem may end unlike its words: "tri" is that of "try", and "abl" that of "ability".
        beginning, at = wanted[:-1] if len(wanted) > 2 and wanted[-1] in "eil" else wanted, -1
        for _ in range(_MAX_SEARCHES):
            if (at := lowered.find(beginning, at + 1)) < 0:
                break
            word = _WORD_AT.match(text, at)
            if word and (stem(word[0]) == wanted or (word[1] and stem(word[1]) == wanted)):
                positions[term].append(at)
    for compound, term in compounds.items():
        if found := list(islice(_occurrences(compound, lowered), _MAX_OCCURRENCES)):
            positions[term] = found
    return positions


def _positions_by_words(query: Query, text: str) -> dict[int, list[int]]:
    """Finds the terms' positions word by word. Each distinct word is analysed only once."""
    wanted, positions = set(query.terms), defaultdict[int, list[int]](list)
    searches = dict.fromkeys(wanted, 0)
    for word in dict.fromkeys(text.split()):
        for piece in [word] if len(word) <= _LONGEST_PIECE else _PIECE.findall(word):
            terms = wanted & _terms_of(piece, query.language)
            # Each search reads the whole text, and any number of words may share a term.
            if terms and min(map(searches.__getitem__, terms)) < _MAX_SEARCHES:
                found = list(islice(_occurrences(piece, text), _MAX_OCCURRENCES))
                for term in terms:
                    searches[term] += 1
                    positions[term] += found
    return positions


def _occurrences(piece: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(piece, at + 1)) >= 0:
        # "port" is not in "report".
        if at == 0 or not text[at - 1].isalnum() or not piece.isascii() or len(piece) > _SHORT_WORD:
            yield at


@lru_cache(maxsize=5000)
def _terms_of(piece: str, language: str) -> frozenset[int]:
    forms = piece if piece.isalnum() else f"{piece} {unquote(piece)} {clean_inline(piece)}"
    return frozenset(passage_terms(forms, language))


def highlighted(text: str, query: Query) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it matches the query."""
    wanted = set(query.terms)
    return [
        (piece, not wanted.isdisjoint(_terms_of(piece, query.language)))
        for piece in _MARKABLE.split(text)
        if piece
    ]
