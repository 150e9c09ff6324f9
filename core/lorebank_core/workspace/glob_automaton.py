"""Matching many globs against a path in one pass over its characters.

A regular expression tries each way of sharing a name among a glob's stars, and so can take for ever. Here
each place in each glob is one bit of an integer, and every character moves all of them at once (Shift-And).
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache


class Wildcard(Enum):
    CHARACTER = auto()
    """`?`, which matches one character of a name."""
    CHARACTERS = auto()
    """`*`, which matches any characters within a name."""
    FOLDERS = auto()
    """`**/`, which matches any number of folders."""


@dataclass(frozen=True)
class CharacterSet:
    """`[a-z]` or `[!a-z]`."""

    ranges: tuple[tuple[str, str], ...]
    is_negated: bool

    def has(self, character: str) -> bool:
        return any(low <= character <= high for low, high in self.ranges) != self.is_negated


Step = str | CharacterSet | Wildcard
"""A part of a glob. A string is one character."""


class GlobAutomaton:
    """Globs, side by side in the bits of an integer. A later glob has higher bits."""

    def __init__(self, globs: Iterable[list[Step]]) -> None:
        self.ends: list[int] = []
        """For each glob, the place that is reached when all of it has matched."""
        self._places: dict[Step, list[int]] = defaultdict(list)
        starts, place = [], -1
        for glob in globs:
            place += 1
            starts.append(place)
            for step in glob:
                # These two stay at a place, where all others lead to the next.
                place += step is not Wildcard.CHARACTERS and step is not Wildcard.FOLDERS
                self._places[step].append(place)
            self.ends.append(place)
        self._sets = [step for step in self._places if isinstance(step, CharacterSet)]
        self._starts = bits_at(starts)
        self._stars = bits_at(self._places[Wildcard.CHARACTERS])
        self._double_stars = bits_at(self._places[Wildcard.FOLDERS])
        self._any_character = bits_at(self._places[Wildcard.CHARACTER])
        self._slashes = bits_at(self._places["/"])
        self._reached_by = lru_cache(maxsize=256)(self._places_reached_by)

    def run(self, path: str, *, from_any_folder: bool = False) -> tuple[int, int]:
        """Returns the places reached at the end of any folder in the path, and those at its own end."""
        stars, reached_by = self._stars, self._reached_by
        reached, at_folders = self._starts, 0
        at_every_name = self._starts if from_any_folder else 0
        for number, name in enumerate(path.split("/")):
            if number:
                at_folders |= reached
                reached = (reached << 1) & self._slashes | at_every_name
            at_every_name |= reached & self._double_stars
            for character in name:
                reached = (reached << 1) & reached_by(character) | reached & stars
        return at_folders, reached

    def _places_reached_by(self, character: str) -> int:
        steps: list[Step] = [character, *(each for each in self._sets if each.has(character))]
        return self._any_character | bits_at(
            [place for step in steps for place in self._places.get(step, ())]
        )


def bits_at(places: list[int]) -> int:
    # Setting them one by one would copy the whole integer each time.
    data = bytearray(max(places, default=0) // 8 + 1)
    for place in places:
        data[place // 8] |= 1 << place % 8
    return int.from_bytes(data, "little")
