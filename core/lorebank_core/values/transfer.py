"""What an import or a restore did."""

from pathlib import Path

from msgspec import Struct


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


class RestorePlan(Struct):
    """What a restore would replace."""

    active_records: int
    state: str
    """Changes with every change to the records. Empty if none was ever written."""


class RestoreResult(Struct):
    previous: Path
    """The file that keeps what the store held before."""
    added_tokens: list[str]
    """The names of the backup's tokens that work here now, and did not before."""
    unreachable_authors: str | None
    """What to tell the user, if the backup has authors whom nobody can act as."""
