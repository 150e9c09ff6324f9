"""The visitor's own conversations."""

from starlette.responses import Response

from lorebank_core.values.conversations import Exchange
from lorebank_server.dashboard.page import Page
from lorebank_server.dashboard.rendering import render_markdown

PAGE_SIZE = 30

_PAGE_CHARACTERS = 60_000
_SHARED_PROMPT_LENGTH = 1000


def browse(page: Page) -> Response:
    number = max(page.number("page", 1), 1)
    found = page.app.conversations.latest(
        page.filtered_call, PAGE_SIZE + 1, min(number - 1, 1 << 32) * PAGE_SIZE
    )
    return page.render(
        "conversations",
        listed=found[:PAGE_SIZE],
        number=number,
        has_more=len(found) > PAGE_SIZE,
        status=page.app.conversations.status(page.call),
    )


def show(page: Page) -> Response:
    address = "/".join(page.request.path_params.values())
    shown = page.app.conversations.page(page.call, address, _PAGE_CHARACTERS)
    rows = [
        {
            "position": at,
            "exchange": each,
            "replies": list(map(render_markdown, each.replies)),
            "draft": _as_record(each),
        }
        for at, each in enumerate(shown.exchanges, start=shown.first)
    ]
    return page.render("conversation", stored=shown.stored, rows=rows)


def forget(page: Page) -> Response:
    conversations = page.app.conversations
    conversations.forget(page.call, conversations.rules_for(page.call, [page.request.path_params["id"]]))
    return page.go("/conversations")


def _as_record(exchange: Exchange) -> str:
    """Returns a draft record for the user to edit: the exchange's prompt and its last reply."""
    return "\n\n".join(filter(None, [exchange.prompt[:_SHARED_PROMPT_LENGTH], *exchange.replies[-1:]]))
