"""Records that have become notes in a repository."""

import re
from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

PUBLISHABLE_TOOL = "lorebank/publishable"
PUBLISHED_TOOL = "lorebank/published"
NOTES_TOOL = "lorebank/notes"
"""The call by which a laptop tells a gateway what has become of published notes on its trunk."""

KEY_PATTERN = "lorebank: [0-9a-f]{8}"
"""How a published note's origin starts, in a form that `git grep` reads too."""
PUBLISHED_NAME = re.compile(r"-[0-9a-f]{8}\.(?:md|rst|adoc)$")

_ORIGIN = re.compile(
    r"(?:<!-- |\.\. |// )?lorebank: ([0-9a-f]{8}) (\d{4}-\d\d-\d\dT[\d:]{8}[+-][\d:]{5})"
    r"(?: ([0-9a-f]{40,64}))?(?: -->)?\s*"
)
ObjectId = Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{40}|[0-9a-f]{64})?$")]
RepositoryPath = Annotated[str, Meta(max_length=4096, pattern=r"^(?!/|(?:.*/)?\.\.(?:/|$))[^\x00-\x1f]+$")]


class Origin(NamedTuple):
    """What a published note says of its record, by which any clone can date and flag it."""

    key: str
    time: str
    commit: str

    @classmethod
    def in_line(cls, line: str) -> "Origin | None":
        match = _ORIGIN.fullmatch(line)
        return cls(match[1], match[2], match[3] or "") if match else None

    @property
    def line(self) -> str:
        return f"lorebank: {self.key} {self.time} {self.commit}".strip()

    @property
    def seconds(self) -> float | None:
        try:
            return datetime.fromisoformat(self.time).timestamp()
        except ValueError:
            return None


class Published(Struct, frozen=True, omit_defaults=True):
    """The note that a record has become. It is part of a stored format."""

    key: str
    path: RepositoryPath
    """The note's path from the repository's root."""
    blobs: Annotated[tuple[ObjectId, ...], Meta(min_length=1)]
    """Git's id of each version of the note. The last is the current one, and is empty if none is current."""
    commit: ObjectId = ""
    """The trunk's commit that last changed the note. Empty until the note is merged."""
    committed_at: int = 0
    is_retired: bool = False
    """Whether the record was retired because its note was deleted or marked as retired."""

    @property
    def is_merged(self) -> bool:
        return bool(self.commit)

    @property
    def is_overtaken(self) -> bool:
        """Whether the record was edited after publishing, and before the note was merged."""
        return not (self.is_merged or self.blobs[-1])


class TrunkNote(Struct, frozen=True):
    """What has become of a published note on the trunk."""

    path: RepositoryPath
    blobs: Annotated[tuple[ObjectId, ...], Meta(min_length=1, max_length=1000)]
    """Its versions there, the oldest first. The last is empty if it was deleted."""
    commit: ObjectId
    """The commit that last changed it. Empty if the trunk was reset to before the merge."""
    committed_at: Annotated[int, Meta(ge=0, le=2**40)]
    text: str


NoteReport = list[tuple[Published, TrunkNote]]
