"""Logseq's outlines: markdown in which every block is a bullet, and may have a heading and properties."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from lorebank_core.markup.formats.translation import Translation, with_label

_BULLET = re.compile(r"([ \t]*+)-(?: |$)")
_HEADING = re.compile(r"(#{1,6}) +")
_PROPERTY = re.compile(r"([^\W\d][\w.-]{0,80}+):: ?+(?<= )(.*)")
_BOOKKEEPING = re.compile(
    r"id|collapsed|heading|icon|filters|background-color|(?:created|updated)[-_]at"
    r"|(?:logseq\.|query-|card-|hl-|ls-).*",
    re.IGNORECASE,
)
_ONLY_MARKUP = re.compile(r"#\+(?:BEGIN|END)_\w+.*|:LOGBOOK:|CLOCK: \[.*|:END:", re.IGNORECASE)
_CODE_START = re.compile(r"```(?=[^`]*+$)|#\+BEGIN_(?:SRC|EXAMPLE|QUERY|EXPORT)\b", re.IGNORECASE)
_BLOCK_REFERENCE = re.compile(r"\(\([0-9a-f-]{36}\)\)")
_LONGEST_TITLE = 100
_LINES_FOR_A_STRAY = 50
"""A long page that was also edited by hand has a few lines outside any bullet."""


@dataclass
class _Block:
    start: int
    indent: int
    lines: list[str] = field(default_factory=list)
    """The block's lines, without the bullet and the indent."""


class _Section(NamedTuple):
    indent: int
    level: int
    has_children: bool


def is_outline(lines: list[str]) -> bool:
    """Whether a markdown note is all bullets, and has something that an ordinary list does not."""
    has_sign = has_headings = has_tabs = False
    strays_left = len(lines) // _LINES_FOR_A_STRAY
    for line in lines:
        if bullet := _BULLET.match(line):
            rest = line[bullet.end() :]
            has_tabs = has_tabs or line[0] == "\t"
            has_sign = has_sign or bool(_HEADING.match(rest) or _PROPERTY.match(rest))
        elif _PROPERTY.match(line.lstrip()):
            has_sign = True
        elif _HEADING.match(line):
            has_headings = True
        elif line[:1].strip() and (strays_left := strays_left - 1) < 0:
            return False
    return has_sign or (has_tabs and not has_headings)


def translate(lines: list[str], out: Translation) -> None:
    blocks = _blocks(lines)
    sections: list[_Section] = []
    items: list[int] = []
    """The indents of the bullets that we are in, below the innermost heading."""
    out.properties |= _page_properties(blocks)
    for block, following in zip(blocks, [*blocks[1:], _Block(0, -1)], strict=True):
        has_children = following.indent > block.indent
        level = _level(block, has_children)
        ended = None
        while sections and _has_ended(sections[-1], block, level):
            ended = sections.pop()
        if level is not None:
            above = sections[-1].level if sections else 0
            sections.append(_Section(block.indent, max(level, above + 1), has_children))
            title = _plain(_HEADING.sub("", block.lines[0], count=1))
            out.heading(block.start, block.start + 1, sections[-1].level, title)
            items.clear()
        elif ended:
            out.end_section(block.start, ended.level)
            items.clear()
        while items and items[-1] >= block.indent:
            items.pop()
        out.leave(len(items))
        if level is None and _BULLET.match(lines[block.start]) and not _PROPERTY.match(block.lines[0]):
            items.append(block.indent)
            out.enter("-")
        _write_lines(block, 0 if level is None else 1, out)


def translate_line(text: str) -> str:
    bullet = _BULLET.match(text)
    text = text[bullet.end() if bullet else 0 :].strip()
    if found := _PROPERTY.match(text):
        return "" if _BOOKKEEPING.fullmatch(found[1]) else with_label(found[1], _plain(found[2]))
    return "" if _ONLY_MARKUP.fullmatch(text) else _plain(text)


def _plain(text: str) -> str:
    return _BLOCK_REFERENCE.sub("", text)


def _blocks(lines: list[str]) -> list[_Block]:
    blocks: list[_Block] = []
    in_code, margin = False, ""
    for at, line in enumerate(lines):
        bullet = _BULLET.match(line)
        indent = len(bullet[1].expandtabs(4)) if bullet else 0
        if bullet and not (in_code and line.startswith(margin)):
            blocks.append(_Block(at, indent))
            in_code, margin, line = False, f"{bullet[1]}  ", line[bullet.end() :]
        elif (_HEADING.match(line) and not in_code) or (line.strip() and not blocks):
            blocks.append(_Block(at, 0))
            margin = "  "
        else:
            line = line.removeprefix(margin) if line.startswith(margin) else line.lstrip()
        if blocks:
            blocks[-1].lines.append(line)
            in_code = not _ends_code(line) if in_code else bool(_CODE_START.match(line.strip()))
    return blocks


def _ends_code(line: str) -> bool:
    return line.strip().upper().startswith(("```", "#+END_"))


def _properties(block: _Block) -> dict[str, str]:
    return {found[1].lower(): found[2] for line in block.lines if (found := _PROPERTY.match(line.strip()))}


def _page_properties(blocks: list[_Block]) -> dict[str, str]:
    return _properties(blocks[0]) if blocks and _PROPERTY.match(blocks[0].lines[0]) else {}


def _level(block: _Block, has_children: bool) -> int | None:
    """Returns a block's heading level, or 0 if it only acts as one: a top-level parent or a decision."""
    first = block.lines[0].strip()
    if heading := _HEADING.match(first):
        return len(heading[1])
    if not translate_line(first) or _PROPERTY.match(first) or _CODE_START.match(first):
        return None
    properties = _properties(block)
    is_parent = has_children and not block.indent and len(first) <= _LONGEST_TITLE
    is_heading = properties.get("heading", "false") != "false"
    return 0 if is_parent or is_heading or "status" in properties else None


def _has_ended(section: _Section, block: _Block, level: int | None) -> bool:
    """A heading has its children. One that has none has the bullets that follow it, as in markdown."""
    if block.indent != section.indent:
        return block.indent < section.indent
    return section.has_children or bool(level and level <= section.level)


def _write_lines(block: _Block, first: int, out: Translation) -> None:
    at = first
    while at < len(block.lines):
        line, number, end = block.lines[at], block.start + at, at + 1
        if _CODE_START.match(line.strip()):
            rest = range(end, len(block.lines))
            last = next((each for each in rest if _ends_code(block.lines[each])), len(block.lines))
            code, end = enumerate(block.lines[end:last], start=number + 1), min(last + 1, len(block.lines))
            out.code(number, block.start + end, code)
        elif _PROPERTY.match(line.strip()):
            if text := translate_line(line):
                out.gap(number)
                out.add(number, text)
                out.gap(number + 1)
        elif not line.strip() or _ONLY_MARKUP.fullmatch(line.strip()):
            out.gap(number)
        else:
            out.add(number, _plain(line))
        at = end
