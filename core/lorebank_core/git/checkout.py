"""A repository's working folder, as its files describe it."""

import itertools
import os
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from lorebank_core.errors import UnreadableFileError
from lorebank_core.git import jj
from lorebank_core.git.program import GitError, run_git, stream_git
from lorebank_core.git.remotes import plain_remote
from lorebank_core.system.mounts import origin_of
from lorebank_core.system.reading import read_bytes, read_text
from lorebank_core.values.branches import DETACHED_PREFIX

_REMOTE = re.compile(r'^[ \t]*\[remote "([^"]+)"\][^\[]*?^[ \t]*url\s*=\s*"?([^"\r\n]+)', re.MULTILINE)
_BARE = re.compile(r"^[ \t]*bare[ \t]*=[ \t]*true", re.MULTILINE | re.IGNORECASE)
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)', re.MULTILINE)
_CLONED_FROM = re.compile(r"[^\n]*\tclone: from ([^\n]+)")
_COMMIT = re.compile(rb"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_BRANCH_PREFIX = b"refs/heads/"
_KEPT_IN_REFTABLE = b"refs/heads/.invalid"
_HIDDEN_GIT_FOLDERS = (".git", ".bare")
_LONG_WORK_SECONDS = 600
_MOST_LINKS = 5


@dataclass(frozen=True)
class Checkout:
    """A clone or one of its linked worktrees. Where its git folder is not mounted, it knows little."""

    root: Path
    git_folder: Path
    common_folder: Path
    """The git folder that all of a repository's worktrees share."""

    @property
    def is_worktree(self) -> bool:
        return self.git_folder != self.common_folder

    @property
    def is_bare(self) -> bool:
        """Whether this checkout has no files of its own, and only leads to a bare repository."""
        return not self.is_worktree and bool(_BARE.search(_read(self.common_folder / "config")))

    @property
    def repository_name(self) -> str:
        """The name of the clone's own folder, whatever a worktree's is called."""
        if not self.is_worktree:
            return self.root.name
        common = self.common_folder
        return common.parent.name if common.name in _HIDDEN_GIT_FOLDERS else common.name.removesuffix(".git")

    def remote(self) -> str | None:
        """The address of `origin`, or else of the first remote, in one spelling and without any password."""
        remotes = dict(_REMOTE.findall(_read(self.common_folder / "config")))
        return plain_remote(remotes.get("origin") or next(iter(remotes.values()))) if remotes else None

    def cloned_from(self) -> str | None:
        """The remote that the repository was cloned from, for as long as git's reflog remembers."""
        match = _CLONED_FROM.match(_read(self.common_folder / "logs/HEAD"))
        return plain_remote(match[1]) if match else None

    def repository_id(self) -> str:
        """An id that all worktrees of this clone share, that survives a rename, and no other clone has."""
        # An inode survives a rename but is soon reused after a delete, so add the time of a file that
        # git writes once, when it makes the repository.
        common = self.common_folder
        try:
            return f"{common.stat().st_ino}-{(common / 'description').stat().st_mtime_ns}"
        except OSError:
            return origin_of(common)

    def branch(self) -> str | None:
        """The branch, also during a rebase. A detached HEAD is named after its folder, to keep two apart."""
        head = self._head()
        if not head:
            return None
        rebasing = (_line(self.git_folder / each / "head-name") for each in ("rebase-merge", "rebase-apply"))
        for reference in itertools.chain([head], rebasing):
            if reference.startswith(_BRANCH_PREFIX):
                return branch_name(reference.removeprefix(_BRANCH_PREFIX))
        return f"{DETACHED_PREFIX}{self.git_folder.name if self.is_worktree else self.root.name})"

    def commit(self) -> str | None:
        """The commit at HEAD; None before the first."""
        found = self._head()
        for _ in range(_MOST_LINKS):  # One branch may stand for another.
            if (reference := found.removeprefix(b"ref: ")).startswith(b"refs/"):
                found = _line(self.common_folder / os.fsdecode(reference)) or self._packed(reference)
        if not found and os.path.isdir(self.common_folder / "reftable"):
            found = _ask_reftable(self, "rev-parse", "--verify", "HEAD")
        return found.decode() if _COMMIT.fullmatch(found) else None

    def stamp(self) -> str:
        """What changes whenever git moves HEAD, even away and back again. Empty before the first commit."""
        commit = self.commit()
        return f"{commit} {[_version_of(each) for each in self._logs_of_moves()]}" if commit else ""

    def branches_stamp(self) -> object:
        """What changes whenever a branch is deleted or renamed, or a trunk moves, and often besides."""
        folders = ("", "refs/heads", "refs/remotes/origin", "reftable", "worktrees", "logs/HEAD")
        own = _version_of(self.git_folder / "logs/HEAD") if self.is_worktree else ()
        return own, *(_version_of(f"{self.common_folder}/{each}") for each in folders)

    def moved_at(self, reference: str) -> float:
        """When git last wrote a reference here, as far as the files' times tell."""
        files = (f"logs/{reference}", reference, "reftable/tables.list", "packed-refs")
        versions = (_version_of(self.common_folder / each) for each in files)
        return next((each[1] / 1e9 for each in versions if each), 0.0)

    def superproject(self) -> "Checkout | None":
        """The checkout of which this is a submodule."""
        outer = checkout_around(self.root.parent) if self.root.name else None
        if outer is None:
            return None
        listed = {path.strip() for path in _SUBMODULE_PATH.findall(_read(outer.root / ".gitmodules"))}
        return outer if self.root.relative_to(outer.root).as_posix() in listed else None

    def inner_worktrees(self) -> list[Path]:
        """The linked worktrees that lie within this checkout's own folder."""
        found = []
        for pointer in sorted((self.common_folder / "worktrees").glob("*/gitdir")):
            recorded = Path(os.path.normpath(pointer.parent / _read(pointer).strip())).parent
            # By its ending, for in a container git's record has the host's path.
            for ending in _endings(recorded):
                other = checkout_at(self.root / ending)
                if other and other.git_folder == pointer.parent and other.root.is_relative_to(self.root):
                    found.append(other.root)
                    break
        return [root for root in found if root != self.root]

    def worktree_folders(self) -> list[Path]:
        """Where git has recorded its linked worktrees, whether or not they are still there."""
        pointers = (self.common_folder / "worktrees").glob("*/gitdir")
        return [Path(os.path.normpath(each.parent / _read(each).strip())).parent for each in pointers]

    def has_had_branch(self, name: str) -> bool:
        """Whether a branch of this name exists here or on `origin`, or appears in the reflog."""
        common, quoted = self.common_folder, re.escape(name)
        if os.path.isdir(common / "reftable"):
            return bool(_ask_reftable(self, "show-ref", "--", name))
        is_loose = any(os.path.isfile(f"{common}/refs/{each}/{name}") for each in ("heads", "remotes/origin"))
        told = rf"(?:\tmerge|moving from|moving from \S+ to) {quoted}[:\s]"
        return is_loose or any(
            re.search(pattern, _read(common / file))
            for file, pattern in (
                ("packed-refs", rf" refs/(?:heads|remotes/origin)/{quoted}\n"),
                ("logs/HEAD", told),
            )
        )

    def is_shallow(self) -> bool:
        return os.path.exists(self.common_folder / "shallow")

    def is_partial(self) -> bool:
        return any((self.common_folder / "objects/pack").glob("*.promisor"))

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        """The output of a git command that only reads. Raises GitError."""
        return run_git(self.git_folder, self.root, *arguments, given=given)

    def stream(self, *arguments: str, given: bytes) -> AbstractContextManager[IO[bytes]]:
        """Streams the output of a read-only git command that runs long and prints much."""
        return stream_git(self.git_folder, self.root, *arguments, given=given, seconds=_LONG_WORK_SECONDS)

    def _logs_of_moves(self) -> list[Path]:
        return [self.git_folder / name for name in ("HEAD", "logs/HEAD", "reftable/tables.list")]

    def _head(self) -> bytes:
        """The reference or the commit that HEAD names; empty if it cannot be read."""
        head = _line(self.git_folder / "HEAD").removeprefix(b"ref:").strip()
        if head == _KEPT_IN_REFTABLE:
            named = _ask_reftable(self, "symbolic-ref", "HEAD")
            return named or _ask_reftable(self, "rev-parse", "--verify", "HEAD")
        return head

    def _packed(self, reference: bytes) -> bytes:
        before, found, _ = _bytes(self.common_folder / "packed-refs").partition(b" %b\n" % reference)
        return before.rpartition(b"\n")[2] if found else b""


@dataclass(frozen=True)
class JjWorkspace(Checkout):
    """A workspace of Jujutsu without a `.git`. Its HEAD is the parent of its working-copy commit."""

    repository: Path
    """The `.jj/repo` that all workspaces share."""

    @property
    def is_worktree(self) -> bool:
        return self.repository != self.root / jj.REPOSITORY

    @property
    def is_bare(self) -> bool:
        return False

    @property
    def repository_name(self) -> str:
        return self.repository.parent.parent.name

    def branch(self) -> str | None:
        return f"{DETACHED_PREFIX}{self.root.name})"

    def _logs_of_moves(self) -> list[Path]:
        return [self.root / jj.STATE]

    def _head(self) -> bytes:
        working = jj.working_commit(self.root, self.repository)
        return _ask_once(self, ("rev-parse", "--verify", f"{working}^"), None) if working else b""


def branch_name(name: bytes) -> str:
    """Git allows any bytes in a name but no backslash, so no two branches come out alike."""
    return name.decode(errors="backslashreplace")


def checkout_at(folder: Path) -> Checkout | None:
    return _checkout_with_root(os.path.realpath(folder)) if is_checkout_root(folder) else None


def checkout_around(folder: Path) -> Checkout | None:
    """The innermost checkout that holds a path."""
    # Every call asks this several times, and strings are much quicker than Paths.
    path = os.path.realpath(folder)
    while not is_checkout_root(path):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return _checkout_with_root(path)


def project_checkout_around(folder: Path) -> Checkout | None:
    """The checkout whose project a folder is in: not a submodule's, and not one of the whole home folder."""
    checkout = checkout_around(folder)
    while checkout and (outer := checkout.superproject()):
        checkout = outer
    return None if checkout and holds_home(checkout.root) else checkout


def holds_home(folder: Path) -> bool:
    """People keep their dotfiles in git; that does not make the home folder a project."""
    return Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder)


def is_checkout_root(folder: str | Path) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in (".git", jj.REPOSITORY))


def _checkout_with_root(folder: str) -> Checkout:
    root = Path(folder)
    git_folder = root / ".git"
    if os.path.isdir(git_folder) and not os.path.islink(git_folder):
        return Checkout(root, git_folder, git_folder)
    if not os.path.exists(git_folder):
        repository, git_folder = jj.folders_of(root)
        return JjWorkspace(root, git_folder, git_folder, repository)
    if pointer := _read(git_folder).partition("gitdir:")[2].strip():
        git_folder = root / pointer
    git_folder = Path(os.path.realpath(git_folder))
    if git_folder.parent.name == "worktrees" and not os.path.isdir(git_folder):
        git_folder = _as_mounted(git_folder, root)
        return Checkout(root, git_folder, git_folder.parent.parent)
    common_folder = git_folder / _read(git_folder / "commondir").strip()
    return Checkout(root, git_folder, Path(os.path.realpath(common_folder)))


def _as_mounted(git_folder: Path, worktree: Path) -> Path:
    """A worktree's git folder, where both are mounted at other paths than git recorded."""
    for ancestor in worktree.parents:
        for ending in _endings(git_folder):
            recorded_worktree = _read(ancestor / ending / "gitdir").strip()
            host_ancestor = git_folder.parents[len(ending.parts) - 1]
            if recorded_worktree and Path(recorded_worktree).parent == host_ancestor / worktree.relative_to(
                ancestor
            ):
                return ancestor / ending
    return git_folder


def _endings(path: Path) -> list[Path]:
    """For /a/b/c: a/b/c, b/c and c."""
    return [Path(*path.parts[start:]) for start in range(1, len(path.parts))]


def _ask_reftable(checkout: Checkout, *arguments: str) -> bytes:
    """Asks git, as only git can read reftables. Cached by table names, since each change renames a table."""
    folders = (checkout.git_folder, checkout.common_folder)
    return _ask_once(checkout, arguments, tuple(_bytes(each / "reftable/tables.list") for each in folders))


def _ask_once(checkout: Checkout, arguments: tuple[str, ...], version: object) -> bytes:
    try:
        return _answer(checkout, arguments, version)
    except GitError:
        return b""


@lru_cache(maxsize=1024)
def _answer(checkout: Checkout, arguments: tuple[str, ...], version: object) -> bytes:
    return checkout.git(*arguments).strip()


def _version_of(path: Path | str) -> tuple[int, ...]:
    """Returns a file's size and time. Not its inode, which may differ between machines that mount it."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns


def _line(path: Path) -> bytes:
    return _bytes(path).replace(b"\0", b"").strip()


def _bytes(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except (FileNotFoundError, UnreadableFileError):
        return b""


def _read(path: Path) -> str:
    try:
        return read_text(path)
    except (FileNotFoundError, UnreadableFileError):
        return ""
