"""Choosing the folders to watch or to poll: those with notes, and a bounded number near them."""

from collections import deque
from dataclasses import dataclass, field

from lorebank_core.workspace import names
from lorebank_core.workspace.rules import Verdict
from lorebank_indexer.folder_tree import FolderTree, split_folder
from lorebank_indexer.watcher import Watch

MAX_OTHER_FOLDERS = 1000
"""The most folders without notes that are watched, over all sources together."""


@dataclass
class WatchPlan:
    with_notes: dict[FolderTree, set[str]] = field(default_factory=dict)
    """The folders that hold notes, and those above them."""
    others: dict[FolderTree, set[str]] = field(default_factory=dict)
    parents: set[str] = field(default_factory=set)
    """The absolute paths of the folders in which sources appear."""
    versions: list[int] = field(default_factory=list)

    def is_for(self, trees: list[FolderTree], parents: set[str]) -> bool:
        return self.parents == parents and self.versions == [tree.version for tree in trees]

    def of(self, tree: FolderTree) -> set[str]:
        return self.with_notes.get(tree, {""}) | self.others.get(tree, set())

    @property
    def roots(self) -> set[Watch]:
        own = {(tree.source.path, tree.serial_of("")) for tree in self.with_notes}
        return own | {(parent, 0) for parent in self.parents}

    @property
    def watches(self) -> set[Watch]:
        return self.roots | {
            (tree.path_of(folder), tree.serial_of(folder))
            for tree in self.with_notes
            for folder in self.of(tree)
        }


def plan_watches(trees: list[FolderTree], parents: set[str]) -> WatchPlan:
    with_notes = {tree: _folders_with_notes(tree) for tree in trees}
    others: dict[FolderTree, set[str]] = {tree: set() for tree in trees}
    # A new folder is where a note is most likely to be written next. Then come the nearest to any note.
    new = [(tree, folder) for tree in trees for folder in reversed(tree.new_folders)]
    near = [
        (tree, subfolder)
        for tree in trees
        for folder in with_notes[tree]
        for subfolder in tree.subfolders(folder)
    ]
    near.sort(key=lambda each: (each[1].count("/"), each[1]))
    waiting, room = deque(new[: MAX_OTHER_FOLDERS // 2] + near), MAX_OTHER_FOLDERS
    while waiting and room:
        tree, folder = waiting.popleft()
        if folder not in with_notes[tree] and folder not in others[tree] and _may_get_notes(tree, folder):
            others[tree].add(folder)
            room -= 1
            waiting += ((tree, subfolder) for subfolder in tree.subfolders(folder)[:room])
    return WatchPlan(with_notes, others, parents, [tree.version for tree in trees])


def _folders_with_notes(tree: FolderTree) -> set[str]:
    found = {""}
    for path in (*tree.listing.files, *(f"{folder}." for folder in tree.listing.linked_folders)):
        while (path := split_folder(path)[0]) not in found:
            found.add(path)
    return found


def _may_get_notes(tree: FolderTree, folder: str) -> bool:
    """Whether notes may appear in a folder. Builds write to ignored folders, so of those only the ones count
    that may get a bank or a worktree."""
    rules = tree.rules_of(folder)
    if rules is None:
        return False
    if rules.verdict is Verdict.IGNORED:
        return folder.startswith(".") or names.is_bank_holder(split_folder(folder)[1])
    return rules.verdict is Verdict.INCLUDED
