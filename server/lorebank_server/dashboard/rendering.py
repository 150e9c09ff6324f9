"""Markdown as HTML that can do nothing: no raw HTML, no images, and links only to the web and to other
notes."""

import os
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from lorebank_core.markdown.blocks import MAX_NESTING
from lorebank_core.markdown.chunker import split_lines
from lorebank_core.markdown.cleaning import linked_path, without_embedded_data
from lorebank_core.markdown.front_matter import parse_front_matter
from lorebank_core.workspace.names import is_markdown
from lorebank_server.dashboard.page import link

_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_NESTING}).enable(
    ["table", "strikethrough"]
)
_LONGEST_RENDERED = 200_000
_WEB = ("http://", "https://", "mailto:")


def render_markdown(text: str, file: Path | None = None, hit: range = range(0)) -> Markup:
    """The blocks on the lines of `hit` are marked, and the first has the id `hit`."""
    lines = split_lines(text := without_embedded_data(text))
    if len(text) > _LONGEST_RENDERED:
        return _part_as_text(lines, hit)
    skipped = parse_front_matter(lines).line_count
    html = [f"<pre><code>{escape(chr(10).join(lines[:skipped]))}</code></pre>"] if skipped else []
    block: list[Token] = []
    anchor = ' id="hit"'
    for token in _PARSER.parse("\n" * skipped + "\n".join(lines[skipped:])):
        token.attrs.pop("style", None)
        for child in token.children or ():
            _tame(child, file)
        block.append(token)
        if token.level == 0 and token.nesting <= 0:
            html.append(_PARSER.renderer.render(block, _PARSER.options, {}))
            start, end = block[0].map or (0, 0)
            if start + 1 < hit.stop and end >= hit.start > 0:
                html[-1], anchor = f'<div class="hit"{anchor}>{html[-1]}</div>', ""
            block = []
    return Markup("".join(html))


def _part_as_text(lines: list[str], hit: range) -> Markup:
    start = max(hit.start - 1, 0)
    page = (
        '<p class="muted">This file is too long to format. Here it is from line {}.</p><pre id="hit">{}</pre>'
    )
    return Markup(page).format(start + 1, "\n".join(lines[start:])[:_LONGEST_RENDERED])


def _tame(token: Token, file: Path | None) -> None:
    if token.type == "image":
        token.type, token.content, token.children = "text", f"[image: {token.content}]", None
    elif token.type == "link_open":
        address = str(token.attrs.pop("href", ""))
        path = linked_path(address)
        if address.lower().startswith(_WEB):
            token.attrs |= {"href": address, "rel": "noreferrer"}
        elif file and path and is_markdown(path):
            token.attrs["href"] = link("/file", path=os.path.normpath(file.parent / path))
