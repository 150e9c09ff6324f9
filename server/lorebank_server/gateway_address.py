"""The address of a gateway, as users give it."""

import re
from collections.abc import Mapping
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings, without_secrets

SIGN_IN_LINK_PATH = "/api/dashboard/sign-in-link"

NOT_BEGUN_HEADER = "Lorebank-Not-Begun"
"""Marks a gateway's refusal of a request that it has not begun, and that may therefore be sent again."""


def endpoint(settings: Settings, url: str) -> str:
    """A gateway's /mcp, with the options that these settings pass along."""
    options = {
        "project": settings.project,
        "toolsets": ",".join(settings.toolsets) if "toolsets" in settings.model_fields_set else None,
        "read_only": "true" if settings.read_only else None,
        "max_reply_tokens": settings.max_reply_tokens,
    }
    parts = _split(url)
    address = parts._replace(path=f"{root_of(parts.path)}/mcp").geturl()
    return with_options(address, {name: value for name, value in options.items() if value})


def options_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(_split(url).query, keep_blank_values=True))


def with_options(url: str, options: Mapping[str, object]) -> str:
    """The address with these options in its query. None takes one out."""
    kept = {name: value for name, value in {**options_of(url), **options}.items() if value is not None}
    return _split(url)._replace(query=urlencode(kept, errors="replace")).geturl()


def root_of(address: str) -> str:
    """An address without its transport's path, which users may or may not give."""
    return re.sub(r"(/(mcp|sse))?/*$", "", address)


def label_of(url: str) -> str:
    return f"The Lorebank server at {without_secrets(url)}"


def is_local(url: str) -> bool:
    return _split(url).hostname in ("localhost", "127.0.0.1", "::1")


def _split(url: str) -> SplitResult:
    try:
        if not url.isprintable():
            raise ValueError("it has a character that cannot be printed")
        return urlsplit(url)
    except ValueError as error:
        raise InvalidInputError(f"--url cannot be used: {error}.") from error
