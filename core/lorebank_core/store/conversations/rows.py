"""Reading a conversation's last exchanges into a list, and writing back what has changed in it."""

from copy import copy

import msgspec
from msgspec.structs import replace

from lorebank_core.store.conversations.merge import Row
from lorebank_core.store.database import Connection
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import Exchange

_EXCHANGE = msgspec.json.Decoder(Exchange)


def decoded_exchange(body: str, at: float) -> Exchange:
    return replace(_EXCHANGE.decode(body), at=at)


def encoded_exchange(exchange: Exchange) -> tuple[str, str]:
    """Returns an exchange's digest and body. Both omit the time, so a fork's copy has the same digest."""
    body = msgspec.json.encode(replace(exchange, at=0.0))
    return digest_of(body), body.decode()


class Tail:
    """A conversation's exchanges from a position on."""

    def __init__(self, connection: Connection, number: int, first: int = 1) -> None:
        self._connection = connection
        self._number = number
        self._first = first
        self._stored = [
            Row(decoded_exchange(body, at), place, bool(is_checked), told_at)
            for body, at, place, is_checked, told_at in connection.execute(
                "SELECT body, at, place, is_checked, told_at FROM conversation_exchanges"
                " WHERE conversation = ? AND position >= ? ORDER BY position",
                (number, first),
            )
        ]
        self.rows = [copy(each) for each in self._stored]

    @classmethod
    def open_to(cls, connection: Connection, number: int, place: int, at: float) -> "Tail":
        """Opens the rows that a reading may meet if it resumes at this place and time: usually one or two."""
        [[first, last]] = connection.execute(
            """SELECT min(position), (SELECT exchanges FROM conversations WHERE number = ?1)
            FROM conversation_exchanges WHERE conversation = ?1 AND (
                place < 0 OR place >= ?2 - 1 OR told_at >= ?3
                OR at >= ?3 AND ?3 < (SELECT max(at) FROM conversation_exchanges WHERE conversation = ?1)
            )""",
            (number, place, at),
        ).fetchall()
        return cls(connection, number, first or last or 1)

    def save(self) -> int | None:
        """Writes the changes back. Returns the first position at which an exchange has changed, if any."""
        pairs = list(zip(self._stored, self.rows, strict=False))
        same = next((at for at, (old, new) in enumerate(pairs) if old.exchange != new.exchange), len(pairs))
        self._connection.executemany(
            "UPDATE conversation_exchanges SET place = ?, is_checked = ?, told_at = ?"
            " WHERE conversation = ? AND position = ?",
            [
                (*_columns(new), self._number, position)
                for position, (old, new) in enumerate(pairs[:same], self._first)
                if _columns(old) != _columns(new)
            ],
        )
        if same == len(self._stored) == len(self.rows):
            return None
        # The index follows `seq`, which must ascend with the position. So all later rows are made anew.
        self._connection.execute(
            "DELETE FROM conversation_exchanges WHERE conversation = ? AND position >= ?",
            (self._number, self._first + same),
        )
        self._connection.executemany(
            "INSERT INTO conversation_exchanges"
            " (conversation, position, at, place, is_checked, told_at, digest, body)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    self._number,
                    at,
                    row.exchange.at,
                    *_columns(row),
                    *encoded_exchange(row.exchange),
                )
                for at, row in enumerate(self.rows[same:], self._first + same)
            ),
        )
        if same == len(self.rows):
            store_anew(self._connection, self._number, self._first + same - 1)
        return self._first + same


def store_anew(connection: Connection, number: int, first: int) -> None:
    """Gives a conversation's exchanges from a position on a new `seq`, which has every index look at them."""
    columns = "position, at, place, is_checked, told_at, digest, body"
    chosen = "FROM conversation_exchanges WHERE conversation = ?1 AND position >= ?2"
    # A position may be there only once, so the copies wait under the negative number.
    connection.execute(
        f"INSERT INTO conversation_exchanges (conversation, {columns})"
        f" SELECT -conversation, {columns} {chosen} ORDER BY position",
        (number, first),
    )
    connection.execute(f"DELETE {chosen}", (number, first))
    connection.execute(
        "UPDATE conversation_exchanges SET conversation = ? WHERE conversation = ?", (number, -number)
    )


def _columns(row: Row) -> tuple[int, int, float]:
    return row.place, int(row.is_checked), row.told_at
