"""Watching folders for file events. They are only hints: the periodic rescan finds whatever they miss."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator

from lorebank_core.workspace.names import is_nameable

log = logging.getLogger(__name__)

# On Linux a recursive watch spends the user's limit on node_modules and .git too.
_RECURSIVE = sys.platform != "linux"
_RETRY_SECONDS = 1.0


class Watcher:
    """Reports file events from a thread of its own, and starts again when watching fails.

    `on_events` gets the paths that changed, or None when events may have been missed.
    """

    def __init__(self, on_events: Callable[[set[str] | None], None]) -> None:
        self._on_events = on_events
        self._watched: set[tuple[str, int]] = set()
        self._stop = threading.Event()
        self.is_broken = False

    def watch(self, roots: list[str], folders: list[str]) -> None:
        """Replaces what is watched: the roots where watches are recursive, or else every folder."""
        candidates = roots if _RECURSIVE else folders
        # A folder that was deleted and made again needs a new watch, which its inode gives away.
        wanted = {(path, inode) for path in candidates if (inode := _inode(path))}
        if wanted == self._watched:
            return
        self.stop()
        self._watched, self._stop = wanted, threading.Event()
        if wanted:
            paths = [path for path, _ in wanted]
            threading.Thread(target=self._run, args=(paths, self._stop), name="watcher", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, paths: list[str], stop: threading.Event) -> None:
        for changed in self._changes(paths, stop):
            self._on_events(changed)

    def _changes(self, paths: list[str], stop: threading.Event) -> Iterator[set[str] | None]:
        """Yields what `on_events` gets. A generator, so that its `except` covers watchfiles alone."""
        import watchfiles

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
                        yield None  # For what happened before the watches were in place.
                    elif batch:
                        yield {path for _, path in batch}
            except (OSError, RuntimeError) as error:  # watchfiles does not export its own RuntimeError.
                if not self.is_broken and not isinstance(error, FileNotFoundError):
                    log.warning("File events failed (%s); polling until they work again", error)
                self.is_broken = True
                stop.wait(_RETRY_SECONDS)
                yield None


def _inode(path: str) -> int | None:
    if not is_nameable(path):
        return None
    try:
        return os.stat(path).st_ino or 1
    except OSError:
        return None
