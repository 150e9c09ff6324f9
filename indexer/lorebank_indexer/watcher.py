"""File events. They are only hints: the periodic rescan finds whatever they miss."""

import logging
import os
import sys
import threading
from collections.abc import Callable

from lorebank_core.workspace.discovery import is_nameable

log = logging.getLogger(__name__)

# On Linux a recursive watch spends the user's limit on node_modules and .git too.
_RECURSIVE = sys.platform != "linux"
_RETRY_SECONDS = 1.0


class Watcher:
    def __init__(self, on_events: Callable[[set[str] | None], None]) -> None:
        """`on_events` gets the paths that changed, or None when events may have been missed."""
        self._on_events = on_events
        self._watched: set[tuple[str, int]] = set()
        self._stop = threading.Event()
        self.is_broken = False

    def watch(self, roots: list[str], folders: list[str]) -> None:
        # A folder that was deleted and made again needs a new watch, which its inode gives away.
        wanted = {(path, inode) for path in (roots if _RECURSIVE else folders) if (inode := _inode(path))}
        if wanted != self._watched:
            self.stop()
            self._watched, self._stop = wanted, threading.Event()
            if paths := [path for path, _ in wanted]:
                threading.Thread(
                    target=self._run, args=(paths, self._stop), name="watcher", daemon=True
                ).start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, paths: list[str], stop: threading.Event) -> None:
        import watchfiles
        from watchfiles._rust_notify import WatchfilesRustInternalError

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        while not stop.is_set():
            try:
                batches = watchfiles.watch(
                    *filter(os.path.isdir, paths),
                    watch_filter=None,
                    debounce=300,
                    step=50,
                    stop_event=stop,
                    rust_timeout=200,
                    yield_on_timeout=True,
                    force_polling=False,
                    recursive=_RECURSIVE,
                    ignore_permission_denied=True,
                )
                for number, batch in enumerate(batches):
                    if number == 0:
                        self.is_broken = False
                        self._on_events(None)  # For what happened before the watches were in place.
                    elif batch:
                        self._on_events({path for _, path in batch})
            except (OSError, WatchfilesRustInternalError) as error:
                if not self.is_broken and not isinstance(error, FileNotFoundError):
                    log.warning("File events failed (%s); polling until they work again", error)
                self.is_broken = True
                stop.wait(_RETRY_SECONDS)
                self._on_events(None)


def _inode(path: str) -> int | None:
    try:
        return (os.stat(path).st_ino or 1) if is_nameable(path) else None
    except OSError:
        return None
