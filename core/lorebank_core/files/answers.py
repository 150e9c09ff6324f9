"""The part of a note that answers, for a reader who gets one passage and has not asked for it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from lorebank_core.files.historical import OF_A_DECISION
from lorebank_core.files.notes import Note
from lorebank_core.files.sections import Sections
from lorebank_core.markup.headings import headings_in, last_filled
from lorebank_core.markup.parsing import parse
from lorebank_core.markup.statuses import stated_status
from lorebank_core.replies.brief import Brief
from lorebank_core.replies.passages import Shown
from lorebank_core.replies.sentences import opening_of
from lorebank_core.values.search import Heading, Hit, Query

_LEADS_UP = re.compile(
    r"\W*(?:\d+\W+)?(?:status|date|deciders|context|background|problem|symptom)", re.IGNORECASE
)
_SHARE_OF_OUTCOME = 0.6


class Outline(NamedTuple):
    body: int
    """The first line after the front matter."""
    headings: list[Heading]
    sections: Sections
    status: str

    @classmethod
    def of(cls, lines: Sequence[str], path: str) -> "Outline":
        parsed = parse(lines, path)
        headings = headings_in(parsed.lines, parsed.blocks)
        return cls(parsed.front_matter.line_count + 1, headings, Sections(headings), stated_status(parsed))


def whole_note(note: Note, hit: Hit) -> Hit:
    """The hit widened to all of its note but the front matter."""
    start = min(note.parsed_by(Outline.of).body, len(note.lines))
    end = last_filled(note.lines, start, len(note.lines))
    text = "\n".join(note.lines[start - 1 : end])
    return replace(hit, text=text, start_line=start, end_line=end, sections=((start, end),), essential=None)


def answer_in(note: Note, hit: Hit, query: Query, size: int) -> Shown:
    """A hit in whole sentences. A decision or a bug is told by its outcome, wherever the hit lies in it."""
    outline = note.parsed_by(Outline.of)
    if hit.start_line < outline.body:
        hit = whole_note(note, hit)
    hit = replace(
        hit, sections=tuple((max(start, outline.body), end) for start, end in hit.sections), essential=None
    )
    is_whole = hit.start_line == outline.body and len(hit.sections) == 1
    outcome = outline.sections.only_outcome() if is_whole else outline.sections.outcome_at(hit.end_line)
    if outcome is None:
        if query.terms:
            return Brief(hit, query, is_best=True).within(size)
        return Shown(opening_of(hit.text.split("\n"), size), hit.start_line, hit.end_line)
    lines = [*outcome.path[-2:-1], *note.lines[outcome.start_line - 1 : outcome.end_line]]
    is_inside = outcome.start_line <= hit.end_line <= outcome.end_line
    leads_up = any(OF_A_DECISION.match(each) or _LEADS_UP.match(each) for each in hit.headings[1:])
    if is_whole or is_inside or leads_up or hit.end_line < outcome.start_line:
        return Shown(
            opening_of(lines, size),
            outcome.start_line,
            last_filled(note.lines, outcome.start_line, outcome.end_line),
        )
    # A consequence may be the very answer, so it follows the outcome.
    told = opening_of(lines, int(_SHARE_OF_OUTCOME * size))
    own = Brief(replace(hit, sections=hit.sections[-1:]), query, is_best=False).within(size - len(told) - 1)
    return Shown(f"{told}\n{own.text}", outcome.start_line, own.end_line)
