"""CommonMark's block structure, at a bounded cost, and mended where a slip would hide headings."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from lorebank_core.errors import UnreadableFileError

MAX_LINES = 200_000
MAX_NESTING = 64
"""A quote is one level and a list two. What lies deeper is read as plain text."""

_MOST_TOKENS = 3 * MAX_LINES
_MOST_MENDED_FENCES = 10
_DELIMITER_ROW = re.compile(r"[|: \t]*+-[-|: \t]*+")
_HEADING = re.compile(r"#{1,6} \S")


@dataclass(frozen=True)
class Blocks:
    tokens: list[Token]
    unclosed_fences: list[int]
    """The number of each one's first line."""


def parse_blocks(lines: list[str]) -> Blocks:
    """Raises UnreadableFileError for a text that is past a limit."""
    unclosed: list[int] = []
    tokens = _BoundedTokens()
    # The inline pass is not needed, and is most of the parser's time.
    _PARSER.block.parse("\n".join(lines), _PARSER, {"unclosed": unclosed}, tokens)
    return Blocks(tokens, unclosed)


class _BoundedTokens(list[Token]):
    def append(self, token: Token) -> None:
        if len(self) >= _MOST_TOKENS:
            raise UnreadableFileError(f"more than {MAX_LINES:,} paragraphs, items and headings; split it")
        super().append(token)


def _text_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """At its own limit the parser would skip the rest of the file."""
    if state.level < MAX_NESTING:
        return False
    state.line = start + 1
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token, where the parser's own rule makes three for each cell."""
    if start + 1 >= end or state.is_code_block(start) or "|" not in _text_of(state, start):
        return False
    if "|" not in (second := _text_of(state, start + 1)) or not _DELIMITER_ROW.fullmatch(second):
        return False
    if not silent:
        line, others = start + 2, state.md.block.ruler.getRules("blockquote")
        while line < end and not state.isEmpty(line) and state.sCount[line] >= state.blkIndent:
            if any(rule(state, line, end, True) for rule in others):
                break
            line += 1
        state.push("table", "table", 0).map = [start, line]
        state.line = line
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One that is never closed ends before the next heading that stands alone."""
    if not rules_block.fence(state, start, end, silent):
        return False
    unclosed, last = state.env["unclosed"], state.line - 1
    if silent or state.level or len(unclosed) >= _MOST_MENDED_FENCES:
        return True
    token, closing = state.tokens[-1], _text_of(state, last).rstrip()
    if last == start or not closing.startswith(token.markup) or closing.strip(token.markup[0]):
        unclosed.append(start + 1)
        for line in range(start + 2, last):
            if (
                state.isEmpty(line - 1)
                and state.isEmpty(line + 1)
                and _HEADING.match(state.src, state.bMarks[line])
            ):
                token.map, state.line = [start, line], line
                break
    return True


_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING})
_PARSER.block.ruler.before("table", "too_deep", _too_deep)
_PARSER.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
_PARSER.block.ruler.at("fence", _fence, {"alt": ["paragraph", "reference", "blockquote", "list"]})
_PARSER.enable("table")
