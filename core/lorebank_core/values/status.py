"""The state of the index and of what feeds it. `Status` is also the result of `status --json`."""

from datetime import datetime

from msgspec import Struct


class FileProblem(Struct):
    path: str
    reason: str


class SourceStatus(Struct):
    id: str
    project: str | None
    path: str
    scanned: bool
    files: int
    pending: int
    problem: str | None


class Status(Struct):
    data_dir: str
    index: str
    model: str
    files: int
    indexed_files: int
    chunks: int
    pending: int
    awaiting_vectors: int
    records: int
    """Active ones."""
    pending_records: int
    last_indexed: datetime | None
    sources: list[SourceStatus]
    failures: list[FileProblem]
    warnings: list[FileProblem]
    problems: dict[str, str]
    """What is wrong, by the name of the part."""
