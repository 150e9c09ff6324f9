"""The commits between a base and HEAD."""

from graphlib import TopologicalSorter

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import Commit, commits_only_in
from lorebank_core.text import one_line
from lorebank_indexer.check.report import CannotJudgeError

DEEPEN = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
FETCH_CONTENTS = "Clone it without `--filter`."

_MOST_COMMITS = 10_000


def commits_since(checkout: Checkout, base: str, head: str) -> list[Commit]:
    """The commits that HEAD has and the base lacks, none before its parents. Raises CannotJudgeError."""
    name = one_line(base, 100)
    if base == "HEAD":
        return []
    commits = commits_only_in(checkout, head, _id_of(checkout, base), _MOST_COMMITS + 1)
    if len(commits) > _MOST_COMMITS:
        raise CannotJudgeError(
            f"{name} is over {_MOST_COMMITS:,} commits behind. Name a later base, or none."
        )
    ids = {each.id for each in commits}
    # At the edge of a shallow clone, a commit seems to have no parents and to remove nothing.
    if checkout.is_shallow() and not all(each.parents for each in commits):
        raise CannotJudgeError(f"This clone is too shallow to show what has changed since {name}. {DEEPEN}")
    if commits and all(ids.issuperset(each.parents) for each in commits):
        raise CannotJudgeError(
            f"{name} has no commit in common with HEAD. Name the branch that this came from."
        )
    return _parents_first(commits)


def _id_of(checkout: Checkout, base: str) -> str:
    # As input, a name cannot pass for an option.
    asked = f"{' '.join(base.split())}^{{commit}}\n".encode(errors="replace")
    found = checkout.git("cat-file", "--batch-check", given=asked).split()
    if found[1:2] == [b"commit"] and found[-1].isdigit():
        return found[0].decode()
    remedy = (
        f"It is shallow. {DEEPEN}"
        if checkout.is_shallow()
        else "Fetch it, or name another, such as origin/main."
    )
    raise CannotJudgeError(f"This clone has no commit {one_line(base, 100)}. {remedy}")


def _parents_first(newest_first: list[Commit]) -> list[Commit]:
    """Git lists commits by their times, which may be equal or wrong."""
    by_id = {each.id: each for each in newest_first}
    order = TopologicalSorter({each.id: each.parents for each in reversed(newest_first)}).static_order()
    return [by_id[id_] for id_ in order if id_ in by_id]
