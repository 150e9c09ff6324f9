"""Which repository a folder that is gone was a worktree of."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lorebank_core.git.checkout import Checkout, checkout_at, project_checkout_around

_EVERYONES_BRANCHES = ("", "HEAD", "main", "master", "trunk", "develop", "development", "dev")
_WORD = re.compile(r"[^\W_]+")


def checkout_that_had(folder: Path, branch: str, wanted: Sequence[Checkout] | None = None) -> Checkout | None:
    """Guesses the checkout of a removed worktree from signs, since git forgets it. None if two fit.

    It looks at the checkouts next to the folder too, unless `wanted` is given and none of those fits.
    """
    gone = [each for each in (folder, *folder.parents) if not os.path.exists(each)]
    if not gone:
        return None
    if around := project_checkout_around(gone[-1].parent):
        return around
    if wanted is not None and not _fitting(wanted, gone, branch):
        return None
    found = _fitting([*_checkouts_in(gone[-1].parent), *(wanted or ())], gone, branch)
    return found[0] if len(found) == 1 else None


def _fitting(checkouts: Sequence[Checkout], gone: list[Path], branch: str) -> list[Checkout]:
    repositories = {each.common_folder: each for each in checkouts}.values()
    listing = [each for each in repositories if not set(each.worktree_folders()).isdisjoint(gone)]
    if listing or branch in _EVERYONES_BRANCHES:
        return listing
    return [each for each in repositories if _shows_signs(each, gone, branch)]


def _shows_signs(checkout: Checkout, gone: list[Path], branch: str) -> bool:
    """Whether two of three hold: the repository has had the branch, is named in the path, or is beside it."""
    name = _words(checkout.repository_name)
    is_named = any(name <= _words(each.name) for each in (*gone, gone[-1].parent))
    is_beside = gone[-1].parent == checkout.root.parent
    if is_named and is_beside and (_words(gone[-1].name) - name) & _words(branch):
        return True  # As `shop-refunds` on the branch `fix/refunds`, unlike a repository named `shop-admin`.
    return (is_named or is_beside) and checkout.has_had_branch(branch)


def _checkouts_in(folder: Path) -> list[Checkout]:
    with suppress(OSError):
        return [each for each in map(checkout_at, sorted(folder.iterdir())) if each and not each.is_worktree]
    return []


def _words(name: str) -> set[str]:
    return set(_WORD.findall(name.lower()))
