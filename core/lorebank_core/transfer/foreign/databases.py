"""Opening another product's SQLite file."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lorebank_core.errors import InvalidInputError
from lorebank_core.system.scratch import scratch_folder

SQLITE_HEADER = b"SQLite format 3\0"

_FILE_SUFFIXES = ("", "-wal", "-journal")
_MAX_ATTEMPTS = 5


@contextmanager
def private_copy(path: Path, scratch: Path) -> Iterator[sqlite3.Connection]:
    """Opens a temporary copy of a database.

    Even a read-only connection would leave files beside a database in WAL mode.
    """
    with scratch_folder(scratch) as folder:
        try:
            copy = _consistent_copy(Path(os.path.realpath(path)), folder)
            with closing(sqlite3.connect(copy)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.execute("PRAGMA trusted_schema = OFF")
                yield connection
        except sqlite3.DatabaseError as error:
            raise InvalidInputError(f"{path} is a damaged database ({error}).") from error


def tables_of(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Returns the ordinary tables with their columns; not the search indexes, which may need an extension."""
    rows = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    # A virtual table has no root page, and its shadow tables are named after it.
    internal_prefixes = ("sqlite_", *(f"{name}_" for name, root_page in rows if not root_page))
    return {
        name: [row[0] for row in connection.execute("SELECT name FROM pragma_table_info(?)", (name,))]
        for name, root_page in rows
        if root_page and not name.startswith(internal_prefixes)
    }


def _consistent_copy(path: Path, folder: Path) -> Path:
    """Copies a database with its log files, again and again until none changes meanwhile."""

    def versions() -> dict[str, tuple[int, int]]:
        present = {
            suffix: os.stat(f"{path}{suffix}")
            for suffix in _FILE_SUFFIXES
            if os.path.exists(f"{path}{suffix}")
        }
        return {suffix: (status.st_size, status.st_mtime_ns) for suffix, status in present.items()}

    for attempt in range(_MAX_ATTEMPTS):
        copy, before = folder / f"{attempt}.db", versions()
        for suffix in before:
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        if versions() == before:
            return copy
    raise InvalidInputError(f"{path} keeps changing. Stop the program that uses it, and try again.")
