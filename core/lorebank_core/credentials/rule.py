"""What the rules have in common."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from lorebank_core.system.giving_way import give_way

# A value as it is written after a name or a flag. `value_span` says where it is.
VALUE = (
    r"""(?:[bru@]?(?P<quote>\\?["'`]|[“‘«„「])(?P<quoted>[^\n]{1,200}?)(?:(?P=quote)|[”’»“」])"""
    r"""|\\?["'`]?(?P<bare>[^\s"'`\u3000-\u9fff\uff00-\uffef]{1,200}+))"""
)
_REST_OF_WORD = re.compile(r"""[^\s"'`<>\\]*+""")
_LONGEST_JUDGED = 200
_NEXT_FIELD = re.compile(r"[;&,][\w ]{1,30}=|</|<br|\\[nr\"]|\]\]>|&amp;|\)?\]\(|\)\.[a-z_]{2}")
_PAIRS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Secret(NamedTuple):
    start: int
    end: int
    what: str
    """The kind of secret, such as "a private key"."""


Span = tuple[int, int]


class Finder(Protocol):
    @property
    def hints(self) -> tuple[str, ...]:
        """Lower-case cues. A text with none of them costs neither a search nor a pattern's compilation."""

    def secrets_in(self, text: str, lowered: str) -> Iterator[Secret]: ...


@dataclass(frozen=True)
class Rule:
    """A pattern, and the judge of its matches.

    Each repeat in a pattern is bounded or possessive, which keeps a scan's time linear.
    """

    what: str
    hints: tuple[str, ...]
    pattern: str
    judge: Callable[[str, re.Match[str]], Span | None]
    """Given the text as it is written and a match, says where the secret is, if there is one."""
    ignores_case: bool = True
    """If true, the pattern is in lower case. Searching lowered text is far quicker than `re.IGNORECASE`."""

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def secrets_in(self, text: str, lowered: str) -> Iterator[Secret]:
        position = 0
        while match := self._compiled.search(lowered if self.ignores_case else text, position):
            give_way()
            position = match.end()
            if span := self.judge(text, match):
                yield Secret(*span, self.what)
                position = max(position, span[1])


def value_span(text: str, match: re.Match[str]) -> Span:
    """Where the `VALUE` of a match is, without the punctuation of the sentence or the code around it."""
    if match["quoted"] is not None:
        return match.span("quoted")
    start, end = match.span("bare")
    if field := _NEXT_FIELD.search(text, start, end + 1):
        end = field.start()
    value = text[start:end].rstrip(".,;:\\")
    if value.endswith("**") and "**" in text[max(start - 60, 0) : start]:
        value = value.rstrip("*")
    for _ in range(3):
        if value[-1:] in _PAIRS and _PAIRS[value[-1]] not in value:
            value = value[:-1].rstrip(".,;:")
    return start, start + len(value)


def to_its_end(text: str, span: Span) -> Span:
    """Extends a span to the end of its word: a long value is judged by its start, and hidden whole."""
    start, end = span
    rest = _REST_OF_WORD.match(text, end) if end - start >= _LONGEST_JUDGED - 3 else None
    return start, rest.end() if rest else end


def line_before(text: str, position: int, most: int = 120) -> str:
    return text[max(position - most, 0) : position].rpartition("\n")[2]
