"""A checkout's timeline. Paths are from its root, and a commit is known by its position in `Past.commits`."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from msgspec import Struct

from lorebank_core.code_history.edit_keys import POSITION_BITS, key_of
from lorebank_core.values.times import day_of
from lorebank_core.workspace.names import is_note

NO_POSITION = -1
"""The commit position of a line that says nothing."""
UNCOMMITTED = "uncommitted changes"


class PastCommit(Struct, frozen=True, array_like=True, gc=False):
    id: str
    """Empty for work that a check judges as the commit that it will be."""
    parents: tuple[int, ...]
    authored_at: int
    committed_at: int
    author: str = ""
    subject: str = ""
    """Empty unless the commit is one of those that are kept as memory."""
    reverted_by: int | None = None
    """The position of the commit that reverts this one, unless that was reverted in turn."""

    @property
    def description(self) -> str:
        return f"commit {self.id[:7]} ({day_of(self.authored_at)})" if self.id else UNCOMMITTED


class Removal(Struct, frozen=True, array_like=True, gc=False):
    """How a name or a path has left the code."""

    born: int
    """The position of the commit that first had the name or path."""
    removed: int | None
    """The position of the commit that removed it; None if the removal is not committed."""
    at: float
    now: str = ""
    """The path that a file or folder has moved to, if known."""


class NewName(Struct, frozen=True, array_like=True, gc=False):
    name: str
    path: str
    """The path of a file in which the new name took the old name's place."""


class Edit(NamedTuple):
    """The last commit that took a word out of a definition or a setting, or put it in."""

    position: int
    is_added: bool


class NoteHistory(Struct, frozen=True, array_like=True, gc=False):
    """A note as HEAD has it."""

    digest: str
    hashes: bytes
    """The hashes of the note's lines, as array("I")."""
    positions: bytes
    """The commit that last changed each line, as array("i")."""


class Past(Struct, frozen=True):
    """The part of a timeline that depends on HEAD alone."""

    head: str | None = None
    name: str = ""
    """The repository's own name, by its remote, which may look like a file's."""
    commits: list[PastCommit] = []
    """The commits, oldest first."""
    notes: dict[str, NoteHistory] = {}
    gone_paths: dict[str, Removal] = {}
    """The removed files and folders, keyed by path."""
    gone_names: bytes = b""
    """The sorted hashes of the removed names, as array("Q"). A long history has too many for a dict."""
    name_spans: bytes = b""
    """`born` and `removed` for each hash in `gone_names`, as array("i")."""
    new_names: dict[int, NewName] = {}
    edits: bytes = b""
    """The sorted keys of `edit_keys`, as array("Q"). The low bits of each hold its `Edit`."""
    latest_changes: dict[str, bytes] = {}
    """The positions of the last few commits that changed each file of code, newest first, as array("H")."""
    knows_names: bool = True
    """False if much of the code is not here, so that no name can be said to be nowhere."""
    limits: list[str] = []
    """What could not be read of the history, for `status`."""


class WorkingTree(Struct, frozen=True):
    """The files on disk, and how they differ from HEAD."""

    files: list[str] = []
    inner_repositories: tuple[str, ...] = ()
    """The folders of nested repositories, ending in a slash. Their notes are not about this history."""
    gone_paths: dict[str, Removal] = {}
    gone_names: dict[int, Removal] = {}
    restored_names: frozenset[int] = frozenset()


class Timeline(Struct, frozen=True, dict=True):
    """The past and the working tree of a checkout; or of a plain folder, which has no past."""

    version: str
    """Identifies the content: two timelines that differ never have the same version."""
    root: str
    past: Past
    tree: WorkingTree
    stamp: str = ""
    """The checkout's stamp, taken before the timeline was read."""

    def removal_of_name(self, name_hash: int) -> Removal | None:
        if not self.past.knows_names:
            return None
        if name_hash in self.tree.gone_names or name_hash in self.tree.restored_names:
            return self.tree.gone_names.get(name_hash)
        hashes, spans = self._gone_names
        at = bisect_left(hashes, name_hash)
        if at == len(hashes) or hashes[at] != name_hash:
            return None
        born, removed = spans[2 * at], spans[2 * at + 1]
        return Removal(born, removed, self.past.commits[removed].committed_at)

    def last_edit(self, subject: int, word: int) -> Edit | None:
        keys, key = self._edits, key_of(subject, word)
        at = bisect_left(keys, key)
        if at == len(keys) or (keys[at] ^ key) >> POSITION_BITS:
            return None
        return Edit((keys[at] ^ key) >> 1, bool(keys[at] & 1))

    def latest_changes_of(self, path: str) -> "memoryview[int]":
        return memoryview(self.past.latest_changes.get(path, b"")).cast("H")

    def removal_of_path(self, path: str) -> Removal | None:
        return self.tree.gone_paths.get(path) or self.past.gone_paths.get(path)

    def has_known(self, name: str) -> bool:
        """Whether any file or folder has this name, or had it."""
        return name in self._present_by_name or name in self._gone_by_name

    def paths_ending_in(self, ending: str) -> list[str]:
        """Returns the paths of the existing files and folders that end in `ending`."""
        return _ending_in(self._present_by_name, ending)

    def gone_paths_ending_in(self, ending: str) -> list[str]:
        return _ending_in(self._gone_by_name, ending)

    def position_of(self, commit: str) -> int | None:
        return self._positions.get(commit)

    def commits_since(self, commit: str, time: float) -> list[PastCommit]:
        """Returns the commits that `commit` lacks, newest first. If it is not in this history, returns the
        commits made after `time`."""
        commits, start = self.past.commits, self.position_of(commit)
        if start is None:
            return [each for each in reversed(commits) if each.committed_at > time]
        return [commits[at] for at in reversed(range(len(commits))) if not self.includes(start, at)]

    def includes(self, position: int, other: int) -> bool:
        """Whether a commit is another, or descends from it. An earlier one may be on another branch."""
        return bool(self._ancestors[position] >> other & 1)

    def prepare(self) -> "Timeline":
        """Builds the tables for looking things up, so that no search has to."""
        _ = self._present_by_name, self._gone_by_name, self._positions, self._ancestors
        return self

    @cached_property
    def notes(self) -> list[str]:
        """The paths of the notes on disk."""
        return list(filter(is_note, self.tree.files))

    @cached_property
    def _gone_names(self) -> "tuple[memoryview[int], memoryview[int]]":
        return memoryview(self.past.gone_names).cast("Q"), memoryview(self.past.name_spans).cast("i")

    @cached_property
    def _edits(self) -> "memoryview[int]":
        return memoryview(self.past.edits).cast("Q")

    @cached_property
    def _present_by_name(self) -> dict[str, list[str]]:
        return _by_name([*self.tree.files, *folders_of(self.tree.files)])

    @cached_property
    def _gone_by_name(self) -> dict[str, list[str]]:
        return _by_name(self.past.gone_paths | self.tree.gone_paths)

    @cached_property
    def _ancestors(self) -> list[int]:
        """For each commit, a bit for itself and for each that it descends from."""
        found: list[int] = []
        for at, commit in enumerate(self.past.commits):
            found.append(reduce(or_, (found[parent] for parent in commit.parents if parent < at), 1 << at))
        return found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {commit.id: at for at, commit in enumerate(self.past.commits)}


def folders_of(paths: Iterable[str]) -> set[str]:
    """All the folders that lie above these paths."""
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in paths:
        found[path.rpartition("/")[2]].append(path)
    return dict(found)


def _ending_in(by_name: dict[str, list[str]], ending: str) -> list[str]:
    tail = f"/{ending}"
    return [
        each for each in by_name.get(ending.rpartition("/")[2], ()) if each.endswith(tail) or each == ending
    ]
