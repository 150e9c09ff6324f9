"""Terms that say where a name is defined, as opposed to mentioned: by a heading, an entry or a file's name.

They lie among a passage's keywords, but count apart from them. Their weight says how surely the passage is
the name's own place.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from lorebank_core.analysis.analyser import QueryWord, query_words, term_id
from lorebank_core.values.note_names import SUFFIXES

_OPENS_HEADING = 1.0
_BELOW_THAT_HEADING = 0.75
_OPENS_LINE = 0.6
_WITHIN_HEADING = 0.4
_FIRST_OF_FILE = 1.1
_REST_OF_FILE = 0.75

# ADR-072, REQ-AUTH-1, D12, Phase 3.1, bug #14.
_ID = re.compile(
    r"(?<![^\W_])(?<!-)(?P<series>[a-z]{1,12}(?:-[a-z]{1,12}){0,2})(?P<link>[-_ ]?#?)"
    r"(?P<number>\d{1,6}(?:\.\d{1,3}){0,2}[a-z]?)(?![^\W_])",
    re.IGNORECASE | re.ASCII,
)
_LEADING_NUMBER = re.compile(r"0*(\d{1,4})[-_. ]")
_NO_WORD = re.compile(r"[\W_]+")
_BEFORE_FIRST_WORD = re.compile(r"[\W_]*+(?:[xX]\] \W*+|\d+\. \W*+)?")
_LINE_START = 60
_MAX_LINES = 40

# `example.org` is more often a site, and most text files are no notes.
_FILE_SUFFIXES = SUFFIXES.keys() - {".org", ".txt"}


def defined_terms(headings: Sequence[str], text: str) -> dict[int, float]:
    """The names that a passage's headings define, and the ids with which its lines begin."""
    found = [(key, _OPENS_LINE) for key in _ids_opening_lines(text)]
    opens_section = text.lstrip().startswith("#")
    for heading in headings:
        # A heading with nothing under it but a subheading starts that one's passage.
        is_here = opens_section and _squashed(heading) in _squashed(text[: 2 * len(heading) + 100])
        for key, is_first in _names_in(heading):
            if is_first:
                found.append((key, _OPENS_HEADING if is_here else _BELOW_THAT_HEADING))
            elif is_here:
                found.append((key, _WITHIN_HEADING))
    return {_term(key): weight for key, weight in sorted(found, key=lambda each: each[1])}


def file_terms(path: str, *, is_first_passage: bool) -> dict[int, float]:
    """The names by which a file is asked for: `a/b.md`, `b.md`, `b`, and `ADR-3` for `adr/0003-queue.md`."""
    file = PurePosixPath(path)
    keys = [f"file {_squashed(name)}" for name in (file.stem, file.name, "/".join(file.parts[-2:]))]
    if match := _ID.match(file.stem):
        keys.append(_id_key(match))
    elif number := _LEADING_NUMBER.match(file.stem):
        folder = file.parent.name.casefold() or "adr"  # A source may be that folder itself.
        keys.append(f"id {'adr' if 'decision' in folder else folder.removesuffix('s')} {number[1]}")
    return dict.fromkeys(map(_term, keys), _FIRST_OF_FILE if is_first_passage else _REST_OF_FILE)


def asked_terms(text: str, words: Sequence[QueryWord]) -> dict[int, tuple[float, bool]]:
    """The terms of the names in a query, each with its share of the words and whether it is surely a name.

    `ADR-7`, `notes.md`, `max_age` and `2.4.1` surely are; `step 3` and `S3` may be meant as words.
    """
    if not words:
        return {}
    share = 1 / len(words)
    asked = {f"file {_squashed(text)}": (1.0, False)}
    for word in words:
        if _is_name(word):
            asked[f"name {word.whole}"] = (share, "_" in word.text or word.text.count(".") > 1)
            name = "/".join(word.text.split("/")[-2:])
            is_file = PurePosixPath(name).suffix.casefold() in _FILE_SUFFIXES
            asked[f"file {_squashed(name)}"] = (share, is_file)
    for match in _ID.finditer(text):
        is_sure = match["link"].strip() != "" or (match["series"].isupper() and match["number"][0] == "0")
        asked[_id_key(match)] = (min(share * len(match[0].split()), 1), is_sure)
    return {_term(key): value for key, value in asked.items()}


def opens_with_id(heading: str) -> bool:
    return _id_at_start(heading) is not None


def _is_name(word: QueryWord) -> bool:
    return word.is_identifier and not word.text.isdigit()


@lru_cache(maxsize=256)
def _names_in(heading: str) -> Sequence[tuple[str, bool]]:
    """The ids and identifiers in a heading, each with whether it comes first."""
    names = [
        (f"name {word.whole}", at == 0) for at, word in enumerate(query_words(heading)) if _is_name(word)
    ]
    first = _id_at_start(heading)
    return names + [
        (_id_key(match), first is not None and match.start() == first.start())
        for match in _ID.finditer(heading)
    ]


def _ids_opening_lines(text: str) -> Iterator[str]:
    for line in text.split("\n", _MAX_LINES)[:_MAX_LINES]:
        # An entry of a list or table, or one in bold. A paragraph's lines begin where they happen to.
        if line.lstrip().startswith(("- ", "* ", "|", "**")) and (match := _id_at_start(line[:_LINE_START])):
            yield _id_key(match)


def _id_at_start(text: str) -> re.Match[str] | None:
    lead = _BEFORE_FIRST_WORD.match(text)
    return _ID.match(text, lead.end() if lead else 0)


def _id_key(match: re.Match[str]) -> str:
    return f"id {match['series'].casefold()} {match['number'].casefold().lstrip('0')}"


def _squashed(name: str) -> str:
    return _NO_WORD.sub("", unicodedata.normalize("NFKC", name).casefold())


def _term(key: str) -> int:
    return term_id(f"defines {key}")
