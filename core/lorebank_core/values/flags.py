"""Why a note or a record may no longer be true."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

ERASED_DESCRIPTION = "A flag whose text was erased"
_MOST_SHOWN = 3


class Label(StrEnum):
    """What sort of warning a flag is. Each value begins its line in a reply."""

    BRANCH = "Branch"
    OUTDATED = "Outdated"
    CHANGED = "Changed since"


_FIELDS = {Label.BRANCH: "unmerged_branch", Label.OUTDATED: "outdated", Label.CHANGED: "changed_since"}


class Flag(Struct, frozen=True):
    """One reason why a text may be outdated. A text without flags is not necessarily right."""

    subject: str
    """What the text names that is gone, or the first line of what has the status."""
    reason: str
    line: int
    commit: str | None = None
    """The commit that removed or changed the subject."""
    since: float | None = None
    """When the subject was removed, whether or not the removal is committed."""
    is_status: bool = False
    is_partial: bool = False
    """Whether the status retires only some of what the text says."""
    key: str = ""
    """The key by which the flag is dismissed."""
    replacement: str = ""
    """What the subject is now, if that is known."""
    label: Label = Label.OUTDATED
    is_elsewhere: bool = False
    """Whether the text does not hold on the caller's branch, so that it is not told unasked."""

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


def by_label(flags: Sequence[Flag]) -> dict[str, str]:
    """The flags' reasons, in one line for each label that they have."""
    lines = {label.value: reasons_of([each for each in flags if each.label is label]) for label in Label}
    return {label: reasons for label, reasons in lines.items() if reasons}


def flag_lines(flags: Sequence[Flag]) -> list[str]:
    return [f"{label}: {reasons}" for label, reasons in by_label(flags).items()]


def flag_fields(flags: Sequence[Flag]) -> dict[str, str]:
    """The flags' reasons as the fields of a reply in JSON."""
    return {_FIELDS[Label(label)]: reasons for label, reasons in by_label(flags).items()}


def lines_of_fields(item: Mapping[str, object]) -> list[str]:
    """Turns the `flag_fields` of an item back into its `flag_lines`."""
    return [f"{label}: {item[name]}" for label, name in _FIELDS.items() if item.get(name)]
