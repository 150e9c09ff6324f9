"""The limits on the patterns that a file or a setting gives, and their `{a,b}` choices."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_CHOICE = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_MAX_CHOICES = 20
"""The most `{a,b}` choices in one pattern. Each costs a pass over it, for every pattern it expands to."""


@dataclass(frozen=True)
class PatternLimit:
    """How many patterns one list may have, and how long they may be together."""

    patterns: int
    characters: int

    def __str__(self) -> str:
        return f"{self.patterns:,} patterns or {self.characters:,} characters"

    def warning(self, kept: list[str]) -> str:
        return f"its patterns are past the limit of {self}; only the first {len(kept):,} apply"

    def apply(self, patterns: Iterable[str], *, with_choices: bool = False) -> tuple[list[str], bool]:
        """Returns the patterns up to the first that is past the limit, and whether those are all.

        `with_choices`, each counts as all the patterns that its `{a,b}` stand for.
        """
        kept: list[str] = []
        count = characters = 0
        for pattern in patterns:
            if len(pattern) > self.characters or (with_choices and pattern.count("{") > _MAX_CHOICES):
                return kept, False
            for each in expand_choices(pattern) if with_choices else [pattern]:
                count += 1
                characters += len(each)
                if count > self.patterns or characters > self.characters:
                    return kept, False
            kept.append(pattern)
        return kept, True


LIST_LIMIT = PatternLimit(10_000, 200_000)
"""The limit for an ignore file, the routing file and `--exclude`."""
NOTE_LIMIT = PatternLimit(256, 8_000)
"""The limit for a note's globs, which are stored with each of its passages and matched during a search."""
MOST_COMMANDS = 50
"""How many commands one rule may name."""


def expand_choices(pattern: str) -> Iterator[str]:
    """Yields the patterns that `{a,b}` stands for. There may be very many: apply a limit first."""
    if choice := _CHOICE.search(pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        for option in choice[1].split(","):
            yield from expand_choices(before + option + after)
    else:
        yield pattern


def places_of(globs: Iterable[str]) -> str:
    """The folders and files that globs spell out, in backticks. A rule lapses when one of them is moved."""
    fixed = (re.sub(r"[^/]*[*?\[{].*", "", glob.lstrip("!/")) for glob in globs)
    return ", ".join(f"`{each}`" for each in dict.fromkeys(fixed) if "/" in each)
