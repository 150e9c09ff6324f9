"""Commits, and the paths that they change. `git log` is avoided, for settings can make it run programs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import as_input, is_file_mode, path_from, present
from lorebank_core.git.program import GitError

_FORMAT = "--format=%x00%H%x00%P%x00%aN%x00%aE%x00%at%x00%ct%x00%B%x00"
_FIELDS = 8
_MOST_FAILURES = 5
_LAST_SECOND = 32_000_000_000
"""The cap on a commit's time. Git allows any number, but no system can turn a later one into a date."""


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    """The author's name, after `.mailmap` is applied."""
    email: str
    authored_at: int
    """The author time, which a rebase does not change."""
    committed_at: int
    message: str


class PathChange(NamedTuple):
    path: str
    old_blob: str
    """The blob before the change. Empty if the path was not there, or was not a regular file."""
    new_blob: str
    status: str
    """Git's letter: A for added, D for deleted, and others for changed."""


def commits_up_to(checkout: Checkout, head: str, most: int) -> list[Commit]:
    """The newest commits of a history, oldest first, and none before its parents."""
    return _commits(checkout, "--date-order", f"--max-count={most}", ids=[head])[::-1]


def commits_only_in(checkout: Checkout, head: str, other: str, most: int) -> list[Commit]:
    """The newest commits that one history has and another lacks."""
    return _commits(checkout, f"--max-count={most}", ids=[head, f"^{other}"])


def commits_with_ids(checkout: Checkout, ids: Sequence[str]) -> list[Commit]:
    """Returns the commits with these ids that the repository still has, newest first."""
    return _commits(checkout, "--no-walk", "--ignore-missing", ids=ids)


def reachable_ids(checkout: Checkout, most: int) -> list[str]:
    """The newest commits of all branches, remotes' branches and worktrees. Tags and stashes keep none."""
    arguments = (
        "--ignore-missing",
        "--exclude=refs/stash",
        "--exclude=refs/tags/*",
        "--exclude=refs/original/*",
    )
    return checkout.git("rev-list", f"--max-count={most}", *arguments, "--all", "--").decode().split()


def changed_paths(checkout: Checkout, ids: Sequence[str]) -> dict[str, list[PathChange]]:
    """Returns each commit's changed paths, without reading any file. A merge has none. Commits whose trees
    a partial clone lacks are left out."""
    if not checkout.is_partial():
        return _changed_paths(checkout, ids)
    ids = _with_top_trees(checkout, ids)
    try:
        return _changed_paths(checkout, ids)
    except GitError:
        return _one_by_one(checkout, ids)


def _one_by_one(checkout: Checkout, ids: Sequence[str]) -> dict[str, list[PathChange]]:
    """Reads changed paths commit by commit. Under a filter like `tree:1`, older commits lack subtrees."""
    found: dict[str, list[PathChange]] = {}
    for tried, commit in enumerate(commits_with_ids(checkout, ids)):
        if tried - len(found) < _MOST_FAILURES:
            with suppress(GitError):
                found |= _changed_paths(checkout, [commit.id])
    return found


def _with_top_trees(checkout: Checkout, ids: Sequence[str]) -> list[str]:
    """The commits whose own tree and whose parent's are there."""
    options = ("--no-walk", "--ignore-missing", "--format=%H %T %P", "--stdin")
    listed = checkout.git("rev-list", *options, given=as_input([*ids, *(f"{id_}^" for id_ in ids)]))
    rows = {id_: rest for id_, *rest in map(str.split, listed.decode().splitlines()[1::2])}
    trees = present(checkout, {tree for tree, *_ in rows.values()})
    whole = {id_ for id_, (tree, *_) in rows.items() if tree in trees}
    return [id_ for id_ in ids if id_ in whole and whole.issuperset(rows[id_][1:2])]


def _changed_paths(checkout: Checkout, ids: Sequence[str]) -> dict[str, list[PathChange]]:
    options = ("--stdin", "-r", "--root", "--raw", "-z", "--no-renames", "--no-abbrev")
    fields = iter(checkout.git("diff-tree", *options, given=as_input(ids)).split(b"\0")[:-1])
    found: dict[str, list[PathChange]] = {id_: [] for id_ in ids}
    changes: list[PathChange] = []
    for field in fields:
        if not field.startswith(b":"):
            changes = found.setdefault(field.decode().strip(), [])
        elif path := path_from(next(fields)):
            old_mode, new_mode, old, new, status = field[1:].decode().split()
            old, new = (old if is_file_mode(old_mode) else ""), (new if is_file_mode(new_mode) else "")
            changes.append(PathChange(path, old, new, status))
    return found


def _commits(checkout: Checkout, *options: str, ids: Sequence[str]) -> list[Commit]:
    output = checkout.git("rev-list", *options, "--encoding=UTF-8", _FORMAT, "--stdin", given=as_input(ids))
    fields = output.decode(errors="replace").split("\0")
    commits = []
    for at in range(0, len(fields) - _FIELDS + 1, _FIELDS):
        _, id_, parents, author, email, authored, committed, message = fields[at : at + _FIELDS]
        times = _seconds(authored), _seconds(committed)
        commits.append(Commit(id_, tuple(parents.split()), author, email, *times, message.strip()))
    return commits


def _seconds(text: str) -> int:
    return min(int(text), _LAST_SECOND) if text.isdigit() else 0
