"""Bringing one clone up to date.

Each has a spare copy out of sight. That one is changed, and then the two change places, so that a reader
sees all of one commit or all of the next.
"""

import os
import re
import shutil
from pathlib import Path

from lorebank_core.git.checkout import checkout_at
from lorebank_core.git.mirror_state import work_folder
from lorebank_core.git.program import GitError
from lorebank_core.system.exchange import exchange
from lorebank_indexer.mirror.program import Git
from lorebank_indexer.mirror.remotes import Remote

LONGEST_SECONDS = 1800
_MARK = "A clone that `lorebank mirror` keeps. Changes made here are lost.\n"


def update(git: Git, remote: Remote, clone: Path) -> str:
    """Returns the commit that the clone is at. After a GitError or an OSError, it is as it was."""
    work = work_folder(clone)
    spare, unfinished = work / "spare", work / "unfinished"
    _require_ours(clone)
    if unfinished.exists():
        remove_spare(clone)  # Git was stopped at work, and may have left locks and half of a file.
    work.mkdir(exist_ok=True)
    branch, commit = _tip(git, remote, work)
    checkout = checkout_at(clone)
    if checkout and (checkout.branch(), checkout.commit()) == (branch, commit):
        return commit
    unfinished.touch()
    if not spare.exists():
        _make_spare(
            git, remote, clone, spare, may_copy=checkout is not None and checkout.commit() is not None
        )
    tracking = f"refs/remotes/origin/{branch}"
    fetching = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin")
    # The old branch goes, since `release` and `release/2` cannot both exist.
    for reference in git.run(spare, "for-each-ref", "--format=%(refname)").split():
        if reference not in (tracking, f"refs/heads/{branch}"):
            git.run(spare, "update-ref", "--no-deref", "-d", reference)
    git.run(spare, *fetching, f"+refs/heads/{branch}:{tracking}", seconds=LONGEST_SECONDS)
    git.run(
        spare, "checkout", "--quiet", "--force", "--no-track", "-B", branch, tracking, seconds=LONGEST_SECONDS
    )
    git.run(spare, "clean", "--quiet", "-ffdx", seconds=LONGEST_SECONDS)
    commit = git.run(spare, "rev-parse", "HEAD").strip()
    if clone.exists():
        exchange(spare, clone)
    else:
        spare.rename(clone)
    unfinished.unlink()
    return commit


def remove_spare(clone: Path) -> None:
    shutil.rmtree(work_folder(clone), ignore_errors=True)


def _require_ours(clone: Path) -> None:
    mark = clone / ".git/description"
    if os.path.lexists(clone) and (clone.is_symlink() or not mark.is_file() or mark.read_text() != _MARK):
        raise GitError(f"{clone} is not a clone of ours, and was left alone; move it away")


def _tip(git: Git, remote: Remote, folder: Path) -> tuple[str, str]:
    """The branch, and the commit that the remote has there."""
    wanted = f"refs/heads/{remote.branch}" if remote.branch else "HEAD"
    listed = git.run(folder, "ls-remote", "--symref", "--", remote.url, wanted)
    commit = re.search(rf"^([0-9a-f]{{40,64}})\t{re.escape(wanted)}$", listed, re.MULTILINE)
    default = re.search(r"^ref: refs/heads/([^-]\S*)\tHEAD$", listed, re.MULTILINE)
    branch = remote.branch or (default and default[1])
    if not (commit and branch):
        raise GitError(
            f"it has no branch {remote.branch}" if remote.branch else "it has no default branch yet"
        )
    return branch, commit[1]


def _make_spare(git: Git, remote: Remote, clone: Path, spare: Path, *, may_copy: bool) -> None:
    spare.mkdir()
    if may_copy:
        # With the description's time, by which the store tells that it is still the same repository.
        shutil.copytree(clone / ".git", spare / ".git", ignore=shutil.ignore_patterns("index", "*.lock"))
        return
    git.run(spare, "init", "--quiet", "--template=")
    git.run(spare, "remote", "add", "--", "origin", remote.url)
    (spare / ".git/description").write_text(_MARK)
