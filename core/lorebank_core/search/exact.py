"""What a query asks for letter for letter: identifiers, ids, files' names and quoted phrases."""

import re
import unicodedata
from collections.abc import Callable

from lorebank_core.analysis.analyser import query_terms, query_words
from lorebank_core.analysis.definitions import asked_terms
from lorebank_core.index.protocol import Candidate
from lorebank_core.markup.cleaning import clean_inline
from lorebank_core.values.search import Query

EXACT_WEIGHT = 2.5
"""The bonus for an exact identifier. The model reads `ADR-0042` and `ADR-0043` alike, and BM25 favours a text
that repeats the parts. For a query that is all identifier, this outweighs both; squaring the identifier's
share of the query keeps the bonus modest within a sentence."""
DEFINITION_WEIGHT = 5.0
"""The bonus for the passage that defines a name. It must beat a mere mention, which gets `EXACT_WEIGHT`."""
SURE_NAME_BONUS = 0.5
"""The bonus for the passage that defines an id, or for a file that is named, however long the query is."""
PHRASE_BONUS = 2.0

_MAX_NAMES = 16
_MAX_PHRASES = 4
_QUOTED = re.compile(r'"([^"]{2,300})"|“([^”]{2,300})”|«([^»]{2,300})»|「([^」]{2,300})」|`([^`]{2,300})`')
_NO_WORD = re.compile(r"[\W_]+")


class ExactMatches:
    def __init__(self, query: Query) -> None:
        words = query_words(query.text, query.language)
        self._query_terms = query.terms
        self._identifiers = {
            word.whole: 1 / len(words)
            for word in words
            if word.whole and (word.is_identifier or (len(words) == 1 and "-" in word.text))
        }
        self._definitions = {
            term: DEFINITION_WEIGHT * share**3 + (SURE_NAME_BONUS if is_sure else 0)
            for term, (share, is_sure) in list(asked_terms(query.text, words).items())[:_MAX_NAMES]
        }
        quoted = [next(filter(None, groups)) for groups in _QUOTED.findall(query.text)][:_MAX_PHRASES]
        self._phrases = {
            _plain(phrase): set(query_terms(phrase, query.language)).intersection(query.terms)
            for phrase in quoted
            if " " in phrase.strip() or not phrase.isascii()
        }
        self._has_phrases: dict[str, float] = {}

    @property
    def has_phrase(self) -> bool:
        return bool(self._phrases)

    @property
    def terms(self) -> list[int]:
        """The query's terms, and those that mark where its names are defined."""
        return list(dict.fromkeys([*self._query_terms, *self._definitions]))

    def term_boosts(self) -> dict[int, float]:
        """A passage with an exact match must be a candidate, however many have its parts."""
        count = len(self._query_terms)
        boosts = {term: 3.0 for terms in self._phrases.values() for term in terms}
        boosts |= {term: 1 + count * share**2 for term, share in self._identifiers.items()}
        return boosts | {term: count * bonus for term, bonus in self._definitions.items()}

    def bonus(self, candidate: Candidate, text_of: Callable[[Candidate], str]) -> float:
        """Returns a candidate's exact-match bonus. Its text is read only if it has all words of a phrase."""
        terms = candidate.terms
        share = sum(share for term, share in self._identifiers.items() if term in terms)
        defines = max((terms.get(term, 0) * bonus for term, bonus in self._definitions.items()), default=0)
        if self._phrases and candidate.id not in self._has_phrases:
            possible = [phrase for phrase, needed in self._phrases.items() if needed <= terms.keys()]
            text = _plain(clean_inline(text_of(candidate))) if possible else ""
            self._has_phrases[candidate.id] = sum(_holds(text, phrase) for phrase in possible) / len(
                self._phrases
            )
        return EXACT_WEIGHT * share**2 + defines + PHRASE_BONUS * self._has_phrases.get(candidate.id, 0)


def _plain(text: str) -> str:
    """Returns the text case-folded, with punctuation and line breaks replaced by spaces."""
    return _NO_WORD.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip()


def _holds(text: str, phrase: str) -> bool:
    is_unspaced = not phrase.isascii() and " " not in phrase
    return bool(phrase) and (phrase in text if is_unspaced else f" {phrase} " in f" {text} ")
