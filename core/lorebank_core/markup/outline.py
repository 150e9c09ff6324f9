"""A text as sections of lines, each line knowing how good a place it is to cut."""

import re
from dataclasses import dataclass, field

from lorebank_core.markup.blocks import Block
from lorebank_core.markup.cleaning import clean_inline, clean_line
from lorebank_core.markup.formats.protocol import Format
from lorebank_core.markup.parsing import Parsed
from lorebank_core.system.giving_way import give_way

_COST_INSIDE_BLOCK = 100
_LABEL = re.compile(r"\*\*[^*]++(?<=:)\*\*")


@dataclass(slots=True)
class Line:
    """A line of the text, with its role in the block structure."""

    number: int
    text: str
    """The line as written, without its line end."""
    format: Format
    is_code: bool = False
    is_title: bool = False
    cut_cost: int = _COST_INSIDE_BLOCK
    """The cost of cutting just above this line: 0 between top-level blocks, more within them."""

    def cleaned(self, text: str | None = None) -> str:
        """Returns the words of this line, or of a piece of it."""
        text = self.text if text is None else text
        markdown = self.format.translate_line(text)
        return text.strip().strip("`~") if self.is_code and markdown else clean_line(markdown)


@dataclass
class Section:
    """The lines under one heading, with the path of headings that leads to it."""

    headings: tuple[str, ...]
    lines: list[Line] = field(default_factory=list)
    has_body: bool = False


def outline(parsed: Parsed) -> list[Section]:
    """Divides lines into sections at their headings, except those within a quote or a list."""
    texts, front_matter = parsed.lines, parsed.front_matter
    lines = [Line(number, text, parsed.format) for number, text in enumerate(texts, start=1)]
    skipped = front_matter.line_count
    titles = _mark_blocks(lines, parsed.blocks)
    body_is_blank = not any(text.strip() for text in texts[skipped:])
    root = (front_matter.title,) if front_matter.title else ()
    keeps_front_matter = front_matter.has_other_content or body_is_blank
    sections = [Section(root, lines[:skipped] if keeps_front_matter else [])]
    open_headings: list[tuple[int, str]] = []
    for line in lines[skipped:]:
        give_way()
        if line.number in titles:
            level, title = titles[line.number]
            open_headings = [heading for heading in open_headings if heading[0] < level]
            open_headings.append((level, title))
            path = tuple(title for _, title in open_headings if title)
            _begin_section(sections, path if path[:1] == root else root + path)
        sections[-1].lines.append(line)
        if not (line.is_title or sections[-1].has_body):
            markdown = line.format.translate_line(line.text).strip()
            # A note's own properties say little alone, so they go with its first section.
            is_property = bool(parsed.translation.properties) and not open_headings and _LABEL.match(markdown)
            sections[-1].has_body = bool(markdown) and not is_property
    return sections


def _begin_section(sections: list[Section], headings: tuple[str, ...]) -> None:
    previous = sections[-1]
    # A heading with nothing under it but a subheading says little alone, and is in that one's path.
    is_parent = (
        len(headings) > len(previous.headings) and headings[: len(previous.headings)] == previous.headings
    )
    if not previous.has_body and (is_parent or not any(line.is_title for line in previous.lines)):
        previous.headings = headings
    else:
        sections.append(Section(headings))


def _mark_blocks(lines: list[Line], blocks: list[Block]) -> dict[int, tuple[int, str]]:
    """Sets each line's role, and returns the headings' levels and titles by line number."""
    titles: dict[int, tuple[int, str]] = {}
    for block in blocks:
        start, end = block.start, block.end
        if start >= len(lines):
            continue
        lines[start].cut_cost = min(lines[start].cut_cost, block.level)
        if block.level == 0 and end < len(lines):
            lines[end].cut_cost = 0
        if block.type in ("fence", "code_block"):
            for line in lines[start:end]:
                line.is_code = True
            # When code must be cut, its blank lines are the best places.
            for above, line in zip(lines[start : end - 1], lines[start + 1 : end], strict=False):
                line.cut_cost = _COST_INSIDE_BLOCK if above.text.strip() else _COST_INSIDE_BLOCK - 1
        elif block.heading and block.level == 0:
            titles[start + 1] = (block.heading[0], clean_inline(block.heading[1]))
            for line in lines[start:end]:
                line.is_title = True
    return titles
