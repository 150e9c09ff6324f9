"""Rendering a text as inert HTML: no raw HTML, no images, and links only to the web and to other notes."""

import os
from pathlib import Path

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markupsafe import Markup, escape

from lorebank_core.markup.blocks import MAX_NESTING
from lorebank_core.markup.cleaning import linked_path, without_embedded_data
from lorebank_core.markup.linear_parser import linear_parser
from lorebank_core.markup.parsing import parse
from lorebank_core.text import split_lines
from lorebank_core.workspace.names import may_be_note
from lorebank_server.dashboard.page import link

_MAX_RENDERED_CHARACTERS = 200_000
# A short text can stand for a vast page: short rows are filled up with cells, and references repeat links.
_MAX_BLOCK_TOKENS = 100_000
_MAX_LINK_CHARACTERS = 5 * _MAX_RENDERED_CHARACTERS
_WEB_SCHEMES = ("http://", "https://", "mailto:")


class _TooLargeError(Exception):
    """The page would be too large to format."""


def _check_size(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A block rule that matches nothing."""
    if len(state.tokens) > _MAX_BLOCK_TOKENS:
        raise _TooLargeError
    return False


_PARSER = linear_parser(html=False, maxNesting=MAX_NESTING).enable(["table", "strikethrough"])
# As a rule that may end a quote, it is also asked before each row of a table.
_PARSER.block.ruler.before("table", "check_size", _check_size, {"alt": ["blockquote"]})


def render_markdown(text: str, file: Path | None = None, hit: range = range(0)) -> Markup:
    """Renders a text, in its file's format if it has one.

    The blocks on the lines of `hit` are highlighted, and the first has the id `hit`.
    """
    text = without_embedded_data(text)
    lines = split_lines(text)
    if len(text) > _MAX_RENDERED_CHARACTERS:
        return _part_as_text(lines, hit)
    parsed = parse(lines, file.name if file else "")
    skipped = parsed.front_matter.line_count
    try:
        tokens = _parse("\n".join(parsed.translation.lines))
    except _TooLargeError:
        return _part_as_text(lines, hit)
    html = []
    if skipped:
        front_matter = "\n".join(lines[:skipped])
        html.append(f"<pre><code>{escape(front_matter)}</code></pre>")
    block: list[Token] = []
    anchor = ' id="hit"'
    for token in tokens:
        token.attrs.pop("style", None)
        for child in token.children or ():
            _sanitise(child, file)
        block.append(token)
        if token.level == 0 and token.nesting <= 0:
            is_untitled = token.type == "heading_close" and not block[1].content
            rendered = "" if is_untitled else _PARSER.renderer.render(block, _PARSER.options, {})
            start, end = parsed.span(*block[0].map or (0, 0))
            overlaps_hit = hit.start > 0 and start + 1 < hit.stop and end >= hit.start
            if overlaps_hit:
                rendered = f'<div class="hit"{anchor}>{rendered}</div>'
                anchor = ""
            html.append(rendered)
            block = []
    return Markup("".join(html))


def _parse(text: str) -> list[Token]:
    tokens = _PARSER.parse(text)
    values = (value for token in tokens for child in token.children or () for value in child.attrs.values())
    if sum(len(str(value)) for value in values) > _MAX_LINK_CHARACTERS:
        raise _TooLargeError
    return tokens


def _part_as_text(lines: list[str], hit: range) -> Markup:
    start = max(hit.start - 1, 0)
    page = (
        '<p class="muted">This file is too long to format. Here it is from line {}.</p><pre id="hit">{}</pre>'
    )
    return Markup(page).format(start + 1, "\n".join(lines[start:])[:_MAX_RENDERED_CHARACTERS])


def _sanitise(token: Token, file: Path | None) -> None:
    """Turns an image into text, and keeps a link's target only if it is on the web or is another note."""
    if token.type == "image":
        token.type, token.content, token.children = "text", f"[image: {token.content}]", None
    elif token.type == "link_open":
        address = str(token.attrs.pop("href", ""))
        path = linked_path(address)
        if address.lower().startswith(_WEB_SCHEMES):
            token.attrs |= {"href": address, "rel": "noreferrer"}
        elif file and path and may_be_note(path.rpartition("/")[2]):
            token.attrs["href"] = link("/file", path=os.path.normpath(file.parent / path))
