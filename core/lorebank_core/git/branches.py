"""What has become of a repository's branches: which are merged, renamed or deleted."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from lorebank_core.git.checkout import Checkout, branch_name
from lorebank_core.git.objects import as_input
from lorebank_core.git.program import GitError
from lorebank_core.git.reflogs import HEADS, Reflogs, read_reflogs
from lorebank_core.git.replayed import is_replayed
from lorebank_core.values.branches import TRUNK_NAMES, BranchAnswer, BranchQuestion, Fate

_REMOTES = "refs/remotes/"
_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_MOST_COMMITS = 5000
_MOST_MERGES = 500
_MOST_LOST_TIPS = 20


class Reference(NamedTuple):
    name: str
    """The branch's name, without that of its remote."""
    full_name: str
    commit: str
    is_checked_out: bool
    is_default: bool
    """Whether a remote names this as its default branch."""


@lru_cache(maxsize=64)
def references_of(checkout: Checkout, stamp: object) -> tuple[Reference, ...]:
    """Lists the local branches, then the remotes'. `stamp` is `branches_stamp`. Raises GitError."""
    format_ = "--format=%(refname)%00%(objectname)%00%(symref)%00%(if)%(worktreepath)%(then)out%(end)"
    listed = checkout.git("for-each-ref", format_, HEADS, _REMOTES)
    rows = [branch_name(line).split("\0") for line in listed.splitlines()]
    defaults = {target for full_name, _, target, _ in rows if full_name.startswith(_REMOTES)}
    return tuple(
        Reference(
            full.split("/", 2 if full.startswith(HEADS) else 3)[-1], full, commit, bool(out), full in defaults
        )
        for full, commit, target, out in rows
        if not target
    )


class Branches:
    """A repository's branches as they stand at one moment. Making and asking it may raise GitError."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._clone = checkout.repository_id()
        self.references = references_of(checkout, checkout.branches_stamp())
        self._tips = {each.name: each for each in reversed(self.references)}

    def is_side_branch(self, name: str) -> bool:
        """Whether work on a branch awaits a merge. None does in a repository that has no known trunk."""
        return bool(self.trunks) and name not in (*TRUNK_NAMES, *self._trunk_names)

    @cached_property
    def trunks(self) -> list[str]:
        """The commits that the trunks are at, here and on the remotes."""
        return sorted({each.commit for each in self.references if each.name in self._trunk_names})

    def answer(self, question: BranchQuestion) -> BranchAnswer:
        branch = question.branch
        if branch.deleted_at:
            return self._of_deleted(branch.name, branch.last_commit)
        # Where no clone is noted, the branch is taken for ours if it has ever been here.
        is_ours = branch.clone == self._clone if branch.clone else self._reflogs.knows(branch.name)
        name = self._present_name(branch.name) if is_ours else branch.name
        if not self.is_side_branch(name):
            return BranchAnswer(Fate.TRUNK, name)
        commit, tip = self._if_present(question.commit), self._tips.get(name)
        if tip:
            work = self._work_up_to(name, tip.commit)
            is_merged = self._is_merged(work) and self._is_for(work, question, commit, tip, is_ours=is_ours)
            return BranchAnswer(Fate.MERGED if is_merged else Fate.OPEN, name)
        last = self._reflogs.left_at.get(name) if is_ours else None
        work = self._work_up_to(name if is_ours else "", last or commit)
        if is_ours and not last:
            work = next(filter(self._is_merged, self._lost_tips(commit)), work)
        if self._is_merged(work) or self._has_merge_naming(name, commit, question.at):
            return BranchAnswer(Fate.MERGED, name)
        return self._of_deleted(name, work) if is_ours else BranchAnswer(Fate.OPEN, name)

    def _of_deleted(self, name: str, work: str) -> BranchAnswer:
        """A deleted branch's work may live on in another, come back, or be merged elsewhere and fetched."""
        if not (work := self._if_present(work)):
            return BranchAnswer(Fate.DELETED, name)
        if self._is_merged(work):
            return BranchAnswer(Fate.MERGED, name)
        listed = self._checkout.git(
            "for-each-ref", "--format=%(refname)", "--contains", work, HEADS, _REMOTES
        )
        holders = [each.name for each in self.references if each.full_name in branch_name(listed).split()]
        if holders:
            return BranchAnswer(Fate.OPEN, name if name in holders else holders[0])
        return BranchAnswer(Fate.DELETED, name, work)

    def _present_name(self, name: str) -> str:
        seen = set()
        while name not in seen and not (name in self._tips and self._tips[name].full_name.startswith(HEADS)):
            seen.add(name)
            name = self._reflogs.renamed_to.get(name, name)
        return name

    def _work_up_to(self, name: str, tip: str) -> str:
        """The last commit that is a branch's own. Empty if it has none, and only points at the trunk."""
        if tip and tip not in self._mainline:
            return tip
        return self._reflogs.last_made.get(name, "")

    def _is_merged(self, work: str) -> bool:
        if not work:
            return False
        return self._is_within(work, self.trunks) or any(
            is_replayed(self._checkout, work, trunk) for trunk in self.trunks
        )

    def _is_for(
        self, work: str, question: BranchQuestion, commit: str, tip: Reference, *, is_ours: bool
    ) -> bool:
        """Whether merged work settles a record. One written after the merge may be about the next work."""
        if not commit:
            return is_ours or self._committed_at(work) > question.at
        if (is_ours and not tip.is_checked_out) or not self._is_within(work, [commit]):
            return True
        trunks = (each.full_name for each in self.references if each.name in self._trunk_names)
        return commit == work and max(map(self._checkout.moved_at, trunks)) > question.at

    def _has_merge_naming(self, name: str, commit: str, at: float) -> bool:
        """Whether the trunk has a merge of a branch of this name, from after a record was written."""
        naming = re.compile(
            rf"(?:'(?:\S+/)?{re.escape(name)}'|\b(?:from|in|Merge) (?:\S+?/)?{re.escape(name)}(?: |$))"
        )
        merges = [(id_, time) for id_, time, subject in self._merges if naming.search(subject)]
        if not commit:
            return any(time >= int(at) for _, time in merges)
        forwarded = (each for each in self._reflogs.merges.get(name, ()) if each in self._mainline)
        ids = [*(id_ for id_, _ in merges), *forwarded]
        return bool(ids) and bool(self._list("--max-count=1", given=[*ids, f"^{commit}"]))

    def _lost_tips(self, commit: str) -> list[str]:
        """The commits after `commit` that nothing leads to. A removed worktree leaves no other trace."""
        if not commit:
            return []
        newest = self._list("--no-walk", given=self._dangling)[:_MOST_LOST_TIPS]
        later = [each for each in newest if self._is_within(commit, [each])]
        # Branches that begin at the same commit cannot be told apart, so one unmerged is reason for doubt.
        return later if all(map(self._is_merged, later)) else []

    @cached_property
    def _dangling(self) -> list[str]:
        try:
            listed = self._checkout.git("fsck", "--dangling", "--connectivity-only", "--no-progress")
        except GitError:  # It finds fault with something else in the repository.
            return []
        return re.findall(r"dangling commit (\w+)", listed.decode(errors="replace"))

    @cached_property
    def _trunk_names(self) -> set[str]:
        names = {each.name for each in self.references if each.is_default or each.name in TRUNK_NAMES}
        return names or ({self._reflogs.first_branch or ""} & self._tips.keys())

    @cached_property
    def _mainline(self) -> set[str]:
        """The commits that a trunk has stood at, without those that merges have brought in."""
        return set(self._list("--first-parent", f"--max-count={_MOST_COMMITS}", given=self.trunks))

    @cached_property
    def _merges(self) -> list[tuple[str, int, str]]:
        options = ("--merges", f"--max-count={_MOST_MERGES}", "--format=%H %ct %s")
        rows = (line.split(" ", 2) for line in self._list(*options, given=self.trunks)[1::2])
        return [(id_, int(time or 0), subject) for id_, time, subject in rows]

    @cached_property
    def _reflogs(self) -> Reflogs:
        return read_reflogs(self._checkout)

    def _if_present(self, commit: str) -> str:
        is_present = _ID.fullmatch(commit) and self._list("--no-walk", "--ignore-missing", given=[commit])
        return commit if is_present else ""

    def _is_within(self, commit: str, tips: Iterable[str]) -> bool:
        return not self._list("--max-count=1", given=[commit, *(f"^{each}" for each in tips)])

    def _committed_at(self, commit: str) -> int:
        return int(self._list("--no-walk", "--format=%ct", given=[commit])[1] or 0)

    def _list(self, *options: str, given: list[str]) -> list[str]:
        listed = self._checkout.git("rev-list", *options, "--stdin", given=as_input(given)) if given else b""
        return listed.decode(errors="replace").split("\n")[:-1]
