"""How much of a hit is shown: its whole section where that fits, and else the part that matches."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lorebank_core.replies.excerpt import ELLIPSIS, best_stretch
from lorebank_core.replies.size import size_of
from lorebank_core.values.search import Hit, Query

LONGEST_SECTION = 3000
"""The largest section shown whole. A longer one would crowd out other hits, so it is left to be opened."""

_DELIMITER_ROW = re.compile(r"[|: \t]*+-[-|: \t]*+")
_MAX_TABLE_ROWS = 5000


class Shown(NamedTuple):
    text: str
    start_line: int
    end_line: int
    section: tuple[int, int] | None = None
    """The lines of the section, if this is only a part of it."""
    is_shortened: bool = False
    """Whether even the passage that matched is cut short."""


def shown_range(hit: Hit, size: int = LONGEST_SECTION) -> tuple[int, int]:
    """The lines of the widest section that fits, or else the passage's own."""
    for start, end in hit.sections:
        if end - start < size and size_of(_text(hit.lines, start, end)) <= size:
            return start, end
    return hit.start_line, hit.end_line


def choices(hit: Hit) -> Iterator[tuple[int, Shown]]:
    """A hit's sections, the widest first, each with the room that it needs. Last is the passage itself."""
    size = LONGEST_SECTION
    for start, end in hit.sections:
        if end - start < size and (least := size_of(text := _text(hit.lines, start, end))) <= size:
            least = max(least, end - start + 1)
            yield least, _shown(hit, text, start, end)
            size = least - 1
    yield 0, _shown(hit, table_head(hit.lines, hit.start_line) + hit.text, hit.start_line, hit.end_line)


def shown(hit: Hit, query: Query, size: int) -> Shown:
    """As much of a hit as fits in this size."""
    whole = next(part for needed, part in choices(hit) if needed <= size)
    if size_of(whole.text) <= size:
        return whole
    text, head = hit.text, ""
    start, end = best_stretch(text, query, size)
    if (
        size_of(head := table_head(hit.lines, hit.start_line + text.count("\n", 0, (start + end) // 2)))
        > size // 2
    ):
        head = ""
    if head:
        start, end = best_stretch(text, query, size - size_of(head) - size_of(ELLIPSIS))
        # A row is read against the column names from its start.
        if (next_row := text.find("\n", start - 1, (start + end) // 2) + 1) > 0 and start:
            start = next_row
        head = table_head(hit.lines, hit.start_line + text.count("\n", 0, start))
    part = head + (ELLIPSIS if start else "") + text[start:end] + (ELLIPSIS if end < len(text) else "")
    return _shown(hit, part, hit.start_line, hit.end_line, is_shortened=True)


def _shown(hit: Hit, text: str, start: int, end: int, *, is_shortened: bool = False) -> Shown:
    is_part = hit.sections and hit.sections[0] != (start, end)
    return Shown(text, start, end, hit.sections[0] if is_part else None, is_shortened)


def _text(lines: Sequence[str], start: int, end: int) -> str:
    return "\n".join(lines[start - 1 : end])


def table_head(lines: Sequence[str], number: int) -> str:
    """The column names and the rule under them, if this line is a row below those."""
    for at in range(min(number, len(lines)) - 1, max(number - _MAX_TABLE_ROWS, 0), -1):
        if "|" not in lines[at]:
            break
        if _DELIMITER_ROW.fullmatch(lines[at]):
            return "".join(f"{line}\n" for line in lines[at - 1 : min(at + 1, number - 1)])
    return ""
