"""What a client's requests tell of the folder that it works in."""

import logging
import os
from urllib.parse import unquote, urlsplit

import msgspec

from lorebank_core.git.remotes import plain_remote
from lorebank_core.values.client_folder import META_KEY, ClientFolder
from lorebank_server.messages import Message, Request, object_at

log = logging.getLogger(__name__)

_ROOTS = "roots"
_CODEX_METADATA = "x-codex-turn-metadata"

ROOTS_QUESTION: Message = {
    "resultType": "input_required",
    "inputRequests": {_ROOTS: {"method": "roots/list"}},
    "requestState": _ROOTS,
}
"""The result that has a client repeat its call with its roots."""


def may_ask_for_roots(request: Request) -> bool:
    """The call then waits for the answer, so the question is put only where that is needed."""
    is_repeated = bool(request.params.get("requestState"))
    return request.is_stateless and request.offers_roots and not is_repeated and not sent_along(request)


def moves_unannounced(request: Request) -> bool:
    """Claude Code changes its root in mid-conversation, when it enters a worktree, and does not say so."""
    return request.client == "claude-code"


def told_folder(request: Request) -> ClientFolder | None:
    """Returns the folder that a request reports, for a client whose machine we cannot see."""
    root = answered_root(request)
    return sent_along(request) or (ClientFolder(root) if root else of_codex(request))


def sent_along(request: Request) -> ClientFolder | None:
    """Returns the client's folder if the bridge or the hook put it in the request's `_meta`."""
    return _converted(request.meta.get(META_KEY))


def answered_root(request: Request) -> str | None:
    return first_root(object_at(object_at(request.params, "inputResponses"), _ROOTS))


def first_root(result: Message) -> str | None:
    try:
        uri = result["roots"][0]["uri"]
        address = urlsplit(uri)
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    if address.scheme != "file":
        return None
    # On this machine's own kind of system it is a path; any other is mapped later, from its address.
    path: str = _local_path(address.path) if address.netloc in ("", "localhost") else uri
    return path if "\0" not in path else None


def of_codex(request: Request) -> ClientFolder | None:
    """The checkout that Codex names with each call."""
    workspaces = object_at(object_at(request.meta, _CODEX_METADATA), "workspaces")
    if len(workspaces) != 1:
        return None
    [root] = workspaces
    url = object_at(object_at(workspaces, root), "associated_remote_urls").get("origin")
    return _converted(
        {"path": root, "root": root, "remote": plain_remote(url) if isinstance(url, str) else None}
    )


def _local_path(quoted: str) -> str:
    if os.name != "nt":
        return unquote(quoted)
    from urllib.request import url2pathname  # Slow to import.

    return url2pathname(quoted)


def _converted(given: object) -> ClientFolder | None:
    try:
        return msgspec.convert(given, ClientFolder) if given else None
    except (msgspec.ValidationError, UnicodeError) as error:
        log.debug("Passed over a folder that a client sent: %s", error)
        return None
