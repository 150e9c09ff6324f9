"""Opening another product's SQLite file."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lorebank_core.errors import InvalidInputError

SQLITE_HEADER = b"SQLite format 3\0"

_COMPANIONS = ("", "-wal", "-journal")
_MOST_COPIES = 5


@contextmanager
def private_copy(path: Path, scratch: Path) -> Iterator[sqlite3.Connection]:
    """Even a read-only connection would leave files beside a database in WAL mode."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            with closing(sqlite3.connect(_steady_copy(Path(os.path.realpath(path)), folder))) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.execute("PRAGMA trusted_schema = OFF")
                yield connection
        except sqlite3.DatabaseError as error:
            raise InvalidInputError(f"{path} is a damaged database ({error}).") from error


def tables_of(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """The ordinary tables, with their columns; not the search indexes, which may need an extension."""
    rows = connection.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    machinery = ("sqlite_", *(f"{name}_" for name, page in rows if not page))
    return {
        name: [row[0] for row in connection.execute("SELECT name FROM pragma_table_info(?)", (name,))]
        for name, page in rows
        if page and not name.startswith(machinery)
    }


def _steady_copy(path: Path, folder: str) -> Path:
    def versions() -> dict[str, tuple[int, int]]:
        present = {end: os.stat(f"{path}{end}") for end in _COMPANIONS if os.path.exists(f"{path}{end}")}
        return {end: (status.st_size, status.st_mtime_ns) for end, status in present.items()}

    for attempt in range(_MOST_COPIES):
        copy, before = Path(folder, f"{attempt}.db"), versions()
        for end in before:
            shutil.copyfile(f"{path}{end}", f"{copy}{end}")
        if versions() == before:
            return copy
    raise InvalidInputError(f"{path} keeps changing. Stop the program that uses it, and try again.")
