"""Each project's three context pages, as MCP resources."""

import re
from urllib.parse import quote, unquote

from mcp import types

from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import NotFoundError
from lorebank_core.values.caller import Caller

_PREFIX = "lorebank://projects/"
_ADDRESS = re.compile(rf"{_PREFIX}([^/]+)/([^/]+)")
_MARKDOWN = "text/markdown"


def list_pages(app: Lorebank, caller: Caller) -> types.ListResourcesResult:
    resources = [
        types.Resource(
            uri=f"{_PREFIX}{quote(page.project, safe='')}/{page.name}",
            name=f"{page.project}/{page.name}",
            title=f"{page.title}: {page.project}",
            mime_type=_MARKDOWN,
        )
        for page in app.context.pages(app.resolve(caller))
    ]
    return types.ListResourcesResult(resources=resources)


def page_templates(*, is_offered: bool) -> types.ListResourceTemplatesResult:
    """Clients ask for these whether or not a server has resources."""
    template = types.ResourceTemplate(
        uri_template=f"{_PREFIX}{{project}}/{{page}}",
        name="project-page",
        description="A project's knowledge.md, decisions.md or progress.md",
        mime_type=_MARKDOWN,
    )
    return types.ListResourceTemplatesResult(resource_templates=[template] if is_offered else [])


def read_page(app: Lorebank, caller: Caller, uri: str) -> types.ReadResourceResult:
    address = _ADDRESS.fullmatch(uri)
    if not address:
        raise NotFoundError(f"There is no such resource. Use {_PREFIX}PROJECT/PAGE, as in the list.")
    text = app.context.page(app.resolve(caller, unquote(address[1])), address[2])
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, mime_type=_MARKDOWN, text=text)]
    )
