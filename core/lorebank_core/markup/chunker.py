"""Cutting a text into chunks that fit the model's window, losing nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.cleaning import hidden_words
from lorebank_core.markup.front_matter import FrontMatter
from lorebank_core.markup.headings import headings_in
from lorebank_core.markup.outline import Line, Section, outline
from lorebank_core.markup.parsing import Parsed, parse
from lorebank_core.system.giving_way import give_way
from lorebank_core.values.search import Heading

# Long runs of spaces or base64 cost no tokens, but a chunk must still fit in a reply.
MAX_CHUNK_CHARACTERS = 4000

_MAX_HEADING_CHARACTERS = 200
_CUT_PATTERNS = (re.compile(r"[.!?;]\s+|[。！？；]"), re.compile(r"\s+"), re.compile(r"\W"))


@dataclass(frozen=True)
class Window:
    """The model's input window: how many tokens it reads, and how it counts them."""

    tokens: int
    count: Callable[[Sequence[str]], list[int]]


def _estimate_tokens(texts: Sequence[str]) -> list[int]:
    return [(len(text.encode()) + 3) // 4 for text in texts]


ROUGH_WINDOW = Window(254, _estimate_tokens)
"""An estimated window for when there is no tokenizer: before the model loads, or with an endpoint."""


@dataclass(frozen=True)
class Chunk:
    """A passage of a file, in the forms in which it is shown, embedded and searched by keyword."""

    text: str
    """The passage as written, with line ends as \\n and without the data of embedded images."""
    headings: tuple[str, ...]
    start_line: int
    end_line: int
    embedded: str
    """What the model reads: the heading path, then the text without its markup."""
    keywords: str


@dataclass(frozen=True)
class Chunked:
    chunks: list[Chunk]
    parsed: Parsed
    headings: list[Heading]

    @property
    def front_matter(self) -> FrontMatter:
        return self.parsed.front_matter

    @property
    def warning(self) -> str | None:
        return self.parsed.warning


@dataclass(slots=True)
class _Piece:
    """A line, or part of a long one."""

    line: Line
    text: str
    cleaned: str
    tokens: int
    starts_line: bool = True


def chunk_text(text: str, window: Window, path: str = "") -> Chunked:
    """Cuts a text into chunks, section by section. A note's path tells its format; other texts are markdown.

    Raises UnreadableFileError for a text that is past a limit.
    """
    parsed = parse(lines_of(text), path)
    chunks = [chunk for section in outline(parsed) for chunk in _chunk_section(section, window)]
    return Chunked(chunks, parsed, headings_in(parsed.lines, parsed.blocks))


def _chunk_section(section: Section, window: Window) -> Iterator[Chunk]:
    prefix, prefix_tokens, prefix_is_whole = _prefix(section.headings, window)
    max_tokens = window.tokens - prefix_tokens
    # Heading lines are in the prefix already, unless it had to be shortened.
    cleaned = ["" if line.is_title and prefix_is_whole else line.cleaned() for line in section.lines]
    pieces = [
        piece
        for line, words, tokens in zip(section.lines, cleaned, window.count(cleaned), strict=True)
        for piece in _cut_line(_Piece(line, line.text, words, tokens), max_tokens, window)
    ]
    headings = tuple(heading[:_MAX_HEADING_CHARACTERS] for heading in section.headings)
    for group in _pack(_keep_together(pieces, max_tokens), max_tokens):
        give_way()
        non_blank = [at for at, piece in enumerate(group) if piece.text.strip()]
        if not non_blank:
            continue
        group = group[non_blank[0] : non_blank[-1] + 1]
        rest = (f"\n{piece.text}" if piece.starts_line else piece.text for piece in group[1:])
        text = group[0].text + "".join(rest)
        body = "\n".join(piece.cleaned for piece in group if piece.cleaned)
        markdown = "\n".join(map(group[0].line.format.translate_line, text.split("\n")))
        yield Chunk(
            text=text,
            headings=headings,
            start_line=group[0].line.number,
            end_line=group[-1].line.number,
            embedded=unicodedata.normalize("NFC", f"{prefix}\n{body}".strip()),
            keywords="\n".join((*headings, body, hidden_words(markdown))),
        )


def _prefix(headings: tuple[str, ...], window: Window) -> tuple[str, int, bool]:
    """Returns the innermost headings that fit in a quarter of the window, their tokens, and if all did."""
    for dropped in range(len(headings)):
        kept = headings[dropped:]
        if any(len(heading) > _MAX_HEADING_CHARACTERS for heading in kept):
            continue  # Uncounted, or an enormous heading would be read again for each section under it.
        prefix = " > ".join(kept)
        [tokens] = window.count([prefix])
        if tokens <= window.tokens // 4:
            return prefix, tokens, dropped == 0
    return "", 0, not headings


def _fits(pieces: Sequence[_Piece], max_tokens: int) -> bool:
    return (
        sum(piece.tokens for piece in pieces) <= max_tokens
        and sum(len(piece.text) + 1 for piece in pieces) <= MAX_CHUNK_CHARACTERS
    )


def _cut_line(piece: _Piece, max_tokens: int, window: Window) -> Iterator[_Piece]:
    """Halves a line that is too long until each part fits: at a sentence's end if there is one."""
    if _fits([piece], max_tokens) or len(piece.text) < 2:
        yield piece
        return
    give_way()
    at = _middle_cut(piece.text)
    for text, starts_line in ((piece.text[:at], piece.starts_line), (piece.text[at:], False)):
        # What is too long anyway need not be cleaned or counted, which keeps an enormous line cheap.
        cleaned = piece.line.cleaned(text) if len(text) < MAX_CHUNK_CHARACTERS else ""
        tokens = window.count([cleaned])[0] if cleaned else 0
        yield from _cut_line(_Piece(piece.line, text, cleaned, tokens, starts_line), max_tokens, window)


def _middle_cut(text: str) -> int:
    middle = len(text) // 2
    reach = min(len(text) // 4, 500)
    for pattern in _CUT_PATTERNS:
        ends = [match.end() for match in pattern.finditer(text, middle - reach, middle + reach)]
        if ends:
            return min(ends, key=lambda end: abs(end - middle))
    return middle


def _keep_together(pieces: list[_Piece], max_tokens: int) -> Iterator[list[_Piece]]:
    """Yields the largest runs that fit: whole blocks if possible, else their parts, else single lines."""
    if len(pieces) < 2 or _fits(pieces, max_tokens):
        yield pieces
        return
    costs = [piece.line.cut_cost if piece.starts_line else float("inf") for piece in pieces[1:]]
    cheapest = min(costs)
    cuts = [0, *(at for at, cost in enumerate(costs, start=1) if cost == cheapest), len(pieces)]
    for start, end in pairwise(cuts):
        yield from _keep_together(pieces[start:end], max_tokens)


def _pack(runs: Iterator[list[_Piece]], max_tokens: int) -> Iterator[list[_Piece]]:
    """Joins consecutive runs into groups, each as large as fits in a chunk."""
    group: list[_Piece] = []
    tokens = characters = 0
    for run in runs:
        run_tokens = sum(piece.tokens for piece in run)
        run_characters = sum(len(piece.text) + 1 for piece in run)
        if tokens + run_tokens > max_tokens or characters + run_characters > MAX_CHUNK_CHARACTERS:
            yield group
            group, tokens, characters = [], 0, 0
        group += run
        tokens += run_tokens
        characters += run_characters
    yield group
