"""What file events and polling say has changed, sorted by source. Most events say nothing."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from lorebank_core.workspace import names, prose
from lorebank_core.workspace.rules import IGNORE_FILE
from lorebank_indexer.source_state import SourceState
from lorebank_indexer.watch_plan import WatchPlan

_RULE_FILES = (IGNORE_FILE, ".git", ".jj", "pyvenv.cfg")
"""The names of files that change the rules for the folder that they are in."""

_BySource = dict[SourceState, set[str]]


class ParentFolders:
    """The folders in which sources appear, with what was in them when the sources were last discovered."""

    def __init__(self) -> None:
        self.folders: set[str] = set()
        self._contents: dict[str, set[str]] = {}

    def note_contents(self) -> None:
        self._contents = self._read()

    def have_changed(self) -> bool:
        return self._read() != self._contents

    def _read(self) -> dict[str, set[str]]:
        return {folder: _possible_sources(folder) for folder in self.folders}


@dataclass
class Changes:
    """What has changed on disk, per source. Paths are relative to their source."""

    folders: _BySource = field(default_factory=lambda: defaultdict(set))
    """The folders that must be listed again."""
    replaced: _BySource = field(default_factory=lambda: defaultdict(set))
    """Folders that have appeared, gone or moved. Each is reported alone, without its contents."""
    notes: _BySource = field(default_factory=lambda: defaultdict(set))
    requested: _BySource = field(default_factory=lambda: defaultdict(set))
    """Notes whose passages seem out of date."""
    of_sources: bool = False
    """Whether sources may have appeared or gone."""

    @property
    def states(self) -> set[SourceState]:
        kinds = (self.folders, self.replaced, self.notes, self.requested)
        return {state for kind in kinds for state, paths in kind.items() if paths}

    def poll_notes(self, states: Collection[SourceState], plan: WatchPlan, parents: ParentFolders) -> None:
        """Adds what events would have said of the notes, their folders and the sources."""
        self.of_sources |= parents.have_changed()
        for state in states:
            self.folders[state] |= state.tree.changed_folders(plan.with_notes.get(state.tree, [""]))
            self.notes[state].update(state.changed_notes())

    def poll_others(self, states: Collection[SourceState], plan: WatchPlan) -> None:
        """Adds what events would have said of the plan's other folders, and of a source that is back."""
        for state in states:
            tree = state.tree
            folders = {*plan.others.get(tree, ()), *([""] if tree.is_empty else [])}
            self.folders[state] |= tree.changed_folders(folders)

    def add_event(self, state: SourceState, folder: str, name: str, path: str) -> None:
        tree = state.tree
        if not (tree.knows(folder) or folder in tree.listing.linked_folders):
            return
        # A folder may be named like a note, as `example.org` is.
        if names.may_be_note(name) and names.is_nameable(name) and not os.path.isdir(path):
            self.notes[state].add(folder + name)
            if tree.has_note(folder, name) and os.path.isfile(path) and not os.path.islink(path):
                return  # An edit.
        if names.may_be_note(name) or prose.may_be_unread(name) or name in _RULE_FILES:
            self.folders[state].add(folder)
        if name.lower() in names.TOOL_FOLDERS or state.source.loose:
            return
        subfolder = f"{folder}{name}/"
        if tree.knows(subfolder):
            self.replaced[state].add(subfolder)
            self.folders[state].add(folder)
        elif subfolder in tree.listing.linked_folders or os.path.isdir(path):
            self.folders[state].add(folder)


def changes_from(paths: set[str], states: Collection[SourceState], parents: ParentFolders) -> Changes:
    """Turns file events into Changes. An event for no note or folder costs a few look-ups and one `stat`."""
    changes = Changes()
    if not paths:
        return changes
    by_root: dict[str, list[SourceState]] = defaultdict(list)
    for state in states:
        by_root[state.source.path].append(state)
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        by_folder[os.path.dirname(path)].append(path)
        for state in by_root.get(path, ()):
            changes.replaced[state].add("")
            changes.of_sources = True
    for folder, inside in by_folder.items():
        for state, relative in _places_of(folder, by_root):
            for path in inside:
                changes.add_event(state, relative, os.path.basename(path), path)
    if in_parents := [path for folder in parents.folders & by_folder.keys() for path in by_folder[folder]]:
        changes.of_sources |= any(map(os.path.isdir, in_parents)) or parents.have_changed()
    return changes


def _places_of(folder: str, by_root: dict[str, list[SourceState]]) -> list[tuple[SourceState, str]]:
    """The sources that a folder is in, each with the folder's path there."""
    places, relative = [], ""
    while True:
        places += [(state, relative) for state in by_root.get(folder, ())]
        folder, name = os.path.split(folder)
        if not name:
            return places
        relative = f"{name}/{relative}"


def _possible_sources(folder: str) -> set[str]:
    """The names in a folder that discovery goes by."""
    try:
        with os.scandir(folder) as entries:
            return {
                entry.name
                for entry in entries
                if entry.is_dir(follow_symlinks=False) or names.is_note(entry.name) or entry.name == ".git"
            }
    except OSError:
        return set()
