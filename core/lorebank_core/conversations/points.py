"""How a conversation is kept in the index. No text is: hits are read from the database."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from lorebank_core.analysis.triggers import error_terms
from lorebank_core.conversations.rendering import rendered
from lorebank_core.index.protocol import Delete, Filter, Payload, point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.search.points import DOCUMENT_FIELD, PART_FIELD
from lorebank_core.store.conversations.log import LoggedExchange, conversation_scope
from lorebank_core.store.store import Store
from lorebank_core.sync.log import Chunker, Entry, Log

_EMBEDDED_OF_TOUCHED = 160
_EXCHANGE_OVERHEAD = 500


def conversation_document(owner: str, id_: str) -> str:
    return point_id("conversation", owner, id_)


class ExchangeLog(Log):
    """The exchanges of all conversations. An entry's part is the exchange's position."""

    name = "conversation"

    def __init__(self, store: Store) -> None:
        self._table = store.exchanges

    def head(self) -> int:
        return self._table.head()

    def stamp_at(self, seq: int) -> str | None:
        return self._table.stamp_at(seq)

    def following(self, position: int, limit: int) -> list[int]:
        return self._table.following(position, limit, None)

    def searchable(self, position: int, limit: int, scopes: Sequence[str] | None) -> list[int]:
        return self._table.following(position, limit, scopes)

    def count(self, position: int, scopes: Sequence[str] | None) -> int:
        return self._table.count_following(position, scopes)

    def current(self, positions: Collection[int]) -> set[int]:
        return self._table.current_among(positions)

    def entries(self, positions: Sequence[int]) -> list[Entry]:
        return list(map(_entry_of, self._table.at_positions(positions)))


def removal_of_exchanges(document: str, positions: list[int]) -> list[Delete]:
    """Returns one deletion for each run of consecutive positions. The positions must be ascending."""
    runs = ([at for _, at in run] for _, run in groupby(enumerate(positions), lambda each: each[1] - each[0]))
    return [
        Delete(Filter({DOCUMENT_FIELD: [document]}, between={PART_FIELD: (run[0], run[-1])})) for run in runs
    ]


def _entry_of(logged: LoggedExchange) -> Entry:
    """Makes the log entry for an exchange. An unanswered prompt tells nothing, and gets no passages."""
    exchange = logged.exchange
    is_answered = bool(exchange.replies or exchange.files or exchange.commands)
    overcome = (line for each in exchange.failures if each.passed for line in each.lines)

    def passages(chunks_of: Chunker) -> list[tuple[Chunk, Payload]]:
        return [
            (
                chunk,
                {
                    "conversation": logged.conversation_id,
                    "lines": [first + chunk.start_line, first + chunk.end_line],
                },
            )
            for first, chunk in (_chunks(logged, chunks_of) if is_answered else ())
        ]

    return Entry(
        logged.seq,
        conversation_scope(logged.owner, logged.project_id),
        conversation_document(logged.owner, logged.conversation_id),
        is_answered * (_EXCHANGE_OVERHEAD + len(exchange.prompt) + sum(map(len, exchange.replies))),
        passages,
        logged.position,
        extra_terms=error_terms(overcome),
    )


def _chunks(logged: LoggedExchange, chunks_of: Chunker) -> Iterator[tuple[int, Chunk]]:
    """Yields each chunk with the offset that turns its lines into those of the rendered exchange."""
    exchange, text = logged.exchange, rendered(logged.position, logged.exchange)
    for first_line, message in text.messages:
        for chunk in chunks_of(message):
            yield first_line - 2, chunk
    if touched := "\n".join([*exchange.files, *exchange.commands, *exchange.errors]):
        yield 0, Chunk("", (), text.touched_from, len(text.lines), touched[:_EMBEDDED_OF_TOUCHED], touched)
