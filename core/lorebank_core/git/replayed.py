"""Telling whether a rebase or a squash has brought a branch's work to another branch."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import commits_only_in
from lorebank_core.git.objects import as_input
from lorebank_core.git.patches import patches_of
from lorebank_core.git.program import GitError

_MOST_COMMITS = 1000
_MOST_PATHS = 200
# A review or a conflict may change some of the lines on their way.
_SHARE_OF_BRANCH = 0.75
# A small branch may stand on a large one that was merged, so its last commit must have arrived too.
_SHARE_OF_LAST_COMMIT = 0.5


@lru_cache(maxsize=1024)
def is_replayed(checkout: Checkout, work: str, trunk: str) -> bool:
    """Whether the commit `trunk` has the changes that `work` made since the two parted."""
    try:
        return _has_same_commits(checkout, work, trunk) or _has_same_changes(checkout, work, trunk)
    except GitError:  # They have no common history, or a partial clone lacks the contents.
        return False


def _has_same_commits(checkout: Checkout, work: str, trunk: str) -> bool:
    """A rebase keeps each commit's author, time and message, and `merge --squash` lists their ids."""
    theirs = commits_only_in(checkout, trunk, work, _MOST_COMMITS)
    if not theirs or any(f"commit {work}" in each.message for each in theirs):
        return bool(theirs)
    own = [each for each in commits_only_in(checkout, work, trunk, _MOST_COMMITS) if len(each.parents) == 1]
    arrived = {(each.email, each.authored_at, each.message) for each in theirs}
    return bool(own) and all((each.email, each.authored_at, each.message) in arrived for each in own)


def _has_same_changes(checkout: Checkout, work: str, trunk: str) -> bool:
    base = checkout.git("merge-base", work, trunk).decode().strip()
    names = checkout.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", base, work).split(b"\0")[:-1]
    paths = [f":(literal){name.decode(errors='replace')}" for name in names[:_MOST_PATHS]]
    if not paths:
        return False
    options = ("--no-merges", "--full-history", f"--max-count={_MOST_COMMITS}", "--stdin")
    later = checkout.git("rev-list", *options, "--", *paths, given=as_input([trunk, f"^{base}"]))
    if not later:
        return False
    own = _changed_lines(checkout, [f"{work} {base}"], paths)
    if not own:  # It only moves files.
        return not checkout.git("diff-tree", "-r", "--name-only", work, trunk, "--", *paths)
    arrived = own & _changed_lines(checkout, later.decode().split(), paths)
    if len(arrived) < _SHARE_OF_BRANCH * len(own):
        return False
    last = own & _changed_lines(checkout, [work], paths)
    return len(last & arrived) >= _SHARE_OF_LAST_COMMIT * len(last)


def _changed_lines(checkout: Checkout, commits: Iterable[str], paths: Sequence[str]) -> set[int]:
    """The hashes of the lines that commits add or remove. A binary file counts as one line."""
    found: set[int] = set()
    for patch in patches_of(checkout, commits, paths):
        lines = (line for hunk in patch.hunks for line in (*hunk.removed, *hunk.added))
        found.update(hash((line[:1], *words)) for line in lines if (words := line[1:].split()))
        if not patch.hunks:
            found.add(hash(patch.new_blob or patch.old_blob))
    return found
