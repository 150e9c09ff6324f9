"""Finding the folder that a client works in."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from lorebank_core.git.checkout import project_checkout_around
from lorebank_core.git.client_folder import working_directory
from lorebank_core.git.remotes import plain_remote
from lorebank_core.system.container import is_container
from lorebank_core.values.client_folder import META_KEY, ClientFolder

log = logging.getLogger(__name__)

_Context = ServerRequestContext[Any, Any]

_ROOTS = "roots"
_ROOTS_SECONDS = 0.25
"""For how long after it was asked a client's answer is waited for. A later one still counts from then on."""
_CODEX_METADATA = "x-codex-turn-metadata"
# It changes its root in mid-conversation, when it enters a worktree, and does not say so.
_ASKED_EVERY_TIME = "claude-code"


class FolderFinder:
    """Tells the folder of one connection's calls, or with `is_shared` those of any client's over HTTP.

    In order: what the bridge or the hook sent along, CLAUDE_PROJECT_DIR, the client's first root, and
    the working directory. Where that is not the client's, Codex's own note of its checkout stands in.
    """

    def __init__(self, served: Sequence[Path] = (), *, is_shared: bool = False) -> None:
        self._served = served
        self._is_shared = is_shared
        self._root: str | None = None
        self._has_asked = False
        self._answered: anyio.Event | None = None
        self._wait_until = 0.0

    def attach(self, server: Server[Any]) -> None:
        """Has a server ask for the roots as soon as its client is ready, and again when they change."""
        if not self._is_shared:
            for method in ("notifications/initialized", "notifications/roots/list_changed"):
                server.add_notification_handler(method, types.NotificationParams, self._ask)

    def question(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        """The request for roots that precedes a call, in the protocol where a server cannot ask by itself.

        The call then waits for the answer, so it is made only where that is needed.
        """
        if (
            context.protocol_version < "2026"
            or not _offers_roots(context)
            or params.request_state
            or _sent_along(context)
        ):
            return None
        introduced = context.session.client_params
        is_changeable = introduced is not None and introduced.client_info.name == _ASKED_EVERY_TIME
        if not is_changeable and (self._is_shared or not self._needs_roots()):
            return None
        self._has_asked = True
        return types.InputRequiredResult(
            input_requests={_ROOTS: types.ListRootsRequest()}, request_state=_ROOTS
        )

    async def folder(self, context: _Context, params: types.CallToolRequestParams) -> ClientFolder | None:
        if sent := _sent_along(context):
            return sent
        answer = (params.input_responses or {}).get(_ROOTS)
        root = _first_root(answer) if isinstance(answer, types.ListRootsResult) else None
        if self._is_shared:
            return ClientFolder(root) if root else _of_codex(context)
        if self._answered and not self._answered.is_set():
            with anyio.CancelScope(deadline=self._wait_until):
                await self._answered.wait()
        self._root = root or self._root
        started_in = working_directory()
        if self._root and (not os.environ.get("CLAUDE_PROJECT_DIR") or _has_moved(started_in, self._root)):
            return ClientFolder(self._root)
        if is_container() and (of_codex := _of_codex(context)):
            return of_codex
        return ClientFolder(started_in) if started_in else None

    def _needs_roots(self) -> bool:
        """Whether they have not been asked for yet, and the working directory says nothing."""
        if self._has_asked or os.environ.get("CLAUDE_PROJECT_DIR"):
            return False
        folder = Path(working_directory() or "/")
        if is_container() and folder != Path.cwd():
            return True  # It was passed in as PWD, which clients leave stale.
        return not (project_checkout_around(folder) or any(each in folder.parents for each in self._served))

    async def _ask(self, context: _Context, params: object) -> None:
        if not _offers_roots(context):
            return
        self._answered = answered = anyio.Event()
        self._wait_until = anyio.current_time() + _ROOTS_SECONDS
        try:
            self._root = _first_root(
                await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            )
        except (MCPError, ValidationError) as error:
            log.debug("The client gave no roots: %s", error)
        finally:
            answered.set()


def _offers_roots(context: _Context) -> bool:
    capabilities = context.session.client_capabilities
    return capabilities is not None and capabilities.roots is not None


def _first_root(result: types.ListRootsResult) -> str | None:
    if not result.roots:
        return None
    address = urlsplit(str(result.roots[0].uri))
    # On this machine's own kind of system it is a path; any other is mapped later, from its address.
    path = url2pathname(address.path) if address.netloc in ("", "localhost") else str(result.roots[0].uri)
    return path if "\0" not in path else None


def _has_moved(started_in: str | None, root: str) -> bool:
    """Whether a client has gone on from where it started to a worktree of the same repository."""
    before, now = (project_checkout_around(Path(each)) for each in (started_in or "/", root))
    if before and now:
        return before.root != now.root and before.common_folder == now.common_folder
    return not os.path.exists(root) and Path(started_in or "/") in Path(root).parents


def _sent_along(context: _Context) -> ClientFolder | None:
    return _converted((context.meta or {}).get(META_KEY))


def _of_codex(context: _Context) -> ClientFolder | None:
    """The checkout that Codex names with each call."""
    metadata: Any = (context.meta or {}).get(_CODEX_METADATA)
    workspaces = metadata.get("workspaces") if isinstance(metadata, dict) else None
    if not isinstance(workspaces, dict) or len(workspaces) != 1:
        return None
    [(root, facts)] = workspaces.items()
    remotes = facts.get("associated_remote_urls") if isinstance(facts, dict) else None
    url = remotes.get("origin") if isinstance(remotes, dict) else None
    return _converted(
        {"path": root, "root": root, "remote": plain_remote(url) if isinstance(url, str) else None}
    )


def _converted(given: object) -> ClientFolder | None:
    try:
        return msgspec.convert(given, ClientFolder) if given else None
    except (msgspec.ValidationError, UnicodeError) as error:
        log.debug("Passed over a folder that a client sent: %s", error)
        return None
