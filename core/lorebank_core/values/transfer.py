"""What an import did. This is also the result of `import --json`."""

from msgspec import Struct


class ImportSummary(Struct):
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
