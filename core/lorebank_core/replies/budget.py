"""The size that a reply may have, and the one way in which any reply is cut to it."""

import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass

REPLY_CHARACTERS = 8000
"""Notices included: where the strictest client cuts a reply."""

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class Budget:
    """The room that a reply has, in characters."""

    characters: int = REPLY_CHARACTERS

    @classmethod
    def of_tokens(cls, tokens: int | None) -> "Budget":
        return cls() if tokens is None else cls(tokens * _CHARACTERS_PER_TOKEN)

    def without(self, notices: Iterable[str] = (), reserve: int = 0) -> "Budget":
        """What is left beside these notices, and `reserve` characters for what is yet to be said."""
        return Budget(self.characters - reserve - sum(len(notice) + 1 for notice in notices))

    def holds(self, text: str) -> bool:
        return len(text) <= self.characters

    def fit(self, count: int, size: Callable[[int, int], int], lengths: range) -> tuple[int, int]:
        """How many of the first items to show, and how long each may be.

        It shortens before it drops: the most items that fit at their shortest, then as long as they can be.
        `size(count, length)` is the size of a reply with the first `count` items, none longer than `length`.
        """
        count = self.most_that_fit(count, lambda shown: size(shown, lengths[0]))
        return count, self._largest(lengths, lambda length: size(count, length))

    def most_that_fit(self, count: int, size: Callable[[int], int]) -> int:
        """How many items fit, of those that cannot be shortened."""
        return self._largest(range(count + 1), size)

    def _largest(self, choices: range, size: Callable[[int], int]) -> int:
        """The last choice that fits, or else the first."""
        if size(choices[-1]) <= self.characters:
            return choices[-1]
        fitting = bisect.bisect_right(choices, self.characters, key=size)
        return choices[max(fitting - 1, 0)]
