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
from lorebank_core.replies.passages import LONGEST_SECTION, Shown
from lorebank_core.replies.sentences import opening_of
from lorebank_core.values.publishing import Origin
from lorebank_core.values.records import RULE_KINDS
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
    lead: list[str]
    """The title and the description in the front matter, which may be all that a rule says."""

    @classmethod
    def of(cls, lines: Sequence[str], path: str) -> "Outline":
        parsed = parse(lines, path)
        headings = headings_in(parsed.lines, parsed.blocks)
        front_matter = parsed.front_matter
        lead = [text for key in ("title", "description") for text in front_matter.texts(key)]
        lead = [each for each in lead if not (headings and each == headings[0].title)]
        return cls(front_matter.line_count + 1, headings, Sections(headings), stated_status(parsed), lead)


def whole_note(note: Note, hit: Hit) -> Hit:
    """The hit widened to all of its note but the front matter."""
    start = note.parsed_by(Outline.of).body
    end = last_filled(note.lines, min(start, len(note.lines)), len(note.lines))
    start, end = note.published.span if note.published else (start, end)
    text = "\n".join(note.lines[start - 1 : end])
    return replace(hit, text=text, start_line=start, end_line=end, sections=((start, end),), essential=None)


def as_one_hit(note: Note, hit: Hit) -> Hit:
    """Widens a hit in a short published note to all of it, so that the note shows once, as its record did."""
    if not note.published or len((whole := whole_note(note, hit)).text) > LONGEST_SECTION:
        return hit
    titles = tuple(each.title for each in note.parsed_by(Outline.of).headings[:1] if each.level == 1)
    return replace(whole, headings=titles, title=titles[0] if titles else hit.title, history="")


def answer_in(note: Note, hit: Hit, query: Query, size: int) -> Shown:
    """A hit in whole sentences. A decision or a bug is told by its outcome, wherever the hit lies in it."""
    outline = note.parsed_by(Outline.of)
    if hit.start_line < outline.body:
        hit = whole_note(note, hit)
    hit = replace(
        hit, sections=tuple((max(start, outline.body), end) for start, end in hit.sections), essential=None
    )
    first = note.published.span[0] if note.published else outline.body
    is_whole = hit.start_line == first and len(hit.sections) == 1
    outcome = outline.sections.only_outcome() if is_whole else outline.sections.outcome_at(hit.end_line)
    typed = note.profile.typed if hit.is_typed else None
    if outcome is None or (typed and typed.kind in RULE_KINDS):
        if query.terms and hit.text.strip():
            return Brief(hit, query, is_best=True).within(size)
        return Shown(
            opening_of([*outline.lead * is_whole, *hit.text.split("\n")], size), hit.start_line, hit.end_line
        )
    options = [each for each in outline.headings if OF_A_DECISION.match(each.title)]
    lines = [
        *(outcome.path[-2:-1] or outline.lead[:1]),
        *(
            note.lines[at - 1]
            for at in range(outcome.start_line, min(outcome.end_line, len(note.lines)) + 1)
            if not Origin.in_line(note.lines[at - 1])
            and not any(outcome.start_line < each.start_line <= at <= each.end_line for each in options)
        ),
    ]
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
