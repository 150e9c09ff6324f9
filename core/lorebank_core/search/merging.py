"""Making one hit of passages that belong together, so that no line is shown twice."""

import re

from msgspec.structs import replace

from lorebank_core.replies.passages import LONGEST_SECTION, shown_range
from lorebank_core.replies.size import size_of
from lorebank_core.values.search import Hit
from lorebank_core.values.times import day_of

_BLANKS_BETWEEN = 100
_NUMBERED = re.compile(r"[A-Za-z]+[-#]\d|\d{3}")
"""Matches a heading with an id or a date. Such an entry is never joined to its neighbour."""


def merged(better: Hit, other: Hit) -> Hit | None:
    """Merges `other` into `better` if it is shown with `better` anyway or directly adjoins it; else None."""
    if better.address != other.address or not better.lines:
        return None
    start, end = shown_range(better)
    if (start, end) != (
        better.start_line,
        better.end_line,
    ) and start <= other.start_line <= other.end_line <= end:
        return better
    first, second = sorted((better, other), key=lambda hit: (hit.start_line, hit.end_line))
    between = better.lines[first.end_line : second.start_line - 1]
    if (
        better.sections[-1:] != other.sections[-1:]
        or better.headings != other.headings
        or any(map(str.strip, between))
    ):
        return None
    end = max(first.end_line, second.end_line)
    text = "\n".join(better.lines[first.start_line - 1 : end])
    if len(text) > len(first.text) + len(second.text) + _BLANKS_BETWEEN:
        return None  # They are pieces of a longer line.
    return replace(better, text=text, start_line=first.start_line, end_line=end)


def joined(better: Hit, other: Hit) -> Hit | None:
    """Extends `better` by the adjacent section `other`, if a hit's header would fit both; else None."""
    if better.address != other.address or better.flags or other.flags or len(better.headings) < 2:
        return None
    if (
        day_of(better.changed or 0) != day_of(other.changed or 0)
        or better.headings[0] not in other.headings[:1]
    ):
        return None
    if any(_NUMBERED.search(hit.headings[-1]) for hit in (better, other)):
        return None
    (start, first_end), (second_start, end) = sorted([shown_range(better), shown_range(other)])
    is_next = first_end < second_start and not any(
        line.strip(" -*_") for line in better.lines[first_end : second_start - 1]
    )
    if not is_next or size_of("\n".join(better.lines[start - 1 : end])) > LONGEST_SECTION:
        return None
    wider = [each for each in better.sections if each[0] <= start and end <= each[1]]
    return replace(better, sections=tuple(dict.fromkeys([*wider, (start, end), *better.sections])))


def apart_from(hit: Hit, better: list[Hit]) -> Hit:
    """Returns the hit without those of its `sections` that overlap what a better hit shows."""
    taken = [shown_range(each) for each in better if each.address == hit.address]
    if not taken:
        return hit
    free = [
        (start, end)
        for start, end in hit.sections
        if all(end < other_start or other_end < start for other_start, other_end in taken)
    ]
    # The narrowest stays, to say where the passage lies. It is too long to be shown, or they had merged.
    return replace(hit, sections=tuple(free) or hit.sections[-1:])
