"""What the tables need of a database, be it SQLite or PostgreSQL.

Each query is written once, in the SQL that both have. Parameters are `?`, `?1` or `:name`. The few
exceptions, such as `IN_LIST`, are in SQLite's words, and `postgres.dialect` translates them.
"""

import json
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.store.schema import MIGRATIONS
from lorebank_core.system.cancellation import acquire_unless_cancelled
from lorebank_core.system.disk_room import remedy_for

BUSY_SECONDS = 10.0
IF_BUSY = "Another process holds it, perhaps a suspended one: resume or end that, and try again."

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""SQL that tests for membership in a list of any length, which is passed as one `Listed`."""

ConstraintError = sqlite3.IntegrityError
"""Raised by both databases when a row violates a constraint."""


class Listed(list[object]):
    """The parameter of `IN_LIST`: JSON to SQLite, and an array to PostgreSQL."""

    def __conform__(self, protocol: object) -> str:
        return json.dumps(self)


class Rows(Protocol):
    """A statement's result. A row is read by position or by a column's name."""

    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...

    def __iter__(self) -> Iterator[Any]: ...


class Connection(Protocol):
    def execute(self, statement: str, parameters: Any = ..., /) -> Rows: ...

    def executemany(self, statement: str, parameters: Iterable[Any], /) -> object: ...


class Database(ABC):
    """A database that any number of threads and processes may share.

    One of them writes at a time. So a check holds until its transaction ends, and the log's order is the
    order of commits: whoever has read a revision can never be shown an earlier one later.
    """

    def __init__(self, label: str, folder: Path) -> None:
        self.label = label
        """The database's path or address, without any secret."""
        self.folder = folder
        """The folder for scratch files, and for the copy that a restore keeps."""
        self._current = threading.local()
        # Threads queue here in turn, and so take one connection between them.
        self._writer = threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise unwritable(folder, error) from error

    @contextmanager
    def read(self, *, is_consistent: bool = False) -> Iterator[Connection]:
        """Yields a connection for reading. Inside another block of this thread, it is that block's.

        With `is_consistent`, every statement sees the same state.
        """
        if current := getattr(self._current, "connection", None):
            yield current
            return
        with self._reading(is_consistent) as connection, self._as_current(connection):
            yield connection

    @contextmanager
    def write(self, wait_seconds: float = BUSY_SECONDS) -> Iterator[Connection]:
        """A transaction that is on disk when the outermost block ends."""
        if current := getattr(self._current, "connection", None):
            yield current
            return
        deadline = time.monotonic() + wait_seconds
        if not acquire_unless_cancelled(self._writer, wait_seconds):
            raise StoreUnavailableError(f"The database {self.label} is busy. Nothing was changed. {IF_BUSY}")
        try:
            with self._writing(deadline - time.monotonic()) as connection, self._as_current(connection):
                self.require_current_format()
                yield connection
        finally:
            self._writer.release()

    def require_current_format(self) -> None:
        """Refuses to go on once a later release has migrated the database, whose rules may be stricter."""
        with self.read() as connection:
            require_known_version(self._version(connection), self.label)

    @abstractmethod
    def stream(self, statement: str) -> Generator[Any, None, None]:
        """The rows of a result that may not fit in memory."""

    @abstractmethod
    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Inserts any number of rows. Their ids are the caller's to reserve."""

    @abstractmethod
    def highest_id(self, table: str) -> int:
        """Returns the highest id that was ever given out in a table."""

    @abstractmethod
    def reserve_ids(self, table: str, highest: int) -> None:
        """Keeps new rows from getting any id up to this one."""

    @abstractmethod
    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        """Tries, without waiting, for a lock that ends with its process. Yields False if another has it."""

    @abstractmethod
    def copy_to(self, path: Path) -> None:
        """Writes a consistent copy of the whole database as a SQLite file."""

    @abstractmethod
    def erase_free_pages(self, wait_seconds: float) -> str | None:
        """Takes deleted text off the disk. Returns what to tell the user, if some is out of its reach."""

    @abstractmethod
    def require_whole(self) -> None:
        """Raises StoreDamagedError if the database is known to be damaged."""

    @abstractmethod
    def was_moved(self) -> bool:
        """Whether the database was moved or replaced while in use, so that it must be opened again."""

    @abstractmethod
    def is_this_users(self) -> bool:
        """Whether the system says that the database belongs to the user who runs this process."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _version(self, connection: Connection) -> int:
        """The format's version; 0 in a new database."""

    @abstractmethod
    def _reading(self, is_consistent: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _writing(self, wait_seconds: float) -> AbstractContextManager[Connection]:
        """Takes the write lock, and commits if the block succeeds."""

    @contextmanager
    def _as_current(self, connection: Connection) -> Iterator[None]:
        self._current.connection = connection
        try:
            yield
        finally:
            self._current.connection = None


def unwritable(folder: Path, error: OSError) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"Cannot write to the data folder {folder}: {error.strerror}. "
        + remedy_for(error, "Make it writable for this user, or choose another with --data-dir.")
    )


def require_known_version(version: int, label: object) -> None:
    if version > len(MIGRATIONS):
        raise StoreUnavailableError(
            f"{label} was written by a newer Lorebank (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}) and was left untouched. Upgrade Lorebank, and restart it."
        )
