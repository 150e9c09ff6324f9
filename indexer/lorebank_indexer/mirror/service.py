"""Looking at every remote, again and again, and noting what came of it."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from lorebank_core.errors import ConflictError, InvalidInputError
from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.mirror_state import (
    LET_GO,
    OWN_FOLDER,
    lock_file,
    mirrors_in,
    state_file,
    warning_about,
    work_folder,
)
from lorebank_core.git.program import GitError
from lorebank_core.settings import Settings
from lorebank_core.system.atomic_write import atomic_write
from lorebank_core.system.removing import remove_folder
from lorebank_core.system.user_folders import make_data_folder_around
from lorebank_core.values.status import MirrorStatus
from lorebank_core.values.times import timestamp
from lorebank_indexer.mirror import clone
from lorebank_indexer.mirror.children import StoppedError
from lorebank_indexer.mirror.program import git_for, read_tokens
from lorebank_indexer.mirror.remotes import Remote, folders_for

log = logging.getLogger(__name__)

_AT_ONCE = 8
_GRACE_SECONDS = 600
_STOPPING_SECONDS = 5


class Mirror:
    """The one process that keeps a folder's clones."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        remotes = [Remote.parse(text, number) for number, text in enumerate(settings.git_remote, start=1)]
        if not remotes:
            raise InvalidInputError("Give the repositories with --git-remote URL, or URL#BRANCH.")
        if checkout_at(folder):
            raise InvalidInputError(f"{folder} is a repository. Give a folder that is to hold the clones.")
        read_tokens(settings)  # A wrong file is an error now.
        make_data_folder_around(folder, settings.data_dir)
        self._settings = settings
        self._own = folder / OWN_FOLDER
        self._stopping = threading.Event()
        self._turns = threading.Semaphore(_AT_ONCE)
        self._lock = FileLock(lock_file(folder), timeout=0, thread_local=False)
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._clones = folders_for(remotes, folder)
            self._states = {Path(each.path): each for each in mirrors_in(folder)}
            for remote, path in self._clones.items():
                if path not in self._states:
                    self._note(
                        MirrorStatus(str(path), remote.url, remote.branch, problem="it is being cloned")
                    )
            for path in self._states.keys() - self._clones.values():
                self._let_go(path)
        except Timeout as error:
            raise ConflictError(f"Another `lorebank mirror` keeps {folder}.") from error
        except OSError as error:
            raise InvalidInputError(
                f"Cannot write to {folder}: {error.strerror}. Give another DIR."
            ) from error

    def update_all(self) -> list[MirrorStatus]:
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            try:
                return list(threads.map(self._update, self._clones))
            finally:
                self._stopping.set()  # After a signal, the pool would wait for every fetch.

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """Keeps the clones current meanwhile. Each has a thread, so that a slow one delays no other."""
        threads = [
            threading.Thread(target=self._keep, args=(remote,), name="mirror", daemon=True)
            for remote in self._clones
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            deadline = time.monotonic() + _STOPPING_SECONDS
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))

    def _keep(self, remote: Remote) -> None:
        seconds = self._settings.mirror_seconds
        with suppress(StoppedError):
            while not self._stopping.is_set():
                with self._turns:
                    self._update(remote, next_within=seconds + _GRACE_SECONDS)
                self._stopping.wait(seconds)

    def _update(self, remote: Remote, next_within: float | None = None) -> MirrorStatus:
        path = self._clones[remote]
        before = self._states[path]
        try:
            with git_for(remote, self._settings, self._own / "known_hosts", self._stopping) as git:
                commit = clone.update(git, remote, path)
            state = replace(before, commit=commit, current_at=timestamp(), problem=None)
        except (GitError, InvalidInputError, OSError) as error:
            state = replace(before, problem=str(error).rstrip("."))
        if next_within:
            if state.problem and state.problem != before.problem:
                log.warning("%s: %s.", path, warning_about(state))
            elif not state.problem and (before.problem or state.commit != before.commit):
                log.info("%s is at %s", path, state.commit)
        overdue_at = timestamp(datetime.now(UTC) + timedelta(seconds=next_within)) if next_within else None
        state = replace(state, overdue_at=overdue_at)
        try:
            self._note(state)
        except OSError as error:  # The old note will be overdue.
            log.error("Cannot write %s: %s", state_file(path), error.strerror)
        return state

    def _let_go(self, path: Path) -> None:
        """A clone that is no longer asked for may be the last copy, so removing it is left to a person."""
        if path.exists():
            self._note(replace(self._states[path], problem=LET_GO, overdue_at=None))
        else:
            remove_folder(work_folder(path))
            state_file(path).unlink()

    def _note(self, state: MirrorStatus) -> None:
        self._states[Path(state.path)] = state
        with atomic_write(state_file(Path(state.path))) as draft:
            draft.write_bytes(msgspec.json.encode(state))
            draft.chmod(0o644)  # The readers may run as another user.
