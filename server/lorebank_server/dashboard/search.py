"""Searching, and reading a file at a hit."""

import re
from pathlib import PurePosixPath

from starlette.responses import Response

from lorebank_core.replies.excerpt import excerpt, marked
from lorebank_core.search.query import Query
from lorebank_core.search.ranking import score_parts
from lorebank_core.search.searcher import FileHit, Hit
from lorebank_core.workspace.access import find_file
from lorebank_server.dashboard.page import Page, link
from lorebank_server.dashboard.rendering import render_markdown

_HITS = 20
_EXCERPT_LENGTH = 420
_OPENING_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n+)+")


def show(page: Page) -> Response:
    if not (query := page.text("q").strip()):
        return page.render("search", query="", hits=[], notices=[])
    results = page.services.engine.searcher.search_in(page.caller, page.scope(), query, _HITS)
    hits = [_described(page, hit, results.query) for hit in results.hits]
    files = [hit.ranked.candidate.payload["file"] for hit in results.hits]
    hits = [hit | {"is_repeat": files[at] in files[:at]} for at, hit in enumerate(hits)]
    return page.render("search", query=query, hits=hits, notices=results.notices)


def _described(page: Page, hit: Hit, query: Query) -> dict[str, object]:
    if isinstance(hit, FileHit):
        passage, project = hit.passage, page.services.workspace.project_of(hit.source)
        path = str(hit.source.folder / passage.path)
        address = link("/file", path=path, line=passage.start_line, end=passage.end_line) + "#hit"
        title, text = " › ".join(passage.headings) or PurePosixPath(passage.path).name, passage.text
        text = _OPENING_HEADINGS.sub("", text) or text  # The title shows them.
        about = ("file", project.name if project else "", f"{passage.path}:{passage.start_line}")
    else:
        record = hit.record
        address, title, text = link(f"/records/{record.id}"), record.body.content, hit.passage
        about = (record.body.kind, page.project_label(record.scope), f"#{record.id} by {record.author}")
    return {
        "address": address,
        "title": title,
        "about": about,
        "pieces": marked(excerpt(text, query, _EXCERPT_LENGTH), query),
        "ranked": hit.ranked,
        "parts": score_parts(hit.ranked, page.services.settings.fusion),
    }


def show_file(page: Page) -> Response:
    file = find_file(page.services.workspace, page.caller, page.text("path"))
    start = page.number("line", 0)
    html = render_markdown(
        file.read(), file.source.folder / file.relative, range(start, page.number("end", start) + 1)
    )
    owner = page.services.workspace.project_of(file.source)
    return page.render("file", path=file.relative, owner=owner.name if owner else "", html=html)
