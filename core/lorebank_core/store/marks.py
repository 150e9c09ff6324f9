"""The marks by which erased things are known when a backup, an export or a transcript brings them again.

A mark is the uid of a record or a snapshot, the key of a dismissal, or a hash of an exchange.
"""

from collections.abc import Iterable

from lorebank_core.store.database import IN_LIST, Connection, Listed

IS_MARKED = "IN (SELECT mark FROM erased)"


def add_marks(connection: Connection, marks: Iterable[str]) -> None:
    connection.executemany(
        "INSERT INTO erased VALUES (?) ON CONFLICT DO NOTHING", ((each,) for each in marks)
    )


def remove_marks(connection: Connection, marks: Iterable[str]) -> None:
    connection.executemany("DELETE FROM erased WHERE mark = ?", ((each,) for each in marks))


def marked(connection: Connection, marks: Iterable[str]) -> set[str]:
    """Returns the given marks that the store has."""
    rows = connection.execute(f"SELECT mark FROM erased WHERE mark {IN_LIST}", (Listed(marks),))
    return {mark for (mark,) in rows}
