"""Listing the files of a source, and what was passed over."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from lorebank_core.git.checkout import checkout_at
from lorebank_core.system.reading import describe_os_error
from lorebank_core.values.status import SkippedPath
from lorebank_core.workspace import names, prose, skipped
from lorebank_core.workspace.rules import FileFilter, FolderRules, Verdict
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.tracked import Tracked

# Deep enough for .kilocode/rules/memory-bank, without walking all of an ignored tree.
_MAX_IGNORED_DEPTH = 3
_MAX_SKIPPED = 200
_MAX_OPENED_TEXTS = 20


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """Why each path failed, keyed by relative path. A folder's ends in a slash; the root's is empty."""
    warnings: dict[str, str] = field(default_factory=dict)
    """Warnings about ignore files, keyed by absolute path."""
    skipped: dict[str, SkippedPath] = field(default_factory=dict)
    """What was passed over, keyed by absolute path."""
    unread: list[str] = field(default_factory=list)
    """Relative paths of prose that would count, if it were in a format that is read."""
    repositories: list[str] = field(default_factory=list)
    """Absolute paths of the clones and worktrees inside the source."""
    links: list[tuple[FolderRules, str]] = field(default_factory=list)
    """Links that are yet to be followed, each as its folder and its name."""
    linked_folders: list[str] = field(default_factory=list)
    """Relative paths of the folders that were listed through a link."""

    def add(self, other: "Listing") -> None:
        self.files += other.files
        self.failures |= other.failures
        self.warnings |= other.warnings
        self.skipped |= islice(other.skipped.items(), _MAX_SKIPPED - len(self.skipped))
        self.unread += other.unread
        self.repositories += other.repositories
        self.links += other.links
        self.linked_folders += other.linked_folders


@dataclass(slots=True)
class Visit:
    """One folder, without what is in its subfolders and behind its links."""

    rules: FolderRules
    found: Listing
    subfolders: list[str] = field(default_factory=list)
    is_listed: bool = False
    is_empty: bool = True
    """Whether the folder has no entries at all, as when a drive is not mounted."""


def walk(source: Source, below: str = "") -> Listing:
    """Lists the files that a source includes, each once; with `below`, only those under that path."""
    listing, walker = Listing(), Walker(source, below)
    for visit in walker.visits():
        listing.add(visit.found)
    listing.add(walker.follow(listing.links))
    return listing


def has_files(source: Source) -> bool:
    """Whether a source includes any file. It looks no further than the first."""
    walker, links = Walker(source), []
    for visit in walker.visits():
        if visit.found.files:
            return True
        links += visit.found.links
    return bool(walker.follow(links).files)


class Walker:
    """Lists a source's folders. It reads some of their rules only once, so keep it only briefly."""

    def __init__(self, source: Source, below: str = "") -> None:
        self._source = source
        self._below = below
        self._filter = FileFilter(source)
        self._found = Listing()
        self._linked: set[str] = set()
        """The real paths of what was taken through a link."""

    def visits(self) -> Iterator[Visit]:
        return self._with_subfolders(self.visit_root())

    def visit_root(self) -> Visit:
        self._found = Listing()
        return self._list(self._filter.folder(""))

    def visit(self, parent: FolderRules, name: str) -> Visit:
        """Looks at a subfolder, and lists it if anything in it could count."""
        self._found = Listing()
        folder = parent.enter(name)
        if folder.verdict is Verdict.REPOSITORY:
            self._note_repository(parent, folder)
        elif folder.verdict is Verdict.THIRD_PARTY:
            if parent.in_checkout and folder.has_tracked_notes:  # At the top, nobody expects it.
                self._skip(skipped.by_rule(folder.path, folder.verdict, folder.tracked))
        elif folder.is_open and _is_worth_listing(parent, folder) and self._is_nameable(parent, name):
            return self._list(folder)
        return Visit(folder, self._found)

    def follow(self, links: list[tuple[FolderRules, str]]) -> Listing:
        """Lists what a source's links add to it. They go together, since two may lead to one file."""
        listing = Listing()
        waiting = deque(sorted(links, key=lambda link: link[0].relative + link[1]))
        while waiting:
            folder, name = waiting.popleft()
            self._found = listing
            if not os.path.isdir(os.path.join(folder.path, name)):
                self._take_file(folder, name, is_linked=True)
            elif self._leads_to_more(folder, link := folder.enter(name)):
                self._found = Listing()
                for visit in self._with_subfolders(self._list(link)):
                    # Its files must be judged again, as files behind a link.
                    files, visit.found.files = visit.found.files, []
                    waiting += [(visit.rules, path.rpartition("/")[2]) for path in files] + visit.found.links
                    listing.add(visit.found)
                    if visit.is_listed:
                        listing.linked_folders.append(visit.rules.relative)
        return replace(listing, links=[])

    def _with_subfolders(self, top: Visit) -> Iterator[Visit]:
        yield top
        waiting = [(top.rules, name) for name in top.subfolders]
        while waiting:
            visit = self.visit(*waiting.pop())
            yield visit
            waiting += [(visit.rules, name) for name in visit.subfolders]

    def _list(self, folder: FolderRules) -> Visit:
        visit = Visit(folder, self._found)
        try:
            with os.scandir(folder.path) as found:
                entries = sorted(
                    (entry.name, entry.is_symlink(), entry.is_dir(follow_symlinks=False)) for entry in found
                )
        except (FileNotFoundError, NotADirectoryError):
            return visit
        except OSError as error:
            if folder.verdict is Verdict.INCLUDED:
                self._found.failures[folder.relative] = describe_os_error(error)
            return visit
        visit.is_listed, visit.is_empty = True, not entries
        self._found.warnings |= folder.warnings
        others = []
        for name, is_link, is_folder in entries:
            if self._below and not _is_on_the_way(folder.relative + name, self._below):
                continue
            if is_link:
                self._found.links.append((folder, name))
            elif is_folder:
                if not self._source.loose and name.lower() not in names.TOOL_FOLDERS:
                    visit.subfolders.append(name)
            elif names.may_be_note(name) and names.is_note(folder.telling_path(name)):
                self._take_file(folder, name, is_linked=False)
            elif prose.may_be_unread(name):
                others.append(name)
        self._note_unread(folder, others)
        return visit

    def _note_unread(self, folder: FolderRules, others: list[str]) -> None:
        """Notes unread prose. Plain text must be opened to tell, so only a folder's first few files are."""
        texts = [name for name in others if name.lower().endswith(".txt")]
        unopened = set(texts[_MAX_OPENED_TEXTS:])
        self._found.unread += [
            folder.relative + name
            for name in others
            if name not in unopened
            and names.is_nameable(name)
            and folder.judge_place(name) is Verdict.INCLUDED
            and prose.is_unread_prose(folder.telling_path(name), Path(folder.path, name))
        ]

    def _leads_to_more(self, parent: FolderRules, link: FolderRules) -> bool:
        """Whether a link leads to a folder that is in the source, and would not be listed by itself."""
        if link.verdict is Verdict.OFF_LIMITS:
            return False
        real = os.path.realpath(link.path)
        target = self._source.relative(Path(real))
        if target is None:
            is_expected = link.verdict is Verdict.INCLUDED or link.verdict is Verdict.REPOSITORY
            if is_expected and (parent.verdict is Verdict.INCLUDED or link.in_bank):
                self._skip(skipped.link_out(link.path))
            return False
        if link.verdict is not Verdict.INCLUDED or real in self._linked:
            return False
        self._linked.add(real)
        return self._filter.folder(target).verdict.is_hidden

    def _take_file(self, folder: FolderRules, name: str, *, is_linked: bool) -> None:
        verdict, relative = folder.judge(name), folder.relative + name
        if verdict.is_hidden:
            self._note_hidden(folder, name, verdict)
        elif verdict is Verdict.INCLUDED:
            if (not is_linked or self._counts_through_link(relative)) and self._is_nameable(folder, name):
                self._found.files.append(relative)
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
        self._found.repositories.append(folder.path)
        checkout = checkout_at(Path(folder.path))
        is_own_worktree = (
            checkout and parent.checkout and checkout.common_folder == parent.checkout.common_folder
        )
        if not is_own_worktree and parent.verdict is not Verdict.BUILD_OUTPUT:
            self._skip(skipped.by_rule(folder.path, folder.verdict, Tracked()))

    def _skip(self, what: SkippedPath) -> None:
        if len(self._found.skipped) < _MAX_SKIPPED and names.is_nameable(what.path + what.remedy):
            self._found.skipped[what.path] = what

    def _is_nameable(self, folder: FolderRules, name: str) -> bool:
        if names.is_nameable(name):
            return True
        readable = os.fsencode(folder.relative + name).decode(errors="backslashreplace")
        self._found.failures[readable] = "its name is not valid UTF-8; rename it"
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


def _is_on_the_way(relative: str, below: str) -> bool:
    return relative.startswith(below) or below.startswith(f"{relative}/")
