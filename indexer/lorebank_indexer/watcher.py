"""Watching folders for file events. They are only hints: the periodic rescan finds whatever they miss."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lorebank_core.workspace import names
from lorebank_core.workspace.rules import IGNORE_FILE

log = logging.getLogger(__name__)

Watch = tuple[str, int]
"""A folder's path, and a number that changes when another folder may have taken its place."""

# On Linux a recursive watch spends the user's limit on node_modules and .git too.
_RECURSIVE = sys.platform != "linux"
_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 60.0
_POLLING = "so Lorebank polls for changes, and finds them some seconds later"


_RENEWAL_SECONDS = 5.0
_LIFETIME_SECONDS = 30.0
"""How long a polling notice holds without renewal, so that the notice of a killed process lapses."""


class Watcher:
    """Reports file events from a thread of its own, and starts again when watching fails.

    `on_events` gets the paths that changed, or None when events may have been missed.
    """

    def __init__(
        self,
        on_events: Callable[[set[str] | None], None],
        on_any: Callable[[set[str]], None] = lambda _: None,
    ) -> None:
        self._on_any = on_any
        """Hears of every path with an event, even an edit of code."""
        self._on_events = on_events
        self._watched: set[Watch] = set()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self.problem: str | None = None
        """Why there are no events. It names no path, so that any caller may see it."""

    def watch(self, roots: set[Watch], folders: set[Watch]) -> None:
        """Replaces what is watched: the roots where watches are recursive, or else the folders."""
        wanted = roots if _RECURSIVE else folders
        if wanted == self._watched:
            return
        self.stop()
        self._watched, self._stop = wanted, threading.Event()
        paths = sorted({path for path, _ in wanted if names.is_nameable(path)})
        self._thread = threading.Thread(
            target=self._run, args=(paths, self._stop, self._thread), name="watcher", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self, paths: list[str], stop: threading.Event, previous: threading.Thread | None) -> None:
        if previous:
            previous.join()  # Its watches count against the limit until it has ended.
        for changed in self._changes(paths, stop):
            self._on_events(changed)

    def _changes(self, paths: list[str], stop: threading.Event) -> Iterator[set[str] | None]:
        """Yields what `on_events` gets. A generator, so that its `except` covers watchfiles alone."""
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        pause = _FIRST_RETRY_SECONDS
        while paths and not stop.is_set():
            try:
                batches = watchfiles.watch(
                    *(path for path in paths if os.access(os.path.join(path, ""), os.R_OK)),
                    watch_filter=None,
                    debounce=300,
                    step=50,
                    stop_event=stop,
                    rust_timeout=200,
                    yield_on_timeout=True,
                    force_polling=False,
                    recursive=_RECURSIVE,
                    # On Linux this would hide every error, that of the limit too.
                    ignore_permission_denied=_RECURSIVE,
                )
                for number, batch in enumerate(batches):
                    if number == 0:
                        self._report(None)
                        pause = _FIRST_RETRY_SECONDS
                        yield None  # For what happened before the watches were in place.
                    if batch:
                        self._on_any({path for _, path in batch})
                    modified = watchfiles.Change.modified
                    if changed := {path for kind, path in batch if kind != modified or _is_read(path)}:
                        yield changed
            except (OSError, RuntimeError) as error:  # watchfiles does not export its own RuntimeError.
                # A folder that has just gone is no reason to warn, unless that keeps happening.
                if not isinstance(error, FileNotFoundError) or pause > 1:
                    self._report(error)
                yield None
                stop.wait(pause)
                pause = min(2 * pause, _LAST_RETRY_SECONDS)

    def _report(self, error: Exception | None) -> None:
        problem = _explain(error) if error else None
        if problem and problem != self.problem:
            log.warning("%s (%s)", problem, error)
        elif self.problem and not problem:
            log.info("File events work again")
        self.problem = problem


def _is_read(path: str) -> bool:
    """Whether it matters what is in a file, and not only that it is there."""
    name = os.path.basename(path)
    return names.may_be_note(name) or name == IGNORE_FILE


def _explain(error: Exception) -> str:
    if "watch limit" in str(error):
        return f"The limit on file watches is reached, {_POLLING}. Raise fs.inotify.max_user_watches."
    if "Too many open files" in str(error):
        return f"The limit on file watchers is reached, {_POLLING}. Raise fs.inotify.max_user_instances."
    return f"File events have failed, {_POLLING}. The log has the cause."


class PollingNotice:
    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / "polling.txt"
        self._renewal_at: float | None = None

    def publish(self, reason: str | None) -> None:
        """Renews the notice; call it every few seconds. None withdraws it, until another poller writes it."""
        try:
            if reason is None and self._renewal_at is not None:
                self._renewal_at = None
                self._file.unlink(missing_ok=True)
            elif reason and time.monotonic() >= (self._renewal_at or 0):
                self._renewal_at = time.monotonic() + _RENEWAL_SECONDS
                self._file.write_text(reason, encoding="utf-8")
        except OSError as error:
            log.debug("Cannot write %s: %s", self._file, error)  # The log has the reason itself.

    def read(self) -> str | None:
        try:
            is_current = time.time() - self._file.stat().st_mtime < _LIFETIME_SECONDS
            return self._file.read_text(encoding="utf-8") or None if is_current else None
        except FileNotFoundError:
            return None
