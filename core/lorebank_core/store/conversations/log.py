"""The exchanges as a log. A changed exchange is stored anew, with the later ones of its conversation."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lorebank_core.store.conversations.rows import decoded_exchange
from lorebank_core.store.database import IN_LIST, Database, Listed
from lorebank_core.store.showing import Showing
from lorebank_core.values.conversations import Exchange

SCOPE_PREFIX = "conversations:"

_JOINED = "conversation_exchanges JOIN conversations ON number = conversation"
_IN_SCOPES = f"(? OR '{SCOPE_PREFIX}' || owner || ':' || project_id {IN_LIST})"


class LoggedExchange(NamedTuple):
    seq: int
    owner: str
    conversation_id: str
    project_id: str
    position: int
    exchange: Exchange


def conversation_scope(owner: str, project_id: str) -> str:
    """Returns an index scope. The author in it keeps conversations out of others' hits and term counts."""
    return f"{SCOPE_PREFIX}{owner}:{project_id}"


class ExchangeTable:
    """Reads all authors' exchanges by their `seq`, for indexing. `sync.log.Log` explains the methods."""

    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def head(self) -> int:
        return self._numbers("SELECT coalesce(max(seq), 0) FROM conversation_exchanges")[0]

    def stamp_at(self, seq: int) -> str | None:
        with self._database.read() as connection:
            query = "SELECT conversation, position, at FROM conversation_exchanges WHERE seq = ?"
            if row := connection.execute(query, (seq,)).fetchone():
                return " ".join(map(str, row))
            return None if seq <= self._database.highest_id("conversation_exchanges") else ""

    def following(self, position: int, limit: int, scopes: Sequence[str] | None) -> list[int]:
        return self._numbers(
            f"SELECT seq FROM {_JOINED} WHERE seq > ? AND {_IN_SCOPES} ORDER BY seq LIMIT ?",
            *(position, scopes is None, Listed(scopes or ()), limit),
        )

    def count_following(self, position: int, scopes: Sequence[str] | None) -> int:
        return self._numbers(
            f"SELECT count(*) FROM conversations WHERE {_IN_SCOPES} AND ? <"
            " (SELECT seq FROM conversation_exchanges WHERE conversation = number AND position = exchanges)",
            *(scopes is None, Listed(scopes or ()), position),
        )[0]

    def current_among(self, positions: Collection[int]) -> set[int]:
        return set(
            self._numbers(f"SELECT seq FROM conversation_exchanges WHERE seq {IN_LIST}", Listed(positions))
        )

    def at_positions(self, positions: Sequence[int]) -> list[LoggedExchange]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT seq, owner, id, project_id, position, conversation_exchanges.body, at"
                f" FROM {_JOINED} WHERE seq {IN_LIST} ORDER BY seq",
                (Listed(positions),),
            ).fetchall()
        return [
            LoggedExchange._make([*start, self._showing.exchange(decoded_exchange(body, at))])
            for *start, body, at in rows
        ]

    def _numbers(self, statement: str, *parameters: object) -> list[int]:
        with self._database.read() as connection:
            return [number for (number,) in connection.execute(statement, parameters)]
