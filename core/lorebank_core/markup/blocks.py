"""Parsing CommonMark's block structure at a bounded cost, with repairs where a typo would hide headings."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from markdown_it import rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from lorebank_core.errors import UnreadableFileError
from lorebank_core.markup.cleaning import without_embedded_data
from lorebank_core.markup.linear_parser import linear_parser
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.giving_way import give_way
from lorebank_core.text import split_lines

MAX_LINES = 200_000
MAX_NESTING = 64
"""A quote is one level and a list two. What lies deeper is read as plain text."""

_MAX_TOKENS = 3 * MAX_LINES
_MAX_REPAIRED_FENCES = 10
_DELIMITER_ROW = re.compile(r"[|: \t]*+-[-|: \t]*+")
_HEADING = re.compile(r"#{1,6} \S")
_parsed: SizedCache[bytes, bytes] = SizedCache(4 << 20)
"""A note is parsed for its keywords, again for its vectors, and again when it is a hit."""


class Block(NamedTuple):
    """A paragraph, list, item, heading or the like, in a tenth of the memory of the parser's tokens."""

    type: str
    level: int
    """How deeply the block is nested."""
    start: int
    end: int
    """`start` and `end` are the block's lines as a slice: counted from 0, with `end` excluded."""
    heading: tuple[int, str] | None
    """A heading's level and its text as written."""


@dataclass(frozen=True)
class Blocks:
    blocks: list[Block]
    unclosed_fences: list[int]
    """The number of the first line of each code fence that is never closed."""


def lines_of(text: str) -> list[str]:
    """A text's lines without the data of embedded images. Raises UnreadableFileError for too many."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise UnreadableFileError(f"longer than the limit of {MAX_LINES:,} lines; split it")
    return split_lines(without_embedded_data(text))


def parse_blocks(lines: list[str]) -> Blocks:
    """Parses lines into blocks. Raises UnreadableFileError for a text that is past a limit."""
    text = "\n".join(lines)
    key = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
    if known := _parsed.get(key):
        return msgspec.msgpack.decode(known, type=Blocks)
    blocks = _parse(text)
    with suppress(UnicodeEncodeError):  # Half a character.
        encoded = msgspec.msgpack.encode(blocks)
        _parsed.put(key, encoded, len(encoded))
    return blocks


def _parse(text: str) -> Blocks:
    unclosed: list[int] = []
    tokens = _Tokens()
    # The inline pass is not needed, and is most of the parser's time.
    _PARSER.block.parse(text, _PARSER, {"unclosed": unclosed}, tokens)
    tokens.make_blocks()
    return Blocks(tokens.blocks, unclosed)


class _Tokens(list[Token]):
    """A list for the parser that keeps only the current top-level block's tokens, and has a limit."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._count = 0

    def append(self, token: Token) -> None:
        self._count += 1
        if self._count > _MAX_TOKENS:
            raise UnreadableFileError(f"more than {MAX_LINES:,} paragraphs, items and headings; split it")
        if token.level == 0 and token.nesting >= 0:
            self.make_blocks()
        super().append(token)
        give_way()

    def make_blocks(self) -> None:
        for at, token in enumerate(self):
            if token.map is not None and token.type != "inline":
                heading = (int(token.tag[1]), self[at + 1].content) if token.type == "heading_open" else None
                self.blocks.append(Block(token.type, token.level, token.map[0], token.map[1], heading))
        self.clear()


def _text_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule that passes over one line nested too deeply.

    At its own limit the parser would skip the rest of the file.
    """
    if state.level < MAX_NESTING:
        return False
    state.line = start + 1
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule that makes a table one token, where the parser's own makes three for each cell."""
    if start + 1 >= end or state.is_code_block(start) or "|" not in _text_of(state, start):
        return False
    second_row = _text_of(state, start + 1)
    if "|" not in second_row or not _DELIMITER_ROW.fullmatch(second_row):
        return False
    if not silent:
        terminators = state.md.block.ruler.getRules("blockquote")
        line = start + 2
        while line < end and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent:
            if any(rule(state, line, end, True) for rule in terminators):
                break
            line += 1
        state.push("table", "table", 0).map = [start, line]
        state.line = line
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule for code fences. An unclosed one ends before the next heading that stands alone."""
    if not rules_block.fence(state, start, end, silent):
        return False
    unclosed, last = state.env["unclosed"], state.line - 1
    if silent or state.level or len(unclosed) >= _MAX_REPAIRED_FENCES:
        return True
    token, closing = state.tokens[-1], _text_of(state, last).rstrip()
    is_closed = last != start and closing.startswith(token.markup) and not closing.strip(token.markup[0])
    if is_closed:
        return True
    unclosed.append(start + 1)
    for line in range(start + 2, last):
        stands_alone = state.isEmpty(line - 1) and state.isEmpty(line + 1)
        if stands_alone and _HEADING.match(state.src, state.bMarks[line]):
            token.map = [start, line]
            state.line = line
            break
    return True


_PARSER = linear_parser(maxNesting=2 * MAX_NESTING)
_PARSER.block.ruler.before("table", "too_deep", _too_deep)
_PARSER.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
_PARSER.block.ruler.at("fence", _fence, {"alt": ["paragraph", "reference", "blockquote", "list"]})
_PARSER.enable("table")
