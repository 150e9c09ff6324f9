"""The keys by which an edit of code is found again from a text that speaks of it.

A key pairs a subject with a word that an edit took out of it or put in. The subject is a definition, a
setting, a file, or any word on the line of a number. Only hashes are kept, so no code is.
"""

import re
from functools import lru_cache
from zlib import crc32

POSITION_BITS = 16
"""The low bits of a key, which a timeline fills with the edit's commit and whether it added the word."""
ANY_WORD = 0
"""Paired with a definition, it stands for any edit of it."""

TOKEN = re.compile(r"(?!v\d+\.\d)[A-Za-z_][A-Za-z0-9_]{0,60}|\d{1,12}(?:\.\d{1,6}){0,3}")

_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")
_SEPARATORS = re.compile(r"[\W_]+")
_MIXER = 0x9E3779B97F4A7C15
_KEY_MASK = (1 << 64) - (1 << POSITION_BITS)


def key_of(subject: int, word: int) -> int:
    return ((subject << 32 | word) * _MIXER) & _KEY_MASK


@lru_cache(maxsize=1 << 14)
def subject_of(name: str, sort: str = "") -> int:
    """A name's hash, which is the same for `MaxAge`, `max_age` and `max-age`."""
    return crc32(f"{sort}{_SEPARATORS.sub('', name).lower()}".encode(errors="replace"))


def file_subject(name: str) -> int:
    """The subject of a file, which is also that of the class that it is named after."""
    return subject_of(name.rpartition("/")[2].lstrip(".").partition(".")[0], "/")


def number_subject(word: int) -> int:
    """The subject of the numbers that stand on one line with a word."""
    return word ^ 0xFFFFFFFF


def replaced_word(token: str) -> int:
    """The word that stands for a literal value whose place another has taken."""
    return crc32(f"={token.lower()}".encode())


def is_number(token: str) -> bool:
    """Whether a token is a number, or a version or a size such as `v2` or `r5`."""
    return token[0].isdigit() or token[1:].isdigit()


def word_of(token: str) -> int:
    return crc32((token if token[0].isdigit() else _ENDING.sub("", token.replace("_", "").lower())).encode())


@lru_cache(maxsize=1 << 16)
def words_of(token: str) -> tuple[int, ...]:
    """A token whole and in parts: `maxAge` is also max and age, and 3.12.1 also 3.12 and 3."""
    if is_number(token):
        steps = token.split(".")
        return tuple(word_of(".".join(steps[:length])) for length in range(len(steps), 0, -1))
    return tuple({word_of(each) for each in (token, *_PART.findall(token)) if len(each) > 2})
