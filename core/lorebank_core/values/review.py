"""The records and notes that need a look, and the records that are about to be published."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from lorebank_core.values.publishing import ObjectId, RepositoryPath
from lorebank_core.values.records import Record

REVIEW_TOOL = "lorebank/review"
SETTLE_TOOL = "lorebank/settle"


class Reason(StrEnum):
    """Why something needs a look, the most pressing first."""

    FLAGGED = "flagged"
    CHANGED = "changed"
    CONFLICTING = "conflicting"
    ABANDONED = "abandoned"
    DOUBLED = "doubled"
    NEW = "new"
    UNUSED = "unused"


class Verdict(StrEnum):
    CONFIRM = "confirm"
    RETIRE = "retire"


class Concern(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    message: str
    other_id: int | None = None
    """The record that it doubles or conflicts with."""
    line: int | None = None
    key: str | None = None
    """The key by which a flag is dismissed, or its fix is filled in."""


class ReviewItem(Struct, frozen=True):
    """A record or a note, with all that speaks for looking at it."""

    record: Record | None
    path: str | None
    concerns: list[Concern]
    name: str = ""
    """A note's path from its repository's root."""

    @property
    def reasons(self) -> list[Reason]:
        return [reason for reason in Reason if any(each.reason is reason for each in self.concerns)]


class Correction(Struct, frozen=True):
    """A prompt in which a user may have corrected their agent."""

    quote: str
    address: str
    at: float
    before: str
    """What the agent had last done or said."""


class Publishable(Struct, frozen=True):
    record: Record
    key: str = ""
    supersedes: list[str] = []
    """The notes that the record replaces."""
    flags: list[str] = []
    refusal: str = ""
    """Why the record cannot be published. It then comes without its text."""


class Publication(Struct, frozen=True):
    folder: str
    """The project's path from the repository's root, with a slash at the end unless it is empty."""
    records: list[Publishable]


class WrittenNote(Struct, frozen=True):
    record_id: int
    revision: int
    path: RepositoryPath
    blob: Annotated[ObjectId, Meta(min_length=1)]
