"""Listing the files of a source, and what was passed over."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from lorebank_core.git.checkout import checkout_at
from lorebank_core.system.reading import describe_os_error
from lorebank_core.values.status import SkippedPath
from lorebank_core.workspace import names, skipped
from lorebank_core.workspace.rules import FileFilter, FolderRules, Verdict
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.tracked import Tracked

# Deep enough for .kilocode/rules/memory-bank, without walking all of an ignored tree.
_MAX_IGNORED_DEPTH = 3
_MAX_SKIPPED = 200


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Absolute paths of the folders that were listed."""
    failures: dict[str, str] = field(default_factory=dict)
    """Reasons by relative path. A folder's path ends in a slash; the root's is empty."""
    skipped: dict[str, SkippedPath] = field(default_factory=dict)
    """By absolute path."""
    repositories: list[str] = field(default_factory=list)
    """Absolute paths of the clones and worktrees inside the source."""
    is_empty: bool = True
    """Nothing at all is in the root, as when a drive is not mounted."""


def walk(source: Source, below: str = "") -> Listing:
    """Lists the files that a source includes, each once; with `below`, only those under that path."""
    walker = _Walker(source, below)
    while walker.step():
        pass
    return walker.listing


def has_files(source: Source) -> bool:
    """Whether a source includes any file. It looks no further than the first."""
    walker = _Walker(source, "")
    while not walker.listing.files and walker.step():
        pass
    return bool(walker.listing.files)


class _Walker:
    """Lists a source, one folder at a time."""

    def __init__(self, source: Source, below: str) -> None:
        self.listing = Listing()
        self._source = source
        self._below = below
        self._filter = FileFilter(source)
        self._waiting = [(self._filter.folder(""), False)]
        """Folders, each with whether a link has led to it."""
        self._linked: set[str] = set()
        """The real paths of what was taken through a link."""

    def step(self) -> bool:
        """Lists one more folder. False when none was left."""
        if not self._waiting:
            return False
        folder, is_behind_link = self._waiting.pop()
        for name, is_folder, is_link in self._entries(folder):
            relative = folder.relative + name
            if not (relative.startswith(self._below) or self._below.startswith(f"{relative}/")):
                continue
            if is_folder:
                self._take_folder(folder, name, is_link, is_behind_link)
            else:
                self._take_file(folder, name, is_link or is_behind_link)
        return True

    def _entries(self, folder: FolderRules) -> list[tuple[str, bool, bool]]:
        try:
            with os.scandir(folder.path) as found:
                entries = sorted((entry.name, _is_folder(entry), entry.is_symlink()) for entry in found)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            if folder.verdict is Verdict.INCLUDED:
                self.listing.failures[folder.relative] = describe_os_error(error)
            return []
        self.listing.folders.append(folder.path)
        if entries:
            self.listing.is_empty = False
        return entries

    def _take_folder(self, parent: FolderRules, name: str, is_link: bool, is_behind_link: bool) -> None:
        folder = parent.enter(name)
        if folder.verdict is Verdict.OFF_LIMITS:
            return
        if is_link:
            self._follow(parent, folder)
        elif folder.verdict is Verdict.REPOSITORY:
            self._note_repository(parent, folder)
        elif folder.verdict is Verdict.THIRD_PARTY:
            if parent.in_checkout and folder.has_tracked_notes:  # At the top, nobody expects it.
                self._skip(skipped.by_rule(folder.path, folder.verdict, folder.tracked))
        elif _is_worth_listing(parent, folder) and self._is_nameable(parent, name):
            self._waiting.append((folder, is_behind_link))

    def _follow(self, parent: FolderRules, link: FolderRules) -> None:
        """Follows a link to a folder, if that is in the source and would not be listed by itself."""
        real = os.path.realpath(link.path)
        target = self._source.relative(Path(real))
        if target is None:
            is_expected = link.verdict is Verdict.INCLUDED or link.verdict is Verdict.REPOSITORY
            if is_expected and (parent.verdict is Verdict.INCLUDED or link.in_bank):
                self._skip(skipped.link_out(link.path))
        elif (
            link.verdict is Verdict.INCLUDED
            and self._filter.folder(target).verdict.is_hidden
            and real not in self._linked
        ):
            self._linked.add(real)
            self._waiting.append((link, True))

    def _take_file(self, folder: FolderRules, name: str, is_linked: bool) -> None:
        verdict, relative = folder.judge(name), folder.relative + name
        if verdict.is_hidden:
            self._note_hidden(folder, name, verdict)
        elif verdict is Verdict.INCLUDED:
            if (not is_linked or self._counts_through_link(relative)) and self._is_nameable(folder, name):
                self.listing.files.append(relative)
        elif is_linked and names.is_bank_name(name):
            self._skip(skipped.link_out(os.path.join(folder.path, name)))  # Its folder is gone.

    def _counts_through_link(self, relative: str) -> bool:
        path = str(self._source.folder / relative)
        real = os.path.realpath(path)
        if self._source.relative(Path(real)) is None or not os.path.exists(real):
            self._skip(skipped.link_out(path))
            return False
        if real in self._linked or not self._filter.includes(relative):
            return False
        self._linked.add(real)
        return True

    def _note_hidden(self, folder: FolderRules, name: str, verdict: Verdict) -> None:
        """Names a note that is left out, or its outermost hidden folder if git tracks nothing there."""
        path = os.path.join(folder.path, name)
        while folder.verdict.is_hidden and not folder.has_tracked_notes:
            path, verdict = folder.path, folder.verdict
            folder = self._filter.folder(folder.relative.removesuffix("/").rpartition("/")[0])
        self._skip(skipped.by_rule(path, verdict, folder.tracked))

    def _note_repository(self, parent: FolderRules, folder: FolderRules) -> None:
        self.listing.repositories.append(folder.path)
        checkout = checkout_at(Path(folder.path))
        is_own_worktree = (
            checkout and parent.checkout and checkout.common_folder == parent.checkout.common_folder
        )
        if not is_own_worktree and parent.verdict is not Verdict.BUILD_OUTPUT:
            self._skip(skipped.by_rule(folder.path, folder.verdict, Tracked()))

    def _skip(self, what: SkippedPath) -> None:
        if len(self.listing.skipped) < _MAX_SKIPPED and names.is_nameable(what.path + what.remedy):
            self.listing.skipped[what.path] = what

    def _is_nameable(self, folder: FolderRules, name: str) -> bool:
        if names.is_nameable(name):
            return True
        readable = os.fsencode(folder.relative + name).decode(errors="backslashreplace")
        self.listing.failures[readable] = "its name is not valid UTF-8; rename it"
        return False


def _is_worth_listing(parent: FolderRules, folder: FolderRules) -> bool:
    """Whether an open folder may hold notes that count, a bank, or notes that a user would miss."""
    if folder.verdict is Verdict.INCLUDED or folder.has_tracked_notes:
        return True
    if folder.verdict is Verdict.IGNORED:
        return folder.relative.count("/") < _MAX_IGNORED_DEPTH
    # A folder such as docs/build may be somebody's notes, unless git ignores it too.
    is_in_included = bool(parent.relative) and parent.verdict is Verdict.INCLUDED
    return is_in_included and (bool(folder.tracked.problem) or not parent.ignores_path(folder.relative))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False  # A link that leads in a circle, or where we may not look.
