"""The parts of a note that was published from a record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lorebank_core.files.typed_notes import OPTIONS_HEADING, PROPERTY, STATUS_HEADING, origin_in, typed_note
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.parsing import parse
from lorebank_core.values.patterns import places_of
from lorebank_core.values.publishing import Origin
from lorebank_core.values.records import BUG_KINDS, FIXED, OPEN
from lorebank_core.values.typed_notes import is_open

_OWN_FIELD = re.compile(r":(?:type|applyTo|commands|error|supersedes):")


@dataclass(frozen=True)
class PublishedNote:
    origin: Origin
    written_at: float | None
    """When the record was written. None if someone has given the note another date since."""
    span: tuple[int, int]
    """The first and last line that a reader needs."""
    sections: Sequence[tuple[str, list[int]]]
    """Each heading with the numbers of the lines that are its own, without title, status and properties."""
    claims: dict[int, str]
    """The texts that say how things are, by their lines. What was rejected names old things on purpose."""
    bug_status: str | None

    @classmethod
    def of(cls, lines: Sequence[str], path: str) -> "PublishedNote | None":
        """Raises UnreadableFileError."""
        parsed = parse(lines, path)
        origin, typed = origin_in(parsed), typed_note(parsed, path)
        if not (origin and typed):
            return None
        headings = headings_in(parsed.lines, parsed.blocks)
        in_titles = {at + 1 for each in parsed.blocks if each.heading for at in range(each.start, each.end)}
        first = parsed.front_matter.line_count + 1
        has_title = bool(headings) and headings[0].level == 1 and headings[0].start_line <= first + 2
        starts = {each.start_line: each.title for each in headings[has_title:]}
        body = [at for at in range(first, len(lines) + 1) if not Origin.in_line(lines[at - 1])]
        sections: list[tuple[str, list[int]]] = [("", [])]
        for at in body:
            if at in starts:
                sections.append((starts[at], []))
            is_head = has_title and len(sections) == 1
            is_property = is_head and (PROPERTY.match(lines[at - 1]) or _OWN_FIELD.match(lines[at - 1]))
            if not (at in in_titles or is_property):
                sections[-1][1].append(at)
        sections = [each for each in sections if not STATUS_HEADING.fullmatch(each[0])]
        filled = [at for _, own in sections for at in own if lines[at - 1].strip()] or [first]
        return cls(
            origin,
            origin.seconds if origin.time.startswith(typed.day) else None,
            (next((at for at in body if lines[at - 1].strip()), first), filled[-1]),
            sections,
            dict(_claims(sections, lines, parsed.front_matter.apply_to)),
            (OPEN if is_open(typed.status) else FIXED) if typed.kind in BUG_KINDS else None,
        )


def _claims(
    sections: Sequence[tuple[str, list[int]]], lines: Sequence[str], globs: Sequence[str]
) -> Iterator[tuple[int, str]]:
    for at, line in enumerate(lines, start=1):
        if line.startswith(("- ", "applyTo:", ":applyTo:")) and (
            places := places_of(x for x in globs if x in line)
        ):
            yield at, places
    for heading, own in sections:
        if not OPTIONS_HEADING.fullmatch(heading):
            texts = ((at, lines[at - 1]) for at in own)
            yield from (
                (at, text) for at, text in texts if text.strip() and not text.startswith("Rejected: ")
            )
