"""Whether a text quotes an error, though with other paths, numbers and ids, or only in part."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from lorebank_core.analysis.error_words import (
    PLAIN_WEIGHT,
    STOCK_WEIGHT,
    Gap,
    Word,
    error_words,
    own_words_of,
)

_LEAST_WEIGHT, _SURE_WEIGHT = 2.3, 4.0
_SHARE_OF_HEAVIEST = 0.35
_WHOLE_BONUS = 0.65
"""A short message says enough if it is quoted whole, and is all that there is."""
_DETAIL_WEIGHT = 1.6
_SUBSTITUTION_COST = 2.5
_LONGEST_SUBSTITUTION = 3
_NEARLY_ALL = 0.75
_LEAST_DOUBT, _LEAST_STATED = 1.2, 1.3
_MOST_RUNS, _MOST_PLACES = 3, 30

_Pairs = list[tuple[int, int]]
"""The places of the same words in a message and in a text."""


class Quote(NamedTuple):
    weight: float
    """How much the quoted words say."""
    first_line: int
    last_line: int
    """The lines of the text that hold the quotation, from 0."""
    words: int
    other_words: int
    """How many words of the error those lines have, and how many of their own."""

    @property
    def is_in_prose(self) -> bool:
        return self.other_words > self.words + 2


class _Likeness(NamedTuple):
    quote: Quote
    is_same: bool
    """False if the text has the same wording around other names, or another cause: a different error."""


def quote_of(messages: Sequence[str], text: str) -> Quote | None:
    """Finds where a text quotes the error that these messages tell of."""
    words = error_words(text)
    places = _places_of(words)
    same, doubt, heaviest = [], 0.0, 0.0
    for message in map(error_words, messages):
        likenesses = (_likeness(message, words, pairs) for pairs in _runs(message, words, places))
        found = list(filter(None, likenesses))
        same += sorted(each.quote for each in found if each.is_same)[-1:]
        doubt = max([doubt, *(each.quote.weight for each in found if not each.is_same)])
        heaviest = max(heaviest, sum(each.weight for each in message))
    # Beside a long message, a short one is most likely a heading that many errors have.
    least = max(_LEAST_WEIGHT, min(_SHARE_OF_HEAVIEST * heaviest, _SURE_WEIGHT), doubt)
    best = max(same, default=None)
    if best is None or best.weight < least - _WHOLE_BONUS * (best.weight >= heaviest and not doubt):
        return None
    return best._replace(weight=sum(each.weight for each in same))


def weight_as_stated(messages: Sequence[str], error: str) -> float:
    """How much an error says that someone gave as such, if a message has all of it. It may be only a code."""
    literal = re.compile(rf"(?<!\w){re.escape(error.strip())}(?!\w)")
    if any(own_words_of(f"of {error}")) and any(map(literal.search, messages)):
        return _SURE_WEIGHT
    stated = error_words(error)
    places = _places_of(stated)
    weights = (
        _weight_of(message, stated, run)
        for message in map(error_words, messages)
        for run in _runs(message, stated, places)
        if len(run) == len(stated) and _has_own_word(message, stated, run)
    )
    return max((max(each, _SURE_WEIGHT) for each in weights if each >= _LEAST_STATED), default=0)


def _places_of(words: Sequence[Word]) -> dict[str, list[int]]:
    places = defaultdict[str, list[int]](list)
    for at, word in enumerate(words):
        places[word.text].append(at)
    return places


def _has_own_word(message: Sequence[Word], text: Sequence[Word], pairs: _Pairs) -> bool:
    return any(_weight_of(message, text, [each]) >= PLAIN_WEIGHT for each in pairs)


def _runs(message: Sequence[Word], text: Sequence[Word], places: Mapping[str, list[int]]) -> list[_Pairs]:
    """The heaviest runs of words that both have."""
    runs: dict[tuple[int, int], _Pairs] = {}
    for own, word in enumerate(message):
        for other in places.get(word.text, [])[:_MOST_PLACES]:
            runs[own, other] = run = runs.pop((own - 1, other - 1), [])
            run.append((own, other))
    return nlargest(_MOST_RUNS, runs.values(), key=lambda run: _weight_of(message, text, run))


def _weight_of(message: Sequence[Word], text: Sequence[Word], pairs: _Pairs) -> float:
    return sum(
        message[own].weight + _DETAIL_WEIGHT * len(message[own].details & text[other].details)
        for own, other in pairs
    )


def _likeness(message: Sequence[Word], text: Sequence[Word], pairs: _Pairs) -> _Likeness | None:
    before, replaced_before = _further(message, text, pairs[0], -1)
    after, replaced_after = _further(message, text, pairs[-1], 1)
    pairs = [*reversed(before), *pairs, *after]
    # A small word may be the same by chance just beyond the quotation's end.
    if len(pairs) > 1 and text[pairs[-1][1]].gap is Gap.BREAK and text[pairs[-1][1]].weight < STOCK_WEIGHT:
        del pairs[-1]
    weight, weights = _weight_of(message, text, pairs), [message[own].weight for own, _ in pairs]
    (first, first_at), (last, last_at) = pairs[0], pairs[-1]
    is_nearly_all = sum(weights) >= _NEARLY_ALL * sum(each.weight for each in message)
    begins = not (first and first_at) or message[first].gap or text[first_at].gap is Gap.BREAK
    ends = _ends_alike(message[last + 1 : last + 2], text[last_at + 1 : last_at + 2])
    # Prose can share a few words with any message. A quotation begins and ends where one of the two does.
    if weight < _LEAST_DOUBT or not (begins or is_nearly_all):
        return None
    replaced = (
        replaced_before + replaced_after + sum(_name_other_files(message[a], text[b]) for a, b in pairs)
    )
    kept = weight - _SUBSTITUTION_COST * replaced
    has_other_cause = not ends and message[last + 1].gap is Gap.COLON
    is_own = _has_own_word(message, text, pairs)
    is_same = (
        is_own
        and kept >= _LEAST_DOUBT
        and (ends or (is_nearly_all and weight > _SURE_WEIGHT and not has_other_cause))
    )
    if not (is_same or replaced or not ends):
        return None
    first_line, last_line = text[first_at].line, text[last_at].line
    others = sum(first_line <= each.line <= last_line for each in text) - len(pairs)
    return _Likeness(Quote(kept if is_same else weight, first_line, last_line, len(pairs), others), is_same)


def _name_other_files(own: Word, other: Word) -> bool:
    """Whether each is followed by a file, and of different types. That is more than another path."""
    types = [{each.partition(".")[2] for each in word.details} - {""} for word in (own, other)]
    return all(types) and types[0].isdisjoint(types[1])


def _ends_alike(own: Sequence[Word], other: Sequence[Word]) -> bool:
    """Whether a quotation may end before these next words, of which each side has one or none."""
    return not (own and other) or other[0].gap is Gap.BREAK or own[0].gap is not other[0].gap


def _further(
    message: Sequence[Word], text: Sequence[Word], edge: tuple[int, int], step: int
) -> tuple[_Pairs, float]:
    """Follows a match across words that differ. Returns the further pairs, and what was replaced."""

    def agree(own: int, other: int) -> bool:
        return 0 <= own < len(message) and 0 <= other < len(text) and message[own].text == text[other].text

    pairs: _Pairs = []
    replaced, reach = 0.0, range(1, _LONGEST_SUBSTITUTION + 2)
    jumps = sorted(((one, two) for one in reach for two in reach), key=sum)
    while True:
        own, other = pairs[-1] if pairs else edge
        for one, two in jumps:
            to = own + step * one, other + step * two
            if agree(*to) and ((one, two) == (1, 1) or agree(to[0] + step, to[1] + step)):
                break
        else:
            return pairs, replaced
        # Words that only one side has were left out, or stand for a placeholder.
        if two > 1:
            replaced += sum(message[own + step * skipped].weight for skipped in range(1, one))
        pairs.append(to)
