"""The SQLite file: connections, transactions and migrations."""

import contextlib
import sqlite3
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.store.schema import MIGRATIONS

APPLICATION_ID = 0x4C4F5245  # "LORE"
BUSY_SECONDS = 10.0

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""For a list of any length, which is passed as one JSON array."""


class Database:
    """One SQLite file that any number of threads and processes may share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._current = threading.local()
        # Threads queue here in turn; SQLite's own waiting is a slow poll.
        self._writer = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            _create_like_folder(path)
        except OSError as error:
            raise StoreUnavailableError(
                f"Cannot write to the data folder {path.parent}: {error.strerror}. "
                "Make it writable for this user, or choose another with --data-dir."
            ) from error
        try:
            self._migrate()
        except StoreUnavailableError:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A consistent view. Inside another block of this thread, that block's own."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the outermost block ends."""
        if getattr(self._current, "connection", None):
            yield self._current.connection
            return
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if getattr(self._current, "connection", None):
            yield self._current.connection
            return
        with self.connection() as connection:
            connection.execute(begin)
            self._current.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._current.connection = None
                connection.rollback()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction, for pragmas and backups."""
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise StoreUnavailableError(
                f"The database {self.path} failed: {error}. Nothing was changed. {_remedy(error)}"
            ) from error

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
            connection.execute("PRAGMA foreign_keys = ON")
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection

    def _migrate(self) -> None:
        with self.read() as connection:
            version = checked_version(connection, self.path)
        self._use_write_ahead_log()
        if version == len(MIGRATIONS):
            return
        with self.write() as connection:
            # Another process may have got here first.
            for statements in MIGRATIONS[checked_version(connection, self.path) :]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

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


def _create_like_folder(path: Path) -> None:
    """Creates the file for whoever may use its folder, so that a container's --user can change later."""
    folder_mode = path.parent.stat().st_mode
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        if not folder_mode & stat.S_ISVTX:
            with contextlib.suppress(PermissionError):  # Some shared file systems have no modes.
                for_group = 0o060 if folder_mode & stat.S_IWGRP else 0
                for_others = 0o006 if folder_mode & stat.S_IWOTH else 0
                path.chmod(0o600 | for_group | for_others)


def checked_version(connection: sqlite3.Connection, path: Path) -> int:
    """The database's format version, unless it is not ours to touch."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    ours = connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if version > len(MIGRATIONS) and ours:
        raise StoreUnavailableError(
            f"{path} was written by a newer Lorebank (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}) and was left untouched. Upgrade Lorebank."
        )
    if not ours and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise StoreUnavailableError(f"{path} is not a Lorebank database and was left untouched.")
    return version


def _remedy(error: sqlite3.DatabaseError) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return "Another process holds it, perhaps a suspended one: resume or end that, and try again."
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "Free some disk space and try again."
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return "Move the file aside and restore a backup."
    return "Check that this user may write to the data folder, or choose another with --data-dir."
