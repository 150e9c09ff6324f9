"""The state of the index and of what feeds it. `Status` is also the result of `status --json`."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct, field

from lorebank_core.values.hooks import Deliveries


class FileProblem(Struct):
    path: str
    reason: str


class SkippedPath(Struct, frozen=True):
    """A file or folder that is not indexed, though a user might expect it to be."""

    path: str
    reason: str
    remedy: str


class SourceStatus(Struct):
    id: str
    project: str | None
    path: str
    scanned: bool
    files: int
    pending: int
    problem: str | None
    commits: int = 0
    """The number of commits that a search can find."""
    pending_commits: int = 0
    git_limits: list[str] = []
    """What git cannot tell here, and why."""


class MirrorStatus(Struct):
    """A clone that the `mirror` command keeps. The command also stores this struct for each clone."""

    path: str
    remote: str
    branch: str
    """The branch that was asked for; empty for the remote's default."""
    commit: str | None = None
    current_at: str | None = None
    """When the clone was last known to match the remote."""
    problem: str | None = None
    overdue_at: str | None = None
    """If the status is not updated by this time, `mirror` has stopped."""


class UnreadTranscript(Struct):
    path: str
    reason: str


class ConversationStatus(Struct):
    """The state of the caller's own conversations."""

    count: int = 0
    pending: int = 0
    unreadable_records: int = 0
    """How many records in the clients' files are damaged or of an unknown type."""
    in_other_folders: int = 0
    """The files that were left unread, wholly or in part, since their folders are not served."""
    unread: list[UnreadTranscript] = []
    """The files on this machine that were not read in full, those in other folders last."""
    warnings: list[str] = []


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
    """The number of active records."""
    pending_records: int
    last_indexed: datetime | None
    sources: list[SourceStatus]
    failures: list[FileProblem]
    warnings: list[FileProblem]
    skipped: list[SkippedPath]
    problems: dict[str, str]
    """What is wrong, by the name of the part."""
    polling: str | None = None
    """Why files are polled for changes, though events were wanted. Only a warning: nothing is down."""
    upgrading: int = 0
    """Always 0. It is a released field of `status --json`."""
    conversations: ConversationStatus = field(default_factory=ConversationStatus)
    mirrors: list[MirrorStatus] = []
    database: str = ""
    """The database's path, or its address without any secret."""
    hooks: Deliveries = field(default_factory=Deliveries)


class ModelInfo(Struct):
    name: str
    dimensions: int
    is_built_in: bool
    index: str
    """The name of the index that holds the model's vectors."""
    provider: str


class ModelFolders(Struct, omit_defaults=True):
    """Where the models are. This is also the result of `model download --json`."""

    model: str
    path: str
    rerank_path: str | None = None


class ScanSummary(Struct):
    """What the first look at a source found."""

    path: str
    files: int
    backlog: int
    failures: int
    problem: str | None


class ReindexResult(Struct):
    model: str
    """The model's name, with its language, and its endpoint if it has one."""
    status: Status


OnProgress = Callable[[str, int, int], None]
"""A callback that gets a kind of document in the plural, how many are indexed, and how many there are."""
