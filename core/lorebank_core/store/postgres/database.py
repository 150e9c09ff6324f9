"""Transactions on PostgreSQL, and what becomes of one whose connection is lost."""

import secrets
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import psycopg

from lorebank_core.errors import LorebankError, StoreUnavailableError, UnknownOutcomeError
from lorebank_core.settings import without_secrets
from lorebank_core.store import sqlite
from lorebank_core.store.database import BUSY_SECONDS, IF_BUSY, Connection, Database
from lorebank_core.store.postgres import schema
from lorebank_core.store.postgres.dialect import TranslatingConnection, escaped, named_rows
from lorebank_core.store.postgres.pool import Pool, RawConnection, reason_of
from lorebank_core.store.schema import CONTENT_TABLES, ID_COLUMNS, LASTING_TABLES, MIGRATIONS, every_row

_SILENT_WRITER_SECONDS = 8
"""The server ends a writer that is silent for so long, as a suspended one is, before the others give up."""
_PATIENT_SECONDS = 600
"""How long a start or a backup waits for another's migration or rewrite."""
_OUTCOME_SECONDS = 10.0
_STREAMED_ROWS = 200
_TABLES_WITH_TEXT = (
    *("records", "record_revisions", "record_tags", "snapshots", "dismissals"),
    *("conversations", "conversation_exchanges", "transcripts"),
)
_REWRITTEN_BYTES = 128 << 20
"""The size of the largest table that is rewritten. Nobody can read a table during its rewrite."""
_STORE_ID = "SELECT value FROM meta WHERE key = 'store_id'"


class _MadeAnewError(StoreUnavailableError):
    """Raised when this process's projects and index are those of a store that has gone."""

    def __init__(self, label: str) -> None:
        super().__init__(
            f"The database {label} was emptied or made anew while in use. Nothing was changed. "
            "Restart this server or client."
        )


class PostgresDatabase(Database):
    def __init__(self, url: str, folder: Path) -> None:
        super().__init__(without_secrets(url), folder)
        self._pool = Pool(url, self.label)
        self._writer_id = secrets.token_hex(12)
        self._commits = 0
        self._store_id: str | None = None
        try:
            self._migrate()
            with self.read() as connection:
                self._store_id = connection.execute(_STORE_ID).fetchone()[0]
        except LorebankError:
            self.close()
            raise

    def stream(self, statement: str) -> Generator[Any, None, None]:
        with (
            self.read(is_consistent=True) as connection,
            _raw(connection).cursor(f"rows_{secrets.token_hex(4)}", row_factory=named_rows) as cursor,
        ):
            cursor.itersize = _STREAMED_ROWS
            yield from cursor.execute(statement)

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with self.write() as connection:
            with _raw(connection).cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(list(map(escaped, row)))
            connection.execute(f"ANALYZE {table}")

    def highest_id(self, table: str) -> int:
        with self.read() as connection:
            statement = f"SELECT last_value, is_called FROM {_sequence_of(table)}"
            last, is_used = connection.execute(statement).fetchone()
        return int(last) if is_used else 0

    def reserve_ids(self, table: str, highest: int) -> None:
        with self.write() as connection:
            if highest > self.highest_id(table):
                connection.execute(f"SELECT setval('{_sequence_of(table)}', ?)", (highest,))

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        with closing(self._pool.connect()) as connection:
            with self._reported():
                [[is_ours]] = connection.execute(f"SELECT pg_try_advisory_lock({_lock_key(name)})").fetchall()
            try:
                yield is_ours
            finally:
                # Closing frees it too, but not before the next one may ask.
                with suppress(psycopg.OperationalError):
                    connection.execute("SELECT pg_advisory_unlock_all()")

    def copy_to(self, path: Path) -> None:
        try:
            with self.read(is_consistent=True) as source, closing(sqlite3.connect(path)) as target, target:
                # A restore makes its copy with the write lock held, and waits for the disk meanwhile.
                source.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                source.execute(f"SET LOCAL lock_timeout = '{_PATIENT_SECONDS}s'")
                sqlite.migrate(target, 0)
                target.execute("DELETE FROM meta")
                for table in ("meta", *CONTENT_TABLES, *LASTING_TABLES, "browser_sign_ins"):
                    columns = sqlite.columns_of(target, table)
                    with closing(self.stream(every_row(table, columns))) as rows:
                        target.executemany(sqlite.insertion(table, columns), map(tuple, rows))
                for table in ID_COLUMNS:
                    sqlite.reserve_ids(target, table, self.highest_id(table))
        except sqlite3.DatabaseError as error:
            raise sqlite.failure_of(path, error) from error

    def erase_free_pages(self, wait_seconds: float) -> str:
        left = []
        with closing(self._pool.connect()) as connection, self._reported():
            # Readers queue behind a rewrite that waits for its lock.
            connection.execute("SET lock_timeout = '2s'")
            for table in _TABLES_WITH_TEXT:
                [[size]] = connection.execute("SELECT pg_total_relation_size(%s)", (table,)).fetchall()
                with suppress(psycopg.errors.LockNotAvailable):
                    is_small = size <= _REWRITTEN_BYTES
                    connection.execute(f"VACUUM (FULL {is_small}, ANALYZE) {table}")
                    if is_small:
                        continue
                left.append(table)
        notice = "PostgreSQL keeps the old text in its write-ahead log, replicas and backups, for a time."
        if left:
            notice += (
                f" It is also in the free space of large or busy tables: run VACUUM FULL {', '.join(left)}."
            )
        return notice

    def require_whole(self) -> None:
        """Does nothing, since the server checks its own pages."""

    def was_moved(self) -> bool:
        try:
            self.require_current_format()
        except StoreUnavailableError as error:
            return isinstance(error, _MadeAnewError)
        return False

    def is_this_users(self) -> bool:
        return False

    def close(self) -> None:
        self._pool.close()

    def _version(self, connection: Connection) -> int:
        if self._store_id is None:
            return 0
        version, store_id = connection.execute(
            f"SELECT version, ({_STORE_ID}) FROM lorebank_format"
        ).fetchone()
        if store_id != self._store_id:
            raise _MadeAnewError(self.label)
        return int(version)

    @contextmanager
    def _reading(self, is_consistent: bool) -> Iterator[Connection]:
        with self._reported(), self._pool.connection() as connection:
            if is_consistent:
                connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", prepare=False)
            yield TranslatingConnection(connection)
            connection.commit()  # A rollback would make psycopg forget its prepared statements.

    @contextmanager
    def _writing(self, wait_seconds: float) -> Iterator[Connection]:
        with self._reported(), self._pool.connection() as connection:
            _take_write_lock(connection, wait_seconds)
            yield TranslatingConnection(connection)
            self._commits += 1
            try:
                connection.execute(
                    "DELETE FROM last_writes WHERE at < now() - interval '1 day';"
                    f" INSERT INTO last_writes VALUES ('{self._writer_id}', {self._commits}, now())"
                    " ON CONFLICT (writer) DO UPDATE SET (number, at) = (excluded.number, excluded.at);"
                    " COMMIT",
                    prepare=False,
                )
                return
            except psycopg.Error as error:
                if not connection.broken:
                    raise
                loss = error
        if not self._was_committed():
            raise self._failure(loss) from loss

    def _was_committed(self) -> bool:
        """Finds out what became of our latest commit. With the write lock, it cannot still be under way."""
        deadline = time.monotonic() + _OUTCOME_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            try:
                with self._pool.connection() as connection:
                    _take_write_lock(connection, left)
                    row = connection.execute(
                        "SELECT number FROM last_writes WHERE writer = %s", (self._writer_id,)
                    ).fetchone()
                    return row is not None and row[0] == self._commits
            except (psycopg.Error, StoreUnavailableError):
                time.sleep(0.2)
        raise UnknownOutcomeError(
            f"The connection to the database {self.label} was lost during the commit, so this change may or "
            "may not be stored. When the database is back, look before you repeat it."
        )

    def _migrate(self) -> None:
        with self.read() as connection:
            if schema.checked_version(_raw(connection), self.label) == len(MIGRATIONS):
                return
        with self.write(_PATIENT_SECONDS) as connection:
            # Another replica may have got here first.
            schema.migrate(_raw(connection), schema.checked_version(_raw(connection), self.label))

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: psycopg.Error) -> StoreUnavailableError:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return StoreUnavailableError(f"The database {self.label} is busy. Nothing was changed. {IF_BUSY}")
        if isinstance(error, psycopg.errors.UndefinedTable) and self._store_id:
            return _MadeAnewError(self.label)
        if isinstance(error, psycopg.errors.DiskFull):
            remedy = "Free some disk space on its server, and try again."
        elif isinstance(error, psycopg.OperationalError | psycopg.InternalError):
            remedy = "Try again."
        else:
            remedy = "See its log, and this user's rights in it."
        return StoreUnavailableError(
            f"The database {self.label} failed: {reason_of(error)}. Nothing was changed. {remedy}"
        )


def _take_write_lock(connection: RawConnection, wait_seconds: float) -> None:
    # Under READ COMMITTED, each statement after the lock sees what the last writer has committed.
    connection.execute(
        "BEGIN ISOLATION LEVEL READ COMMITTED;"
        f" SET LOCAL lock_timeout = {max(int(wait_seconds * 1000), 1)};"
        f" SET LOCAL idle_in_transaction_session_timeout = '{_SILENT_WRITER_SECONDS}s';"
        f" SELECT pg_advisory_xact_lock({_lock_key('write')});"
        f" SET LOCAL lock_timeout = {int(BUSY_SECONDS * 1000)}",
        prepare=False,
    )


def _lock_key(name: str) -> str:
    return f"hashtext('lorebank {name}'), hashtext(current_schema())"


def _sequence_of(table: str) -> str:
    return f"{table}_{ID_COLUMNS[table]}_seq"


def _raw(connection: Connection) -> psycopg.Connection[Any]:
    return cast(TranslatingConnection, connection).raw
