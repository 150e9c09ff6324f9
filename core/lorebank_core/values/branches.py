"""The branch that a record was written on, and what has become of that branch."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

BRANCHES_TOOL = "lorebank/branches"
"""The call by which a laptop tells a gateway what has become of its branches."""

TRUNK_NAMES = ("main", "master", "trunk", "develop", "development", "dev")
"""The usual names of the branches that work is merged into. The remote's default branch is one too."""

DETACHED_PREFIX = "(detached in "

_Name = Annotated[str, Meta(max_length=255, pattern=r"^[^\x00-\x1f]*$")]


class WrittenOn(Struct, frozen=True, omit_defaults=True):
    """The unmerged branch that a record belongs to. It is part of a stored format."""

    name: str
    clone: str = ""
    """The id of the repository that has the branch. Only that one can tell that the branch was deleted."""
    is_edit: bool = False
    """Whether the record is everyone's, and only its latest edit was made on the branch."""
    deleted_at: str = ""
    """When the branch was found to be deleted without a merge."""
    last_commit: str = ""
    """The deleted branch's last commit, by which a later merge or a restored branch is known."""


class BranchQuestion(Struct, frozen=True):
    """Asks what has become of the work that was under way on a branch at some time."""

    branch: WrittenOn
    commit: str
    """The commit that the branch was at, if that is known."""
    at: float


class Fate(StrEnum):
    OPEN = "open"
    """The work is not merged, as far as this repository can tell."""
    TRUNK = "trunk"
    """The branch is itself one that work is merged into."""
    MERGED = "merged"
    DELETED = "deleted"


class BranchAnswer(Struct, frozen=True):
    fate: Fate
    name: _Name
    """The branch that has the work now, which differs after a rename."""
    last_commit: _Name = ""


BranchReport = list[tuple[BranchQuestion, BranchAnswer]]
