"""An error message as the words that stay the same from one machine and one day to the next."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from lorebank_core.analysis.stop_words import STOP_WORDS

STOCK_WEIGHT, PLAIN_WEIGHT, NAME_WEIGHT = 0.35, 1.0, 2.0
_STOP_WEIGHT = 0.15

# What the errors of every language and tool are made of. A message with nothing else is a textbook's.
_STOCK_WORDS = """
    error errors err errno fatal panic exception exceptions uncaught unhandled thread main caused runtime
    fail fails failed failure failing cannot can't couldn't unable no not isn't doesn't didn't won't
    invalid unexpected expected unknown undefined missing required such found find exist exists already
    file files directory path module named name package import command option argument arguments positional
    syntax token type types mismatched value values object attribute method function variable property
    properties callable subscriptable iterable index range list key string str int dict none null nil
    read reading open write load resolve execute run running build compile install call called
    permission denied access operation permitted os exit exited code status signal process line
    pointer dereference memory address segmentation fault core dumped division zero defined declared unused
    timeout timed out map length id data get push goal project default bash sh zsh npm python node java lang
    enoent eacces eperm typeerror valueerror keyerror indexerror attributeerror importerror runtimeerror
    modulenotfounderror filenotfounderror permissionerror oserror ioerror syntaxerror referenceerror
    zerodivisionerror nomethoderror nullpointerexception noclassdeffounderror classnotfoundexception
    nonetype nilclass assertionerror device resource busy
"""
_STOCK = frozenset(_STOCK_WORDS.split())
_TOKEN = re.compile(
    r"(?P<blank>\.{3,}|…|<[\w -]{1,40}>|\$?\{[\w.]{0,40}\}|%[sdvq]\b|\b[Xx]{3,}\b)"
    r"|(?P<word>(?:[A-Za-z]:\\|[~@]|\.{0,2}/)?\w++(?:(?:://|::|['’](?=t\b)|[-./\\@+]++)\w++)*+)"
)
_CODE = re.compile(r"[A-Z]{1,6}-?\d{3,5}")
_VERSIONED = re.compile(r"(?![a-f]+\d)([a-z]{2,})[\d.]+", re.IGNORECASE)
_NAME = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]|^[A-Z]{7,}$")
_IDENTIFIER = re.compile(r"[^\W\d]++(?:['’]t|(?<=[a-z]{2})\d(?:_[^\W\d]+)?)?")
_LAST_NAME = re.compile(r"(?:\.|::|/(?=\w+[A-Z]))([A-Z][a-z][^\W\d]+)$")
_EXTENSION = re.compile(r"\.([a-z]{1,5})$")
_LONGEST_TOKEN = 300
_STATUS = re.compile(r"[45]\d\d")
_QUOTE = re.compile("[`\"'‘’“”]")
_CLOSING = re.compile(r"[.!?|](?:\W|$)|\n|\s[-–—]+\s")


class Gap(IntEnum):
    """What lies between two words."""

    SPACE = 0
    MARK = 1
    COLON = 2
    BREAK = 3
    """A quotation may end here, or has left something out."""


class Word(NamedTuple):
    text: str
    weight: float
    """How much it says for two messages to share the word."""
    line: int
    """The word's line in its text, from 0."""
    gap: Gap
    """What lies before the word."""
    details: frozenset[str]
    """The files and compound names between this word and the next. They count where they are the same, and
    are passed over where they differ."""


@lru_cache(maxsize=256)
def error_words(text: str) -> tuple[Word, ...]:
    """A text's words, without its numbers, ids and folders."""
    words: list[Word] = []
    line, end, gap = 0, 0, Gap.BREAK
    for token in _TOKEN.finditer(text):
        between, end = text[end : token.start()], token.end()
        line += between.count("\n")
        gap = Gap.BREAK if token["blank"] else max(gap, _gap_of(between))
        is_status = words and words[-1].text in ("status", "code", "http") and _STATUS.fullmatch(token[0])
        word, detail = (token[0], "") if is_status else _parts_of((token["word"] or "")[-_LONGEST_TOKEN:])
        if word:
            words.append(Word(word.casefold().replace("’", "'"), _weight_of(word), line, gap, frozenset()))
            gap = Gap.SPACE
        elif detail and words:
            words[-1] = words[-1]._replace(details=words[-1].details | {detail})
    return tuple(words)


def own_words_of(text: str) -> Iterator[str]:
    """The words and details that set a message apart from a textbook's."""
    for word in error_words(text):
        yield from [word.text] if word.weight >= PLAIN_WEIGHT else []
        yield from word.details


def _gap_of(between: str) -> Gap:
    if between == " ":
        return Gap.SPACE
    if ":" in between and not between.startswith("`"):
        return Gap.COLON
    # A quote that follows a word closes something, and one that follows a space opens a name.
    if _CLOSING.search(between) or _QUOTE.match(between):
        return Gap.BREAK
    return Gap.MARK if _QUOTE.sub("", between).strip(" -") else Gap.SPACE


def _parts_of(token: str) -> tuple[str, str]:
    """Returns a token as a word, or else as a detail, or as neither."""
    if token.isalpha() or _CODE.fullmatch(token):
        return token, ""
    if versioned := _VERSIONED.fullmatch(token):
        return versioned[1], ""
    if _IDENTIFIER.fullmatch(token):
        return token.strip("_"), ""
    if name := _LAST_NAME.search(token):
        return name[1], ""
    last = re.split(r"[/\\]", token)[-1]
    pieces = [each.casefold() for each in re.findall(r"[^\W_]+", last) if each.isalpha()]
    extension = _EXTENSION.search(last) if len(pieces) > 1 else None
    detail = f"{'-'.join(pieces[:-1])}.{extension[1]}" if extension else "-".join(pieces)
    return "", detail if len(detail) > 3 and detail not in _STOCK else ""


def _weight_of(word: str) -> float:
    folded = word.casefold().replace("’", "'")
    if folded in _STOCK:
        return STOCK_WEIGHT
    if folded in STOP_WORDS or len(word) == 1:
        return _STOP_WEIGHT
    return NAME_WEIGHT if _NAME.search(word) or _CODE.fullmatch(word) else PLAIN_WEIGHT
