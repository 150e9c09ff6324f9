"""Short pieces of markdown as inert HTML. They are cut after parsing, so that no mark is left open."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

from markdown_it.token import Token
from markupsafe import Markup, escape

from lorebank_core.markup.blocks import MAX_NESTING
from lorebank_core.markup.cleaning import without_embedded_data
from lorebank_core.markup.formats import markdown
from lorebank_core.markup.linear_parser import linear_parser
from lorebank_core.markup.parsing import parse
from lorebank_core.replies.excerpt import ELLIPSIS, best_stretch, highlighted
from lorebank_core.values.search import Hit, Query

_PARSED_CHARACTERS = 20_000
_PARSED_LINES = 5_000
_PARSER = linear_parser(html=False, maxNesting=MAX_NESTING).enable("strikethrough")
_STYLES = ("strong", "em", "s")
_OPENINGS = {"list_item_open": "• "}
# A passage may begin in the middle of a table, so rows are told by their bars.
_RULE_ROW = re.compile(r"^ *\|[ :|-]*+$\n?", re.MULTILINE)
_ROW = re.compile(r"^ *\|(.*)\| *$", re.MULTILINE)


class _Run(NamedTuple):
    text: str
    tags: tuple[str, ...] = ()


def render_excerpt(
    text: str, length: int, query: Query | None = None, *, in_one_line: bool = False
) -> Markup:
    """The start of a text or, with a query, the part that matches best, with its terms marked."""
    runs = list(_runs(text[:_PARSED_CHARACTERS], " " if in_one_line else "\n"))
    plain = "".join(run.text for run in runs).rstrip()
    start, end = best_stretch(plain, query, length)
    if end < len(plain) and (space := plain.rfind(" ", start + (end - start) * 3 // 4, end)) > 0:
        end = space
    html, at = [escape(ELLIPSIS if start else "")], 0
    for run in runs:
        if shown := run.text[max(start - at, 0) : max(end - at, 0)]:
            html.append(_as_html(shown, run.tags, query))
        at += len(run.text)
    return Markup("").join([*html, ELLIPSIS if end < len(plain) else ""])


def render_prose(message: object) -> Markup:
    """One of our own messages. Only backticks are markup, for it may name a file such as `__init__.py`."""
    pieces = re.split(r"`([^`\n]+)`", str(message))
    return Markup("").join(
        Markup("<code>{}</code>").format(x) if at % 2 else x for at, x in enumerate(pieces)
    )


def as_markdown(hit: Hit) -> str:
    """A note's passage. It is taken from the whole note, for alone it may begin in the middle of a block."""
    parsed = (
        parse(hit.lines, hit.address) if hit.label == "file" and len(hit.lines) <= _PARSED_LINES else None
    )
    if parsed is None or parsed.format is markdown:
        return hit.text
    lines = zip(parsed.translation.lines, parsed.translation.origins, strict=True)
    return (
        dedent("\n".join(line for line, at in lines if hit.start_line <= at + 1 <= hit.end_line)).strip()
        or hit.text
    )


def _as_html(text: str, tags: tuple[str, ...], query: Query | None) -> Markup:
    pieces = highlighted(text, query) if query else [(text, False)]
    html = Markup("").join(
        Markup("<mark>{}</mark>").format(piece) if matches else piece for piece, matches in pieces
    )
    for tag in tags:
        html = Markup("<{0}>{1}</{0}>").format(tag, html)
    return html


def _runs(text: str, line_end: str) -> Iterator[_Run]:
    text = _RULE_ROW.sub("", without_embedded_data(text))
    text = _ROW.sub(lambda row: f"\n{' · '.join(cell.strip() for cell in row[1].split('|'))}\n", text)
    is_heading = False
    for token in _PARSER.parse(text):
        if token.type == "inline":
            yield from _inline_runs(token.children or [], ["strong"] if is_heading else [])
            yield _Run(line_end)
        elif token.type in ("fence", "code_block"):
            yield from (_Run(token.content.rstrip().replace("\n", line_end), ("code",)), _Run(line_end))
        elif token.type in _OPENINGS:
            yield _Run(f"{token.info}. " if token.info else _OPENINGS[token.type])
        is_heading = token.type == "heading_open"


def _inline_runs(tokens: list[Token], styles: list[str]) -> Iterator[_Run]:
    for token in tokens:
        if token.tag in _STYLES:
            styles = [*styles, token.tag] if token.nesting > 0 else styles[:-1]
        elif token.type == "code_inline":
            yield _Run(token.content, ("code", *dict.fromkeys(styles)))
        elif token.type in ("softbreak", "hardbreak"):
            yield _Run(" ")
        else:
            yield _Run(token.content, tuple(dict.fromkeys(styles)))
