"""The export format: JSON Lines. A stored format: add fields, and never alter one."""

from msgspec import Struct, field

from lorebank_core.values.conversations import Forgotten, Part
from lorebank_core.values.records import Body

EXPORT_VERSION = 3
"""Format 2 brought private records and conversations. Format 3 has dismissals, and author ids for names."""


class HeaderLine(Struct, tag="lorebank-export", omit_defaults=True):
    version: int
    owner: str | None = None
    """The author id of the store's owner, in an export with what is private."""


class ProjectLine(Struct, tag="project", omit_defaults=True):
    id: str
    name: str
    aliases: list[str]
    remotes: list[str] = field(name="marks")
    """The project's git remotes, by which its clones are recognised."""
    part_of: str | None = None
    """The id of the project that this one counts as part of."""


class RecordLine(Struct, tag="record"):
    id: int
    uid: str
    scope: str
    author: str
    created_at: str
    access_count: int = 0
    accessed_at: str | None = None


class SnapshotLine(Struct, tag="snapshot", omit_defaults=True):
    id: int
    uid: str
    scope: str
    author: str
    client: str
    at: str
    position: int
    open_until: str | None
    summary: str
    files: list[str]
    branch: str | None = None


class RevisionLine(Struct, tag="revision"):
    seq: int
    uid: str
    record_id: int
    snapshot_id: int | None
    action: str
    author: str
    client: str
    at: str
    body: Body


class DismissalLine(Struct, tag="dismissal"):
    project_id: str
    key: str
    description: str
    author: str
    at: str


class ConversationLine(Struct, tag="conversation"):
    owner: str
    project_id: str
    part: Part


class ForgottenLine(Struct, tag="forgotten"):
    rule: Forgotten


class EndLine(Struct, tag="end"):
    lines: int
    """The number of lines before this one, which shows that the file is complete."""


ExportLine = (
    HeaderLine
    | ProjectLine
    | RecordLine
    | SnapshotLine
    | RevisionLine
    | DismissalLine
    | ConversationLine
    | ForgottenLine
    | EndLine
)
