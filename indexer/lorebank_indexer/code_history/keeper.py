"""Keeping one checkout's timeline current."""

import os
import secrets
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from lorebank_core.code_history.timeline import Past, Timeline, WorkingTree
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.program import GitError
from lorebank_core.progress import TimelineProgress
from lorebank_core.system.memory import release_free_memory
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.cache import HistoryCache

if TYPE_CHECKING:
    from lorebank_indexer.code_history.head import Head

_MOST_PLAIN_FILES = 20_000
_NO_REPOSITORY = "it is in no git repository"
_WORKING_WITHOUT = "so dates are the files' own, and nothing is compared with earlier code"
_PARTIAL = "it is a partial clone, so the names that earlier commits removed may be unknown"
_SHALLOW = (
    "it is a shallow clone, so older lines have the date of its first commit and earlier removals are "
    "unknown; `git fetch --unshallow` mends that"
)


class FolderKeeper:
    """Keeps the timeline of a folder that has no history. Such a timeline only lists the files."""

    def __init__(self, root: Path, *, lists_files: bool = True) -> None:
        self.root = root
        self._lists_files = lists_files
        self._stamp = ""
        self.timeline: Timeline | None = None
        self.progress = TimelineProgress()
        self.cost = 0.0
        """The seconds that the latest look at the disk took."""

    def has_moved_on(self) -> bool:
        """Whether the timeline is known to be behind. It is quick to tell."""
        return not self.progress.is_complete

    def update(self) -> Iterator[None]:
        """Makes the timeline current, with a pause after each piece of long work."""
        self._list_files(f"{_NO_REPOSITORY}, {_WORKING_WITHOUT}")
        yield from ()

    def limits(self) -> list[str]:
        """What can be told without reading any history."""
        return [f"{_NO_REPOSITORY}, {_WORKING_WITHOUT}"]

    def give_up(self, reason: str) -> None:
        self._publish(Past(), WorkingTree(), time.time(), [f"{reason}, {_WORKING_WITHOUT}"])

    def _list_files(self, limit: str) -> None:
        began = time.time()
        files = sorted(islice(_files_below(self.root), _MOST_PLAIN_FILES)) if self._lists_files else []
        # Of a part of the files, it could not be said that only one has a name.
        self._publish(Past(), WorkingTree(files if len(files) < _MOST_PLAIN_FILES else []), began, [limit])

    def _publish(
        self, past: Past, tree: WorkingTree, began: float, limits: list[str], *, is_complete: bool = True
    ) -> None:
        last = self.timeline
        if last is None or (last.stamp, last.past, last.tree) != (self._stamp, past, tree):
            last = Timeline(secrets.token_hex(8), str(self.root), past, tree, self._stamp).prepare()
        self.timeline = last
        self.progress = TimelineProgress(last.version, past.head, is_complete, began, limits)
        self.cost = time.time() - began


class CheckoutKeeper(FolderKeeper):
    """Keeps a checkout's timeline. `holder` is the source, if any, that keeps the commits as memory."""

    def __init__(self, checkout: Checkout, holder: Source | None, cache: HistoryCache) -> None:
        # These need numpy, which is slow to load.
        from lorebank_indexer.code_history.head import Head
        from lorebank_indexer.code_history.history_reader import HistoryReader
        from lorebank_indexer.code_history.working_tree import WorkingTreeScanner

        super().__init__(checkout.root)
        self._checkout = checkout
        self._reader = HistoryReader(checkout, holder, cache)
        self._scanner = WorkingTreeScanner(checkout)
        self._head = Head()
        self._tried: str | None = None

    def has_moved_on(self) -> bool:
        if self._checkout.stamp() != self._stamp:
            return True
        return self._reader.key_of(self._checkout.commit() or "") != self._tried

    def update(self) -> Iterator[None]:
        self._stamp, commit = self._checkout.stamp(), self._checkout.commit()
        self._tried = key = self._reader.key_of(commit or "")
        try:
            self._require_git_folder()
            if key == self._head.key:
                self._scan(self._head)
                return
            for head in self._reader.read(commit, self._head):
                if head:
                    self._head = head
                    self._scan(head)
                yield
            release_free_memory()
        except GitError as error:
            if self._checkout.stamp() == self._stamp:  # Otherwise git was at work meanwhile.
                self._list_files(f"{error}, {_WORKING_WITHOUT}")

    def limits(self) -> list[str]:
        try:
            self._require_git_folder()
            self._checkout.git("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
        except GitError as error:
            return [f"{error}, {_WORKING_WITHOUT}"]
        return self._limits_of(self._reader.stored())

    def _require_git_folder(self) -> None:
        if not os.path.isdir(self._checkout.git_folder):
            raise GitError("its git folder is not here (mount the main clone too)")

    def _scan(self, head: "Head") -> None:
        began = time.time()
        tree = self._scanner.scan(head)
        self._publish(head.past, tree, began, self._limits_of(head), is_complete=bool(head.key))

    def _limits_of(self, head: "Head") -> list[str]:
        limits = head.past.limits or ([_PARTIAL] if self._checkout.is_partial() and not head.key else [])
        return [_SHALLOW, *limits] if self._checkout.is_shallow() else limits


def _files_below(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [
            each for each in folders if each.lower() not in names.TOOL_FOLDERS | names.BUILD_FOLDERS
        ]
        prefix = Path(folder).relative_to(root).as_posix()
        paths = (name if prefix == "." else f"{prefix}/{name}" for name in files)
        yield from filter(names.is_nameable, paths)
