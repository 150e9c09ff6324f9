"""What an export is to hold, and what it, an import or a restore did."""

from pathlib import Path

from msgspec import Struct


class ExportChoice(Struct, frozen=True):
    with_private: bool = False
    """Whether to include every author's private and unassigned records, and their conversations."""
    own_name: str | None = None
    """The author's name for what the store's owner has written without a token."""


class ExportSummary(Struct):
    """What an export holds. This is also the result of `export --json`."""

    projects: int = 0
    records: int = 0
    revisions: int = 0
    snapshots: int = 0
    conversations: int = 0
    dismissals: int = 0
    private_records: int = 0
    """How many of the records are private or unassigned."""
    left_out_records: int = 0
    left_out_conversations: int = 0
    """Both `left_out` counts cover what is its author's alone, not what belongs to other projects."""


class ImportSummary(Struct):
    """What an import did. This is also the result of `import --json`."""

    format: str
    dry_run: bool = False
    projects: int = 0
    records: int = 0
    revisions: int = 0
    snapshots: int = 0
    unchanged: int = 0
    """Another product's items that are here already."""
    skipped: list[str] = []
    """Each refused item, with the reason."""
    notes: list[str] = []
    conversations: int = 0
    dismissals: int = 0
    changed_ids: dict[int, int] = {}
    """Maps the file's id to the new id, for each added record whose id was already taken here."""
    changed_snapshot_ids: dict[int, int] = {}
    unreachable_authors: str | None = None
    """What to tell the user, if the store now has authors whom nobody can act as."""


class RestorePlan(Struct):
    active_records: int
    state: str
    """A value that changes with every change to the records. Empty if no record was ever written."""


class RestoreResult(Struct):
    previous: Path
    """The file that keeps what the store held before."""
    added_tokens: list[str]
    """The names of the backup's tokens that work here now, and did not before."""
    unreachable_authors: str | None
    """What to tell the user, if the backup has authors whom nobody can act as."""
