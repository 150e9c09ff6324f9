"""Each project's three context pages, as MCP resources."""

import re
from urllib.parse import quote, unquote

from mcp import types

from lorebank_core.context.pages import PAGES, render_page
from lorebank_core.errors import NotFoundError
from lorebank_core.services import Services
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import GLOBAL

_PREFIX = "lorebank://projects/"
_ADDRESS = re.compile(rf"{_PREFIX}([^/]+)/([^/]+)")
_MARKDOWN = "text/markdown"


def list_pages(services: Services, caller: Caller) -> types.ListResourcesResult:
    names = [project.name for project in services.workspace.projects(caller)]
    names += [GLOBAL] * (GLOBAL in services.records.scopes.visible(caller))
    resources = [
        types.Resource(
            uri=f"{_PREFIX}{quote(name, safe='')}/{page}",
            name=f"{name}/{page}",
            title=f"{title}: {name}",
            mime_type=_MARKDOWN,
        )
        for name in names
        for page, (title, _) in PAGES.items()
    ]
    return types.ListResourcesResult(resources=resources)


def read_page(services: Services, caller: Caller, uri: str) -> types.ReadResourceResult:
    address = _ADDRESS.fullmatch(uri)
    scope = services.records.scopes.of_call(caller, unquote(address[1])) if address else None
    if not (address and scope and address[2] in PAGES):
        raise NotFoundError(
            f"There is no such resource. Use {_PREFIX}PROJECT/ and one of {', '.join(PAGES)}."
        )
    text = render_page(
        services.records.queries, scope, services.records.scopes.name_of(scope) or "", address[2]
    )
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=text)]
    )
