"""The parts of a running Lorebank, as tools and commands use them."""

from dataclasses import dataclass, field

from lorebank_core.documents.records.replay import Replay
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.index.protocol import Index
from lorebank_core.index.spec import IndexSpec
from lorebank_core.progress import IndexerHandle
from lorebank_core.records.store import RecordStore
from lorebank_core.search.record_search import RecordSearch
from lorebank_core.search.searcher import Searcher
from lorebank_core.settings import Settings
from lorebank_core.store.database import Database
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Engine:
    """The parts that belong to one index and its model. After `reindex`, another takes its place."""

    spec: IndexSpec
    index: Index
    embedder: Embedder
    indexing: IndexerHandle
    searcher: Searcher
    replay: Replay
    record_search: RecordSearch
    background_tasks: dict[str, PeriodicTask]
    """Other work in the background, by the name of the part that is down while it fails."""


@dataclass
class Services:
    settings: Settings
    database: Database
    workspace: Workspace
    records: RecordStore
    engine: Engine
    news: list[str] = field(default_factory=list)
    """For the user who started this process, by way of the next reply that has room."""
