"""The text analyser, which turns text into keyword terms. Passages and queries go through the same steps."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

from lorebank_core.analysis.stop_words import QUESTION_PARTICLES, STOP_WORDS
from lorebank_core.system.cache import WordCache

ENGLISH = "english"

_CJK = (
    "\u0e00-\u0e7f\u1100-\u11ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003134f"
)
# Indic vowel signs are not \w, though they are parts of words.
_WORD = rf"(?:[^\W{_CJK}]|[\u0900-\u0963\u0981-\u0dff])++"
_TOKEN = re.compile(rf"(?P<unspaced>[{_CJK}]+)|{_WORD}(?:(?:[-./@:]|::){_WORD})*+(?:\+\+|#(?!\w))?")
_SEPARATORS = re.compile(r"[-./@:_+#]+")
_SEGMENT_SEPARATORS = re.compile(r"[/:@]+")
_LINE_NUMBER = re.compile(r"(?::\d+){1,2}$")
_VERSION_PREFIX = re.compile(r"^[vV](?=\d+\.)")
_IDENTIFIER = re.compile(r"[\d_./:@]|[a-z][A-Z]|[A-Z]{5}|-.*-")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NEGATED_VERB = re.compile(r"\b(is|are|was|were|do|does|did|has|have|had|should|could|would)n['’]t\b", re.I)
_CLITIC = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b", re.IGNORECASE)
_ACCENTS = re.compile("[\u0300-\u036f]")
# Soft hyphens, joiners, and the stress and vowel marks that nobody types in a query.
_IGNORED_CHARACTERS = re.compile(
    "[\u00ad\u200b-\u200f\u2060\ufeff\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u0652\u0670]"
)
# Unicode does not take these for a letter with an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ARABIC = re.compile("[\u0620-\u064a]")
# Spellings of one letter that writers mix, and the stroke that only stretches a word.
_ARABIC_LETTERS = str.maketrans(
    "\u0622\u0623\u0625\u0671\u0649\u0629", "\u0627\u0627\u0627\u0627\u064a\u0647", "\u0640"
)
# "The", alone or after "and", "so", "with", "like" and "for", if two letters remain. A word may itself
# start like the article, so it is taken off as often as it occurs.
_ARABIC_ARTICLE = re.compile("^(?:[\u0648\u0641]?(?:[\u0628\u0643]?\u0627\u0644|\u0644\u0644)(?=..))+")
_MAX_TERM_LENGTH = 200
# Whatever is or decomposes into a combining mark is among these.
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_GRAPHEME_JOINER = "\u034f"

_stemmer = cache(SnowballStemmer)


def passage_terms(text: str, language: str = ENGLISH) -> Counter[int]:
    """Counts how often each term occurs in a passage."""
    return Counter(chain.from_iterable(_terms_by_word(language).of_all(text.split())))


@cache
def _terms_by_word(language: str) -> WordCache[tuple[int, ...]]:
    """Returns a cache of each word's terms. No token contains a space, so words can be analysed alone."""

    def terms_of(word: str) -> tuple[int, ...]:
        return tuple(term for match in _tokens(word) for term in _passage_token_terms(match, language))

    return WordCache(terms_of)


def _passage_token_terms(match: re.Match[str], language: str) -> Iterable[int]:
    run = match["unspaced"]
    if not run:
        return _word_terms(match[0], language)
    # Single characters too, for the queries that are one character long.
    return map(term_id, (*run, *_bigrams(run)))


class QueryWord(NamedTuple):
    """A word of a query. In a script without spaces, it is a run of characters."""

    text: str
    terms: tuple[int, ...]
    whole: int | None
    """The term that a text has if it contains this whole word. None for a run in a script without spaces."""

    @property
    def is_identifier(self) -> bool:
        """Whether the word looks like an identifier, path, version or code."""
        return self.whole is not None and _IDENTIFIER.search(self.text) is not None


@lru_cache(maxsize=64)
def query_words(text: str, language: str = ENGLISH) -> Sequence[QueryWord]:
    """Returns a query's words without stop words, unless they are all there is."""
    words = []
    for match in _query_tokens(text, language):
        if run := match["unspaced"]:
            words.append(QueryWord(run, tuple(map(term_id, _bigrams(run) or [run])), None))
        else:
            token = match[0].strip("_")
            whole = term_id(_whole_term(token, language)[:_MAX_TERM_LENGTH])
            words.append(QueryWord(token, _word_terms(match[0], language), whole))
    return tuple(words)


def query_terms(text: str, language: str = ENGLISH) -> list[int]:
    """Returns a query's distinct terms, in order."""
    return list(dict.fromkeys(term for word in query_words(text, language) for term in word.terms))


@lru_cache(maxsize=64)
def plain_terms(text: str) -> tuple[dict[str, int], dict[str, int]]:
    """Returns an English ASCII query's word terms, keyed by stem, and its compound terms, keyed by text."""
    words = query_words(text)
    pieces = [piece for word in words for piece in _SEPARATORS.split(word.text) if piece]
    stems = map(stem, [*pieces, *(part for piece in pieces for part in _CAMEL_CASE_BOUNDARY.split(piece))])
    compounds = {word.text.lower(): word.whole for word in words if word.whole and not word.text.isalnum()}
    return {each: term_id(each) for each in stems}, compounds


def _whole_term(token: str, language: str) -> str:
    if _SEPARATORS.search(token):
        return _unaccented(_VERSION_PREFIX.sub("", token).casefold())
    return stem(token, language)


def _query_tokens(text: str, language: str) -> list[re.Match[str]]:
    asked = QUESTION_PARTICLES.sub(" ", _NEGATED_VERB.sub(r"\1", text))
    matches = list(_tokens(asked)) or list(_tokens(text))
    if language not in (ENGLISH, "russian"):
        return matches
    return [match for match in matches if not is_stop_word(match[0])] or matches


def is_stop_word(word: str) -> bool:
    is_acronym = word.isupper() and len(word) > 1  # In capitals, "IT" and "US" are names.
    return word.lower() in STOP_WORDS and not is_acronym


def term_id(term: str) -> int:
    return zlib.crc32(term.encode())


def _tokens(text: str) -> Iterator[re.Match[str]]:
    if not text.isascii():
        text = _IGNORED_CHARACTERS.sub("", _normalised("NFKC", text)).replace("\u2010", "-")
    return _TOKEN.finditer(_CLITIC.sub("", text))


def _normalised(form: Literal["NFC", "NFD", "NFKC"], text: str) -> str:
    """Normalising sorts a run of marks in quadratic time, so long runs are broken up meanwhile."""
    broken_up = _MANY_MARKS.sub(rf"\g<0>{_GRAPHEME_JOINER}", text)
    return unicodedata.normalize(form, broken_up).replace(_GRAPHEME_JOINER, "")


def _bigrams(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


@lru_cache(maxsize=5000)
def _word_terms(token: str, language: str) -> tuple[int, ...]:
    """Returns a token's terms: for a plain word, its stem.

    For `src/db/loadUser.ts`, they are the whole, each segment of the path and each word in it.
    """
    if token.isalpha() and token[1:].islower():
        return (term_id(stem(token, language)[:_MAX_TERM_LENGTH]),)
    token = token.strip("_")
    pieces = [piece for piece in _SEPARATORS.split(token) if piece]
    words = [word for piece in pieces for word in _CAMEL_CASE_BOUNDARY.split(piece)]
    # A whole piece is stemmed like a word, so that "GitHub" and "github" meet.
    terms = [stem(word, language) for word in (*words, *pieces)]
    if pieces != [token] and token:
        terms += [_unaccented(part.casefold()) for part in _compounds(token) if part and part not in pieces]
    return tuple(dict.fromkeys(term_id(term[:_MAX_TERM_LENGTH]) for term in terms))


def _compounds(token: str) -> Iterator[str]:
    """Yields the parts of `src/db/pool.ts:42`, `cfg.load_user` or `v2.4.1` that someone might type alone."""
    yield token
    path = _LINE_NUMBER.sub("", token).split("/")
    yield from ("/".join(path[start:]) for start in (0, -2, -3))
    for segment in _SEGMENT_SEPARATORS.split(token):
        yield _VERSION_PREFIX.sub("", segment)
        yield segment
        yield from (name for name in segment.split(".") if "_" in name)


@lru_cache(maxsize=5000)
def stem(word: str, language: str = ENGLISH) -> str:
    word = word.casefold()
    if _ARABIC.match(word):
        word = _ARABIC_ARTICLE.sub("", word.translate(_ARABIC_LETTERS))
    if language == "none":
        return _unaccented(word)
    if _CYRILLIC.search(word):
        return _unaccented(_stemmer("russian").stem_word(word.replace("ё", "е")))
    # Accents go first, so that a word has one stem whether or not they were typed.
    word = _unaccented(word)
    return str(_stemmer(language).stem_word(word)) if word.isalpha() else word


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    without_accents = _ACCENTS.sub("", _normalised("NFD", word))
    return _normalised("NFC", without_accents).translate(_PLAIN_LETTERS)
