"""Addressing a gateway, and reading its answers. Without the MCP SDK, which is slow to import."""

import re
import ssl
from pathlib import Path
from typing import Any

import httpx

from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.settings import Settings, without_secrets
from lorebank_core.text import one_line


class RemoteError(RefusedError):
    """The gateway's own JSON-RPC error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def endpoint(settings: Settings, url: str) -> httpx.URL:
    """Its /mcp, with the options that these settings pass along."""
    options = {
        "project": settings.project,
        "toolsets": ",".join(settings.toolsets) if "toolsets" in settings.model_fields_set else None,
        "read_only": "true" if settings.read_only else None,
    }
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise InvalidInputError(f"--url cannot be used: {error}.") from error
    given = {name: value for name, value in options.items() if value}
    return address.copy_with(path=f"{root_of(address.path)}/mcp").copy_merge_params(given)


def root_of(address: str) -> str:
    """Users give a gateway's address with or without a transport's path."""
    return re.sub(r"(/(mcp|sse))?/*$", "", address)


def label_of(url: str) -> str:
    return f"The Lorebank server at {without_secrets(url)}"


def is_local(url: httpx.URL) -> bool:
    return url.host in ("localhost", "127.0.0.1", "::1")


def http_options(url: httpx.URL, token: str | None, ca_file: Path | None) -> dict[str, Any]:
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InvalidInputError("LOREBANK_TOKEN has characters that no token has. Copy it again.")
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    return {
        "headers": {"Accept": "application/json, text/event-stream", **bearer},
        "verify": _trust(ca_file) if url.scheme == "https" else False,
        "trust_env": not is_local(url),
    }


def result_of(response: httpx.Response, label: str) -> Any:
    if response.status_code == 401:
        raise RefusedError(
            f"{label} needs a valid token. Set LOREBANK_TOKEN to one that is not revoked or expired."
        )
    try:
        answer = response.json()
        if "error" not in answer:
            return answer["result"]
        code, message = int(answer["error"]["code"]), str(answer["error"]["message"])
    except (ValueError, KeyError, TypeError) as error:
        said = one_line(response.text) or response.reason_phrase
        raise RefusedError(f"{label} answered {response.status_code}: {said}") from error
    raise RemoteError(code, message)


def _trust(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise InvalidInputError(f"--ca-file {ca_file} is no readable PEM certificate: {error}") from error
    return context
