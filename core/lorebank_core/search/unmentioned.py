"""The words that a question turns on and that nothing searched contains: a sign that it has no answer."""

import re
from collections.abc import Iterator, Sequence, Set

from lorebank_core.analysis.analyser import QueryWord, query_terms, query_words
from lorebank_core.analysis.definitions import asked_terms
from lorebank_core.text import one_line
from lorebank_core.values.search import Query, Score

_MAX_NAMED = 4
_CLOSE_SCORE = 0.9
_GRAMMAR = re.compile("[\u3040-\u309f的了和是在]+")
"""Hiragana, and the commonest particles of Chinese."""


def unmentioned_words(query: Query, absent: Set[int], best: Sequence[Score]) -> list[str]:
    """Returns the query's key words that no searched text has. Names always count. As notes may use synonyms,
    a rare word counts only if no hit is close; common ones only if most are absent and all hits are weak."""
    has_good_hit = not all(each.is_weak for each in best)
    has_close_hit = any(each.value >= _CLOSE_SCORE for each in best)
    words = query_words(query.text, query.language)
    missing = [word for word in words if _is_missing(word, query, absent)]
    telling = [
        word.text
        for word in missing
        if _is_name(word, query) or (not has_close_hit and _is_rare(word, query))
    ]
    if not telling and not has_good_hit and 2 * len(missing) > len(words):
        telling = [word.text for word in missing]
    runs = [word for word in words if word.whole is None]
    stretches = [stretch for run in runs for stretch in _missing_stretches(run, absent)]
    if 2 * sum(map(len, stretches)) >= sum(len(_GRAMMAR.sub("", run.text)) for run in runs):
        telling += stretches
    return [one_line(word, 60) for word in dict.fromkeys(telling)][:_MAX_NAMED]


def _is_missing(word: QueryWord, query: Query, absent: Set[int]) -> bool:
    if word.whole not in absent:
        return False
    if word.is_identifier:
        # `ADR-0004` is there if `ADR-4` is, and `notes.md` if a file is called so.
        return all(term in absent for term, (_, is_sure) in asked_terms(word.text, [word]).items() if is_sure)
    return any(term in absent for part in word.text.split("-") for term in query_terms(part, query.language))


def _is_name(word: QueryWord, query: Query) -> bool:
    text = word.text
    if text.isdigit():
        return False
    has_capitals = text[1:] != text[1:].lower() or (text[0].isupper() and not query.text.startswith(text))
    return word.is_identifier or has_capitals or text == query.text.strip(" ?")


def _is_rare(word: QueryWord, query: Query) -> bool:
    text = word.text
    return (
        query.tokens is not None
        and not text.isdigit()
        and text.isascii()
        and not query.tokens.common.issuperset(text.lower().split("-"))
    )


def _missing_stretches(run: QueryWord, absent: Set[int]) -> Iterator[str]:
    """The parts of a run of characters that are in no pair which some text has."""
    characters = list(run.text)
    for at, term in enumerate(run.terms):
        if term not in absent:
            characters[at : at + 2] = " " * len(characters[at : at + 2])
    return (stretch for stretch in _GRAMMAR.sub(" ", "".join(characters)).split() if len(stretch) > 1)
