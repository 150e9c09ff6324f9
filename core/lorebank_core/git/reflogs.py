"""What git's reflogs remember of branches, deleted and renamed ones too."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from lorebank_core.git.checkout import Checkout, branch_name

HEADS = "refs/heads/"

_MOST_ENTRIES = 5000
_MOVE = re.compile(r"checkout: moving from (\S+) to \S+")
_RENAME = re.compile(rf"Branch: renamed {HEADS}(\S+) to {HEADS}(\S+)", re.IGNORECASE)
_MERGE = re.compile(r"merge (?:refs/heads/|origin/)?(\S+):")
_MAKES_COMMIT = re.compile(r"commit(?: \((?:amend|initial)\))?:|cherry-pick|revert|am:")
_ENDS_REBASE = re.compile(r"(?:rebase|pull)[^:]*\(finish\)")


@dataclass
class Reflogs:
    """Each table is keyed by a branch's name. Git deletes a branch's own log with it, but HEAD's stays."""

    last_made: dict[str, str] = field(default_factory=dict)
    """The latest commit that was made on the branch. A branch without one has no work of its own."""
    left_at: dict[str, str] = field(default_factory=dict)
    """The commit that the branch was at when it was last checked out."""
    renamed_to: dict[str, str] = field(default_factory=dict)
    merges: dict[str, list[str]] = field(default_factory=dict)
    """The commits at which `git merge` of the branch left another branch."""
    first_branch: str | None = None
    """The branch on which the repository's first commit was made."""

    def knows(self, name: str) -> bool:
        return name in self.left_at or name in self.renamed_to


def read_reflogs(checkout: Checkout) -> Reflogs:
    """Raises GitError."""
    options = ("--no-show-signature", f"--max-count={_MOST_ENTRIES}", "--format=%H %gD %gs")
    logs: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for line in reversed(checkout.git("log", "--walk-reflogs", "--all", *options, "--").splitlines()):
        commit, entry, subject = branch_name(line + b" ").split(" ", 2)
        logs[entry.rpartition("@{")[0]].append((commit, subject))
    found = Reflogs()
    # A branch's own log comes last, since it is whole.
    for reference in sorted(logs, key=lambda each: each.startswith(HEADS)):
        if not reference.startswith("refs/remotes/"):
            _read_log(found, reference, logs[reference])
    return found


def _read_log(found: Reflogs, reference: str, entries: list[tuple[str, str]]) -> None:
    """Adds one reference's entries, which come oldest first."""
    own_name = reference.removeprefix(HEADS) if reference.startswith(HEADS) else None
    previous = made = rebased = ""
    for commit, subject in entries:
        if _MAKES_COMMIT.match(subject):
            made, rebased = commit, ""
        elif _ENDS_REBASE.match(subject):
            rebased = commit
        elif move := _MOVE.match(subject):
            _leave(found, move[1], previous, made, rebased)
            made = rebased = ""
        elif rename := _RENAME.match(subject):
            found.renamed_to[rename[1]] = rename[2]
        elif merge := _MERGE.match(subject):
            found.merges.setdefault(merge[1], []).append(commit)
        if own_name and subject.startswith("commit (initial)"):
            found.first_branch = own_name
        previous = commit
    if own_name:
        found.last_made.pop(own_name, None)  # That may be of an earlier branch of this name.
        _leave(found, own_name, previous, made, rebased)


def _leave(found: Reflogs, name: str, commit: str, made: str, rebased: str) -> None:
    found.left_at[name] = commit
    # Rebasing a branch that has no commits only moves it along the other one.
    if made or (rebased and name in found.last_made):
        found.last_made[name] = rebased or made
