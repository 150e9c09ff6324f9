"""The size that a reply may have, and the one way in which any reply is cut to it."""

import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lorebank_core.replies.size import UNITS_PER_TOKEN, size_of
from lorebank_core.values.caller import Caller

DEFAULT_SIZE = 8000
"""Notices included: where the strictest client cuts a reply."""


@dataclass(frozen=True)
class Budget:
    """The room that a reply has, as `size_of` measures it. That is never less than its characters."""

    size: int = DEFAULT_SIZE

    @classmethod
    def of(cls, caller: Caller, tokens: int | None = None) -> "Budget":
        """The tokens that a call asks for, or else the default; but no more than its client takes."""
        wanted = DEFAULT_SIZE if tokens is None else tokens * UNITS_PER_TOKEN
        cap = cls.cap_of(caller)
        return cls(min(wanted, cap.size) if cap else wanted)

    @classmethod
    def cap_of(cls, caller: Caller) -> "Budget | None":
        """The limit on every reply to this caller, if one is set."""
        return cls(caller.max_reply_tokens * UNITS_PER_TOKEN) if caller.max_reply_tokens else None

    def without(self, notices: Iterable[str] = (), reserve: int = 0) -> "Budget":
        """What is left beside these notices, and a `reserve` for what is yet to be said."""
        return Budget(self.size - reserve - sum(size_of(notice) + 1 for notice in notices))

    def holds(self, text: str) -> bool:
        return len(text) <= self.size and size_of(text) <= self.size

    def fit(self, count: int, size: Callable[[int, int], int], lengths: range) -> tuple[int, int]:
        """How many of the first items to show, and how long each may be.

        It shortens before it drops: the most items that fit at their shortest, then as long as they can be.
        `size(count, length)` is the size of a reply with the first `count` items, none longer than `length`.
        """
        if size(count, lengths[-1]) <= self.size:
            return count, lengths[-1]
        count = self.most_that_fit(count, lambda shown: size(shown, lengths[0]))
        return count, self._largest(lengths, lambda length: size(count, length))

    def most_that_fit(self, count: int, size: Callable[[int], int]) -> int:
        """How many items fit, of those that cannot be shortened."""
        return self._largest(range(count + 1), size)

    def _largest(self, choices: range, size: Callable[[int], int]) -> int:
        """The last choice that fits, or else the first."""
        if size(choices[-1]) <= self.size:
            return choices[-1]
        fitting = bisect.bisect_right(choices, self.size, key=size)
        return choices[max(fitting - 1, 0)]
