"""Searching."""

import re

from starlette.responses import Response

from lorebank_core.values.search import Hit, Query
from lorebank_server.dashboard.excerpts import as_markdown, render_excerpt
from lorebank_server.dashboard.page import Page

_HITS = 20
_EXCERPT_LENGTH = 420
_TITLE_LENGTH = 200
_OPENING_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n+)+")


def show(page: Page) -> Response:
    if not (text := page.text("q").strip()):
        return page.render("search", query="", rows=[], notices=[])
    results = page.app.search.everything(page.call, text, _HITS)
    rows, shown = [], set()
    for hit in results.hits:
        rows.append(_row(hit, results.query) | {"is_repeat": hit.address in shown})
        shown.add(hit.address)
    return page.render("search", query=text, rows=rows, notices=page.call.notices)


def _row(hit: Hit, query: Query) -> dict[str, object]:
    """A section's title is its own heading, which tells it apart. Those above it stand beside."""
    is_section = hit.label == "file" and bool(hit.headings)
    title = hit.headings[-1] if is_section else hit.title.strip().partition("\n")[0]
    text = as_markdown(hit)
    passage = _OPENING_HEADINGS.sub("", text) or text
    if not is_section and len(title) <= _TITLE_LENGTH:
        passage = passage.strip().removeprefix(title)
    if hit.label not in ("file", "commit"):
        passage = passage.replace("\n", "\n\n")  # Each of a record's fields keeps its line.
    return {
        "hit": hit,
        "title": render_excerpt(title, _TITLE_LENGTH, query, in_one_line=True),
        "above": hit.headings[:-1] if is_section else (),
        "excerpt": render_excerpt(passage, _EXCERPT_LENGTH, query),
    }
