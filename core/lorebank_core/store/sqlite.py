"""The database as a SQLite file: connections, transactions and migrations."""

import os
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lorebank_core.errors import StoreDamagedError, StoreUnavailableError
from lorebank_core.store import database_file
from lorebank_core.store.database import (
    BUSY_SECONDS,
    IF_BUSY,
    Connection,
    Database,
    require_known_version,
    unwritable,
)
from lorebank_core.store.database_file import LOG_SUFFIX
from lorebank_core.store.schema import MIGRATIONS
from lorebank_core.store.upgrades import STEPS
from lorebank_core.system.container import is_container
from lorebank_core.system.disk_room import FREE_SOME
from lorebank_core.system.file_identity import FileIdentity, identity_of
from lorebank_core.text import one_line

APPLICATION_ID = 0x4C4F5245  # "LORE"

_LOG_BYTES = 4 << 20
_MOST_IDLE_CONNECTIONS = 8
_TRUNCATING_SECONDS = 1.0
"""How long one try at truncating the log waits for readers. It is short, as writers wait meanwhile."""

_IF_DAMAGED = "Run `lorebank restore BACKUP`, which keeps the damaged file. Do not move or overwrite it."


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), path.parent)
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._log_identity: FileIdentity | None = None
        self._is_lost = False
        try:
            database_file.create_if_missing(path)
            self._identity = identity_of(path)
        except OSError as error:
            raise unwritable(path.parent, error) from error
        try:
            self._migrate()
            self._log_identity = identity_of(f"{path}{LOG_SUFFIX}")
        except StoreUnavailableError:
            self.close()
            raise

    def stream(self, statement: str) -> Generator[Any, None, None]:
        with self.read() as connection:
            yield from connection.execute(statement)

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with self.write() as connection:
            connection.executemany(insertion(table, columns), rows)

    def highest_id(self, table: str) -> int:
        with self.read() as connection:
            return highest_id(connection, table)

    def reserve_ids(self, table: str, highest: int) -> None:
        with self.write() as connection:
            reserve_ids(connection, table, highest)

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / f"{name}.lock", timeout=0, mode=0o666)
        with suppress(Timeout):
            lock.acquire()
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def copy_to(self, path: Path) -> None:
        with self.connection() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))

    def erase_free_pages(self, wait_seconds: float) -> None:
        with self.connection() as connection:
            with _waiting(connection, wait_seconds):
                connection.execute("VACUUM")
            deadline = time.monotonic() + wait_seconds
            with _waiting(connection, _TRUNCATING_SECONDS):
                while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > deadline:
                        raise StoreUnavailableError(
                            f"Another process keeps reading the old pages of {self.path}. "
                            "Let it finish, or end it."
                        )
                    time.sleep(_TRUNCATING_SECONDS / 2)

    def require_whole(self) -> None:
        with self.read() as connection:
            verdict: str = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            raise StoreDamagedError(f"{self.path} is damaged ({one_line(verdict)}). {_IF_DAMAGED}")

    def is_this_users(self) -> bool:
        # A container's --user may change from one run to the next, and Windows has no uids.
        return is_container() or not hasattr(os, "getuid") or self.path.stat().st_uid == os.getuid()

    def close(self) -> None:
        if self._idle and self.was_moved():
            self._leave_moved_file()
        self._log_identity = None  # The last connection to close removes the log.
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction, for pragmas and backups."""
        self._require_in_place("Nothing was changed.")
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                if len(self._idle) < _MOST_IDLE_CONNECTIONS:
                    self._idle.append(connection)
                else:
                    connection.close()
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise failure_of(self.path, error) from error

    @contextmanager
    def _reading(self, is_consistent: bool) -> Iterator[Connection]:
        with self.connection() as connection:
            connection.execute("BEGIN")
            with _committing(connection):
                yield connection

    @contextmanager
    def _writing(self, wait_seconds: float) -> Iterator[Connection]:
        with self.connection() as connection:
            _begin_writing(connection, wait_seconds)
            with _committing(connection):
                yield connection
        self._require_in_place("This change is in the moved file at most.")
        self._checkpoint_if_due()

    def _version(self, connection: Connection) -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        connection.row_factory = sqlite3.Row
        try:
            connection.execute("PRAGMA synchronous = FULL")
            # On macOS, a plain fsync leaves the data in the drive's cache.
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA wal_autocheckpoint = 0")
            connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection

    def _checkpoint_if_due(self) -> None:
        """Copies a long write-ahead log into the database, with the write lock held.

        SQLite's own checkpoints take no such lock. Before 3.51.3, one that meets another process's commit
        can leave that commit out for good.
        """
        # The write has succeeded. If the log cannot be copied now, the next write tries again.
        with suppress(OSError, StoreUnavailableError):
            if os.path.getsize(f"{self.path}{LOG_SUFFIX}") > _LOG_BYTES:
                with self.connection() as holder, self.connection() as copier:
                    _begin_writing(holder, 0)
                    try:
                        copier.execute("PRAGMA wal_checkpoint(PASSIVE)")
                    finally:
                        holder.rollback()

    def _require_in_place(self, outcome: str) -> None:
        """Fails if the file was moved. SQLite would keep using it, and no other process would see a write."""
        if self.was_moved():
            self._leave_moved_file()
            raise StoreUnavailableError(
                f"The database {self.path} was moved or replaced while in use. {outcome} "
                "Restart this server or client."
            )

    def was_moved(self) -> bool:
        """Once true, stays true: if the file is moved back, another process may have taken the log away."""
        has_lost_log = self._log_identity not in (None, identity_of(f"{self.path}{LOG_SUFFIX}"))
        self._is_lost = self._is_lost or has_lost_log or identity_of(self.path) != self._identity
        return self._is_lost

    def _leave_moved_file(self) -> None:
        """Brings the latest writes into the moved file, and keeps them from a new one of its name."""
        aside = database_file.dated_beside(self.path, "moved")
        # Only once: when our log is closed, that of a new database may get its inode.
        ours, self._log_identity = self._log_identity, None
        if ours and identity_of(f"{self.path}{LOG_SUFFIX}") == ours:
            database_file.move_log_aside(self.path, aside)
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            with closing(connection), suppress(sqlite3.DatabaseError):  # If it is damaged, the log stays.
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        log = Path(f"{aside}{LOG_SUFFIX}")
        if log.exists() and not log.stat().st_size:
            log.unlink()

    def _migrate(self) -> None:
        with self.read() as connection:
            version = checked_version(connection, self.path)
        self._use_write_ahead_log()
        if version == len(MIGRATIONS):
            return
        with self.write() as connection:
            # Another process may have got here first.
            migrate(connection, checked_version(connection, self.path))

    def _use_write_ahead_log(self) -> None:
        # This pragma does not wait for a busy database as other statements do.
        deadline = time.monotonic() + BUSY_SECONDS
        with self.connection() as connection:
            while True:
                try:
                    connection.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)


def migrate(connection: Connection, from_version: int) -> None:
    for version, statements in enumerate(MIGRATIONS[from_version:], start=from_version + 1):
        if version in STEPS:
            STEPS[version](connection)
        for statement in statements:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def insertion(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def columns_of(connection: Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def highest_id(connection: Connection, table: str) -> int:
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
    return int(row[0]) if row else 0


def reserve_ids(connection: Connection, table: str, highest: int) -> None:
    if highest > highest_id(connection, table):
        connection.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        connection.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, highest))


@contextmanager
def _committing(connection: sqlite3.Connection) -> Iterator[None]:
    try:
        yield
        connection.commit()
    finally:
        connection.rollback()


def _begin_writing(connection: sqlite3.Connection, wait_seconds: float) -> None:
    with _waiting(connection, wait_seconds):
        connection.execute("BEGIN IMMEDIATE")


@contextmanager
def _waiting(connection: sqlite3.Connection, wait_seconds: float) -> Iterator[None]:
    connection.execute(f"PRAGMA busy_timeout = {max(int(wait_seconds * 1000), 0)}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {int(BUSY_SECONDS * 1000)}")


def checked_version(connection: Connection, path: Path) -> int:
    """The database's format version, unless it is not ours to touch."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    ours = connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if ours:
        require_known_version(version, path)
    if not ours and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise StoreUnavailableError(f"{path} is not a Lorebank database and was left untouched.")
    return version


def failure_of(path: Path, error: sqlite3.DatabaseError) -> StoreUnavailableError:
    name = getattr(error, "sqlite_errorname", "")
    failed = f"The database {path} failed: {error}. Nothing was changed."
    if name.startswith("SQLITE_BUSY"):
        return StoreUnavailableError(f"{failed} {IF_BUSY}")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return StoreUnavailableError(f"{failed} {FREE_SOME}")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return StoreDamagedError(f"{failed} {_IF_DAMAGED}")
    return StoreUnavailableError(
        f"{failed} Check that this user may write to the data folder, or choose another with --data-dir."
    )
