"""A project's files, and reading a file or a commit."""

from itertools import groupby
from pathlib import Path

from starlette.responses import Response

from lorebank_server.dashboard.page import OWN_SCHEME, Page
from lorebank_server.dashboard.rendering import render_markdown

PAGE_SIZE = 100


def browse(page: Page) -> Response:
    name, number = page.chosen_project(), max(page.number("page", 1), 1)
    call = page.project_call()
    if not call.scope:
        return page.render("choose", title="Files", path="/files")
    found = page.app.browsing.notes(call, page.text("name"), PAGE_SIZE, (number - 1) * PAGE_SIZE)
    folders = groupby(found.notes, key=lambda note: note.name.rpartition("/")[0])
    return page.render(
        "files",
        project=name,
        folders=[(folder, list(notes)) for folder, notes in folders],
        total=found.total,
        number=number,
        has_more=number * PAGE_SIZE < found.total,
        notices=call.notices,
    )


def show_file(page: Page) -> Response:
    document = page.app.search.read(page.call, page.text("path"))
    start = page.number("line", 0)
    html = render_markdown(document.text, Path(document.address), range(start, page.number("end", start) + 1))
    is_file = not document.address.startswith(OWN_SCHEME)
    note = page.app.browsing.note(page.call, page.text("path")) if is_file else None
    return page.render("file", path=document.name, project=document.project or "", html=html, note=note)


def show_commit(page: Page) -> Response:
    document = page.app.search.read(page.call, f"{OWN_SCHEME}commits/{page.request.path_params['id']}")
    subject, _, rest = document.text.partition("\n")
    return page.render(
        "commit", name=document.name, project=document.project or "", subject=subject, text=rest.strip()
    )
