"""What a check gives."""

from typing import Literal

from msgspec import Struct

from lorebank_core.errors import LorebankError


class CannotJudgeError(LorebankError):
    """The repository does not have what a check needs."""


class Finding(Struct, frozen=True):
    path: str
    """The note's path from the repository's root."""
    line: int
    kind: Literal["outdated", "changed"]
    subject: str
    reason: str
    commit: str | None
    """The commit that removed or changed the subject; None if no commit did."""
    replacement: str | None
    is_sure: bool
    """Whether it fails the check. The others are hints."""


class Report(Struct, frozen=True):
    root: str
    findings: list[Finding]
    hints: list[Finding]
    """The flags that are only a reason to look."""
    notices: list[str]
    """What could not be judged."""
