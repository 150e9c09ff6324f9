"""The store: the database's tables behind named methods."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from lorebank_core.credentials.detector import redacted
from lorebank_core.settings import DATABASE_FILE, Settings, secret_of
from lorebank_core.store import backup
from lorebank_core.store.authors import AuthorTable, Owner
from lorebank_core.store.conversations.log import ExchangeTable
from lorebank_core.store.conversations.table import ConversationTable, TranscriptTable
from lorebank_core.store.database import BUSY_SECONDS, Database
from lorebank_core.store.database import ConstraintError as ConstraintError
from lorebank_core.store.deliveries import DeliveryTable
from lorebank_core.store.dismissals import DismissalTable
from lorebank_core.store.erasures import Erasures
from lorebank_core.store.export_rows import ExportRows
from lorebank_core.store.meta import MetaTable
from lorebank_core.store.projects import ProjectTable
from lorebank_core.store.records import RecordTable
from lorebank_core.store.revisions import Changes, RevisionLog
from lorebank_core.store.showing import WHOLE, Showing
from lorebank_core.store.snapshots import SnapshotTable
from lorebank_core.store.sources import SourceTable
from lorebank_core.store.sqlite import SqliteDatabase
from lorebank_core.store.tokens import TokenTable
from lorebank_core.store.visits import VisitTable
from lorebank_core.values.caller import local_author_id


class Store:
    """One database. It knows nothing of who may do what.

    Each method of a table is a transaction, or joins the `read` or `write` block that its thread is in.
    """

    def __init__(self, where: Path | Database, showing: Showing = WHOLE) -> None:
        self._database = database = SqliteDatabase(where) if isinstance(where, Path) else where
        self.label = database.label
        self.folder = database.folder
        self.meta = MetaTable(database)
        self.authors = AuthorTable(database)
        self.projects = ProjectTable(database)
        self.sources = SourceTable(database)
        self.log = RevisionLog(database, showing)
        self.records = RecordTable(database, showing)
        self.changes = Changes(database, showing)
        self.snapshots = SnapshotTable(database, showing)
        self.tokens = TokenTable(database)
        self.dismissals = DismissalTable(database)
        self.deliveries = DeliveryTable(database)
        self.visits = VisitTable(database)
        self.conversations = ConversationTable(database, showing)
        self.exchanges = ExchangeTable(database, showing)
        self.transcripts = TranscriptTable(database)
        self.erasures = Erasures(database)
        self.rows = ExportRows(database)
        self.showing = showing
        self.whole: Store = self if showing is WHOLE else Store(database)
        """The store without redaction, for code that reads text to store or export it."""

    def without_secrets(self, *, but_in_records: bool) -> "Store":
        """Returns a view of the store with secrets redacted. All code that replies or indexes uses it."""
        return Store(self._database, Showing(str if but_in_records else redacted, redacted))

    @contextmanager
    def read(self) -> Iterator[None]:
        """A block in which every read sees the same state."""
        with self._database.read(is_consistent=True):
            yield

    @contextmanager
    def write(self, wait_seconds: float = BUSY_SECONDS) -> Iterator[None]:
        """A block whose changes are all made or none, and are on disk when the outermost one ends."""
        with self._database.write(wait_seconds):
            yield

    def was_moved(self) -> bool:
        return self._database.was_moved()

    def is_this_users(self) -> bool:
        return self._database.is_this_users()

    def require_current_format(self) -> None:
        self._database.require_current_format()

    def require_whole(self) -> None:
        self._database.require_whole()

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        return self._database.exclusive(name)

    def erase_free_pages(self, wait_seconds: float = BUSY_SECONDS) -> str | None:
        return self._database.erase_free_pages(wait_seconds)

    def copy_to(self, path: Path) -> None:
        self._database.copy_to(path)

    def replace_contents(self, staged: Path, before: Callable[[], None]) -> None:
        """Takes the rows of a SQLite file of the same format. `before` runs with the write lock held."""
        backup.replace_contents(self._database, staged, before)

    def close(self) -> None:
        self._database.close()


def open_store(settings: Settings) -> Store:
    """Opens the store that the settings name. The first to open a store becomes its owner."""
    if url := secret_of(settings.database_url):
        from lorebank_core.store.postgres.database import PostgresDatabase

        store = Store(PostgresDatabase(url, settings.data_dir))
    else:
        store = Store(settings.data_dir / DATABASE_FILE)
    with ExitStack() as on_failure:
        on_failure.callback(store.close)
        if store.authors.owner() is None:
            with store.write():
                store.authors.set_owner(
                    store.authors.owner() or Owner(local_author_id(settings.login), settings.login)
                )
        on_failure.pop_all()
    return store
