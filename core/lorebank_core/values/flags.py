"""Why a note or a record may no longer be true."""

import re
from collections.abc import Sequence

from msgspec import Struct

ERASED_DESCRIPTION = "A flag whose text was erased"
_MOST_SHOWN = 3


class Flag(Struct, frozen=True):
    """One reason why a text may be outdated. A text without flags is not necessarily right."""

    subject: str
    """What the text names that is gone, or the first line of what has the status."""
    reason: str
    line: int
    commit: str | None = None
    """The commit that removed the subject."""
    since: float | None = None
    """When the subject was removed, whether or not the removal is committed."""
    is_status: bool = False
    key: str = ""
    """The key by which the flag is dismissed."""
    replacement: str = ""
    """What the subject is now, if that is known."""

    def applied_to(self, text: str) -> str:
        """The text with the replacement in the subject's place, but not within longer names."""
        whole = rf"(?<![\w/.-]){re.escape(self.subject)}(?![\w-]|\.\w)"
        return re.sub(whole, lambda _: self.replacement, text) if self.replacement else text


class Dismissal(Struct, frozen=True):
    key: str
    description: str
    author: str
    at: str


def reasons_of(flags: Sequence[Flag]) -> str:
    """Returns the flags' reasons in one line; empty if there are no flags."""
    reasons = list(dict.fromkeys(flag.reason for flag in flags))
    more = [f"and {len(reasons) - _MOST_SHOWN} more"] if len(reasons) > _MOST_SHOWN else []
    return "; ".join(reasons[:_MOST_SHOWN] + more)
