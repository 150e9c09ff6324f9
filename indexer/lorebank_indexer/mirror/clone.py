"""Bringing one clone up to date.

Each has a spare copy out of sight. That one is changed, and then the two change places, so that a reader
sees all of one commit or all of the next.
"""

import ctypes
import os
import re
import shutil
import sys
from pathlib import Path

from lorebank_core.git.checkout import branch_name, checkout_at
from lorebank_core.git.mirror_state import work_folder
from lorebank_core.git.objects import object_format
from lorebank_core.git.program import GitError
from lorebank_core.system.removing import remove_folder
from lorebank_indexer.mirror.program import Git
from lorebank_indexer.mirror.remotes import Remote
from lorebank_indexer.mirror.seal import has_its_files, has_its_history, seal

LONGEST_SECONDS = 1800
_MARK_FILE = ".git/description"
_MARK = "A clone that `lorebank mirror` keeps. Changes made here are lost.\n"

_CURRENT_FOLDER, _RENAME_EXCHANGE = -100, 2  # macOS's RENAME_SWAP is 2 as well.


def update(git: Git, remote: Remote, clone: Path) -> str:
    """Returns the commit that the clone is at. After a GitError or an OSError, it is as it was."""
    work = work_folder(clone)
    spare, unfinished = work / "spare", work / "unfinished"
    _require_ours(clone)
    if unfinished.exists():
        remove_folder(work)  # Git was stopped at work, and may have left locks and half of a file.
    work.mkdir(exist_ok=True)
    branch, commit = _tip(git, remote, work)
    checkout = checkout_at(clone)
    is_sound = checkout is not None and has_its_history(clone)
    wanted = branch_name(os.fsencode(branch)), commit
    if checkout and is_sound and (checkout.branch(), checkout.commit()) == wanted and has_its_files(clone):
        return commit
    unfinished.touch()
    if not (is_sound and _could_reuse(git, clone, spare, branch)):
        _start_afresh(git, remote, clone, spare, object_format(commit))
        _check_out(git, spare, branch)
    commit = git.run(spare, "rev-parse", "HEAD").strip()
    seal(spare)
    if clone.exists():
        exchange(spare, clone)
    else:
        spare.rename(clone)
    unfinished.unlink()
    return commit


def _require_ours(clone: Path) -> None:
    mark = clone / _MARK_FILE
    if os.path.lexists(clone) and (clone.is_symlink() or not mark.is_file() or mark.read_text() != _MARK):
        raise GitError(f"{clone} is not a clone of ours, and was left alone; move it away")


def _tip(git: Git, remote: Remote, folder: Path) -> tuple[str, str]:
    """The branch, and the commit that the remote has there."""
    wanted = f"refs/heads/{remote.branch}" if remote.branch else "HEAD"
    listed = git.run(folder, "ls-remote", "--symref", "--", remote.url, wanted)
    commit = re.search(rf"^([0-9a-f]{{40,64}})\t{re.escape(wanted)}$", listed, re.MULTILINE)
    default = re.search(r"^ref: refs/heads/([^-]\S*)\tHEAD$", listed, re.MULTILINE | re.ASCII)
    branch = remote.branch or (default and default[1])
    if not (commit and branch):
        raise GitError(
            f"it has no branch {remote.branch}" if remote.branch else "it has no default branch yet"
        )
    return branch, commit[1]


def _could_reuse(git: Git, clone: Path, spare: Path, branch: str) -> bool:
    """Brings the spare up to date by fetching only what is new."""
    if not (spare.exists() and has_its_history(spare)):
        remove_folder(spare)
        shutil.copytree(clone / ".git", spare / ".git", ignore=shutil.ignore_patterns("index", "*.lock"))
    try:
        _check_out(git, spare, branch)
    except GitError:
        return False  # If the fault is the remote's, a fresh clone meets it too, and reports it.
    return True


def _start_afresh(git: Git, remote: Remote, clone: Path, spare: Path, hash_name: str) -> None:
    remove_folder(spare)
    spare.mkdir()
    git.run(spare, "init", "--quiet", "--template=", f"--object-format={hash_name}")
    git.run(spare, "remote", "add", "--", "origin", remote.url)
    if clone.exists():
        # With its time, by which the store tells that it is still the same repository.
        shutil.copy2(clone / _MARK_FILE, spare / _MARK_FILE)
    else:
        (spare / _MARK_FILE).write_text(_MARK)


def _check_out(git: Git, spare: Path, branch: str) -> None:
    tracking = f"refs/remotes/origin/{branch}"
    fetching = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin")
    # The old branch goes, since `release` and `release/2` cannot both exist.
    for reference in git.run(spare, "for-each-ref", "--format=%(refname)").split("\n")[:-1]:
        if reference not in (tracking, f"refs/heads/{branch}"):
            git.run(spare, "update-ref", "--no-deref", "-d", reference)
    git.run(spare, *fetching, f"+refs/heads/{branch}:{tracking}", seconds=LONGEST_SECONDS)
    git.run(
        spare, "checkout", "--quiet", "--force", "--no-track", "-B", branch, tracking, seconds=LONGEST_SECONDS
    )
    git.run(spare, "clean", "--quiet", "-ffdx", seconds=LONGEST_SECONDS)


def exchange(first: Path, second: Path) -> None:
    """Swaps two paths. Where that is not atomic, as on Windows or NFS, `second` is missing for a moment."""
    if _exchanged(os.fsencode(first), os.fsencode(second)):
        return
    aside = first.with_name(f"{first.name}.aside")
    second.rename(aside)
    try:
        first.rename(second)
    except OSError:
        aside.rename(second)
        raise
    aside.rename(first)


def _exchanged(first: bytes, second: bytes) -> bool:
    library = None if sys.platform == "win32" else ctypes.CDLL(None)
    if call := getattr(library, "renameat2", None):
        return not call(_CURRENT_FOLDER, first, _CURRENT_FOLDER, second, _RENAME_EXCHANGE)
    if call := getattr(library, "renamex_np", None):
        return not call(first, second, _RENAME_EXCHANGE)
    return False
