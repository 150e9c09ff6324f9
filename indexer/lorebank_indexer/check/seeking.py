"""Finding the lines that have some names, in megabytes of notes. Lines end in a line feed alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lorebank_core.code_history.hashes import words_in

_MOST_SOUGHT_SINGLY = 12
_SEPARATORS = re.compile(r"[\W_]+")


class Sought:
    """Names to find in many texts. If they are many, each is first looked up by its longest word."""

    def __init__(self, names: set[str]) -> None:
        self._names = names
        self._by_word: dict[bytes, list[str]] = defaultdict(list)
        for name in names:
            self._by_word[max(_words(name), key=len, default=b"")].append(name)

    def __bool__(self) -> bool:
        return bool(self._names)

    def lines_in(self, text: str) -> Iterator[tuple[int, str, set[str]]]:
        """Yields the number and the text of each line that has any of the names, and those that it has."""
        if len(self._names) <= _MOST_SOUGHT_SINGLY:
            return _lines_with(self._names, text)
        words = self._by_word.keys() & [b"", *_words(text)]
        return _lines_with((name for word in words for name in self._by_word[word]), text)


def lines_with_values(values: set[tuple[str, str]], text: str) -> Iterator[int]:
    """The lines that have both a name, in any style of writing it, and the value that it had."""
    names: dict[str, set[str]] = defaultdict(set)
    for name, value in values:
        names[value.lower()].add(_SEPARATORS.sub("", name.lower()))
    for number, line, found in _lines_with(names, text.lower()) if values else ():
        squeezed = _SEPARATORS.sub("", line)
        if any(name in squeezed for value in found for name in names[value]):
            yield number


def _lines_with(names: Iterable[str], text: str) -> Iterator[tuple[int, str, set[str]]]:
    by_start: dict[int, set[str]] = defaultdict(set)
    for name in names:
        for at in _places_of(name, text):
            by_start[text.rfind("\n", 0, at) + 1].add(name)
    number, counted = 1, 0
    for start in sorted(by_start):
        number, counted = number + text.count("\n", counted, start), start
        end = text.find("\n", start)
        yield number, text[start : end if end >= 0 else None], by_start[start]


def _places_of(name: str, text: str) -> Iterator[int]:
    """Where a text has a name, and not as the start of a longer word."""
    at = text.find(name)
    while at >= 0:
        after = text[at + len(name) : at + len(name) + 1]
        if not (after.isascii() and after.isalpha() and name[-1].isalpha()):
            yield at
        at = text.find(name, at + 1)


def _words(text: str) -> list[bytes]:
    return words_in(text.encode(errors="replace").replace(b"-", b" "))
