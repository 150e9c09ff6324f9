"""Finding the folder of the client that started this process."""

import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from lorebank_core.git.checkout import project_checkout_around
from lorebank_core.git.client_folder import working_directory
from lorebank_core.system.container import is_container
from lorebank_core.values.client_folder import ClientFolder
from lorebank_server import client_folders
from lorebank_server.messages import Message, Request

_ROOTS_SECONDS = 0.25
"""How long to wait for a client's roots after asking. A later answer still counts once it arrives."""


class FolderFinder:
    """Finds the client's folder: from a hook, CLAUDE_PROJECT_DIR, the first root or the working directory,
    in that order.

    Where that is not the client's, Codex's own note of its checkout stands in.
    """

    def __init__(self, served: Sequence[Path] = ()) -> None:
        self._served = served
        self._root: str | None = None
        self._has_asked = False
        self._answered = threading.Event()
        self._wait_until = 0.0

    def expect_roots(self) -> None:
        self._answered.clear()
        self._wait_until = time.monotonic() + _ROOTS_SECONDS

    def take_roots(self, result: Message) -> None:
        self._root = client_folders.first_root(result)
        self._answered.set()

    def should_ask(self, request: Request) -> bool:
        """Whether a call is to be answered with the question for roots."""
        if client_folders.may_ask_for_roots(request) and (
            client_folders.moves_unannounced(request) or self._needs_roots()
        ):
            self._has_asked = True
            return True
        return False

    def folder(self, request: Request) -> ClientFolder | None:
        if sent := client_folders.sent_along(request):
            return sent
        if (left := self._wait_until - time.monotonic()) > 0:
            self._answered.wait(left)
        self._root = client_folders.answered_root(request) or self._root
        started_in = working_directory()
        if self._root and (not os.environ.get("CLAUDE_PROJECT_DIR") or _has_moved(started_in, self._root)):
            return ClientFolder(self._root)
        if (of_codex := client_folders.of_codex(request)) and is_container():
            return of_codex
        is_named = bool(os.environ.get("CLAUDE_PROJECT_DIR"))
        return ClientFolder(started_in, is_working_directory=not is_named) if started_in else None

    def _needs_roots(self) -> bool:
        """Whether the client's roots have not been asked for yet, and the working directory says nothing."""
        if self._has_asked or os.environ.get("CLAUDE_PROJECT_DIR"):
            return False
        folder = Path(working_directory() or "/")
        if is_container() and folder != Path.cwd():
            return True  # It was passed in as PWD, which clients leave stale.
        return not (project_checkout_around(folder) or any(each in folder.parents for each in self._served))


def _has_moved(started_in: str | None, root: str) -> bool:
    """Whether a client has gone on from where it started to a worktree of the same repository."""
    if started_in == root:
        return False
    before, now = (project_checkout_around(Path(each)) for each in (started_in or "/", root))
    if before and now:
        return before.root != now.root and before.common_folder == now.common_folder
    return not os.path.exists(root) and Path(started_in or "/") in Path(root).parents
