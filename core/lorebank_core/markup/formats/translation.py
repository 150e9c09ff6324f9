"""Writing markdown in which each line knows the line of the note that it came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from lorebank_core.system.giving_way import give_way

MAX_DEPTH = 16
"""What lies deeper in lists and quotes is written at this depth."""

Row = tuple[int, list[str]]
"""A table's row: the line where it starts, and its cells in markdown."""

_MAX_COLUMNS = 50
_SPECIAL = re.compile(r"[\\`*\[\]<]|~(?=~)|&(?=#?\w{1,10};)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=>|#{1,6}(?: |$)|[-+](?: |$)|[-=]++$))")
_TICKS = re.compile("`+")


@dataclass
class Translation:
    """A note as markdown. Lines count from 0. A line of the note that is only markup may have none here."""

    lines: list[str] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)
    """For each translated line, the number of the note's line that it came from. These never decrease."""
    properties: dict[str, str] = field(default_factory=dict)
    """What the note says of itself as a whole, such as its title and tags, by lower-case keys."""
    warning: str | None = None
    margins: list[str] = field(default_factory=list)
    """What the next line starts with, for each item and quote that it is in."""

    def add(self, at: int, markdown: str) -> None:
        give_way()
        margins = self.margins[:MAX_DEPTH]
        self.lines.append(("".join(margins) + markdown).rstrip())
        self.origins.append(max(at, self.origins[-1]) if self.origins else at)
        self.margins[:MAX_DEPTH] = [each if each == "> " else " " * len(each) for each in margins]

    def text(self, at: int, markdown: str) -> None:
        """Adds a line of a paragraph, which must not pass for the start of another block."""
        self.add(at, _BLOCK_START.sub(r"\g<0>\\", markdown.strip(), count=1))

    def gap(self, at: int) -> None:
        """Ends a block above this line."""
        is_item_empty = any(margin.strip("> ") for margin in self.margins[:MAX_DEPTH])
        if self.lines and self.lines[-1].strip("> ") and not is_item_empty:
            self.add(at, "")

    def enter(self, marker: str) -> None:
        """Begins a list's item, or with `>` a quote."""
        self.margins.append(f"{marker} ")

    def leave(self, depth: int = 0) -> None:
        """Ends the innermost items and quotes, until only the given number are open."""
        del self.margins[depth:]

    def heading(self, start: int, end: int, level: int, markdown: str) -> None:
        self.leave()
        self.gap(start)
        self.add(start, f"{'#' * min(level, 6)} {markdown.strip()}")
        self.gap(end)

    def end_section(self, at: int, level: int) -> None:
        """Markdown ends a section only by another, so this is a heading that has no title and no line."""
        self.heading(at, at, level, "")

    def labelled(self, at: int, label: str, markdown: str) -> None:
        self.add(at, f"- {with_label(label, markdown)}")

    def code(self, start: int, end: int, lines: Iterable[tuple[int, str]]) -> None:
        lines = list(lines)
        longest = max((len(ticks) for _, text in lines for ticks in _TICKS.findall(text)), default=0)
        fence = "`" * max(3, longest + 1)
        self.gap(start)
        for at, text in ((start, fence), *lines, (end - 1, fence)):
            self.add(at, text)
        self.gap(end)

    def table(self, start: int, end: int, rows: Sequence[Row]) -> None:
        """Writes a table, with the first row as its header."""
        width = min(max((len(cells) for _, cells in rows), default=0), _MAX_COLUMNS)
        self.gap(start)
        for number, (at, cells) in enumerate(rows if width else ()):
            cells = [*cells[: width - 1], " ".join(cells[width - 1 :])]
            cells += [""] * (0 if number else width - len(cells))
            written = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
            self.add(at if number else start, f"| {' | '.join(written)} |")
            if not number:
                self.add(start, "|---" * width + "|")
        self.gap(end)


@dataclass
class Definitions:
    """A note's named addresses or values. Their use is limited, for a few bytes can repeat a long one."""

    values: dict[str, str] = field(default_factory=dict)
    characters_left: int = 1 << 20

    def use(self, name: str) -> str | None:
        value = self.values.get(name)
        self.characters_left -= len(value or "")
        return value if self.characters_left >= 0 else None


def translate_inline(text: str, markup: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> str:
    """Replaces each match of a format's markup, and keeps what lies between from being read as markdown."""
    parts, at = [], 0
    for match in markup.finditer(text):
        parts += [escaped(text[at : match.start()]), replace(match)]
        at = match.end()
    return "".join([*parts, escaped(text[at:])])


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def code_span(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    return escaped(text) if "``" in text else f"`` {text} ``"


def link_to(address: str, markdown: str) -> str:
    target = quote("".join(address.split("\n")), safe="/:?#@!$&'*+,;=%~", errors="replace")
    return f"[{markdown}]({target})"


def with_label(label: str, markdown: str) -> str:
    return f"**{escaped(label)}:** {markdown}"
