"""The copies of forgotten or rewound exchanges that a fork, a resumed conversation or an older file holds.

The copy of a forgotten one is emptied and keeps its position, so that later ones keep their addresses.
"""

from collections.abc import Iterator, Sequence

import msgspec

from lorebank_core.credentials.detector import redacted
from lorebank_core.store.conversations.likeness import is_distinctive
from lorebank_core.store.conversations.rows import decoded_exchange, store_anew
from lorebank_core.store.database import Connection
from lorebank_core.store.marks import add_marks, marked, remove_marks
from lorebank_core.store.showing import Showing
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import Exchange

_EMPTY = msgspec.json.encode(Exchange())
_REDACTING = Showing(conversation_text=redacted)
_PAGE_SIZE = 500


def mark_exchanges(connection: Connection, owner: str, number: int) -> None:
    """Marks a conversation's exchanges as forgotten.

    Each also as it would be stored now, for the rules on secrets may have become stricter since.
    """
    for page in _pages(connection, number):
        forms = {(at, form) for at, each in page.items() for form in (each, _REDACTING.exchange(each))}
        add_marks(connection, (mark for at, form in forms for mark in _marks_of(owner, at, form)))


def without_copies(
    connection: Connection, owner: str, skipped: int, exchanges: Sequence[Exchange]
) -> list[Exchange]:
    by_position = dict(enumerate(exchanges, start=skipped + 1))
    copies = _copies_among(connection, owner, by_position)
    return [
        Exchange(at=each.at, is_rewound=each.is_rewound) if at in copies else each
        for at, each in by_position.items()
    ]


def are_all_copies(connection: Connection, owner: str, skipped: int, exchanges: Sequence[Exchange]) -> bool:
    return len(_copies_among(connection, owner, dict(enumerate(exchanges, start=skipped + 1)))) == len(
        exchanges
    )


def without_rewound(
    connection: Connection, owner: str, session: str, exchanges: Sequence[Exchange]
) -> list[Exchange | None]:
    """Marks the rewound exchanges, and returns the list with None for copies of those marked before."""

    def mark(exchange: Exchange, replies: int = 1) -> str:
        traits = ("rewound", owner, session, exchange.at, exchange.prompt, exchange.replies[:replies])
        return digest_of(msgspec.json.encode(traits))

    live = {mark(each) for each in exchanges if not each.is_rewound}
    # An older copy of the file may end before the first reply.
    rewound = {mark(each, replies) for each in exchanges if each.is_rewound for replies in (0, 1)}
    # Where a client gives no times, the user may have said the very same again.
    remove_marks(connection, rewound & live)
    restored = {mark(each, replies) for each in exchanges if each.is_restored for replies in (0, 1)}
    remove_marks(connection, restored)
    add_marks(connection, rewound - live)
    known = marked(connection, live)
    exchanges = [msgspec.structs.replace(each, is_restored=False) for each in exchanges]
    return [None if not each.is_rewound and mark(each) in known else each for each in exchanges]


def empty_copies(connection: Connection, owner: str, number: int) -> list[int]:
    """Empties the copies of forgotten exchanges in a stored conversation, and returns their positions."""
    copies = [at for page in _pages(connection, number) for at in _copies_among(connection, owner, page)]
    connection.executemany(
        "UPDATE conversation_exchanges SET digest = ?, body = ? WHERE conversation = ? AND position = ?",
        ((digest_of(_EMPTY), _EMPTY.decode(), number, at) for at in copies),
    )
    if copies:
        store_anew(connection, number, copies[0])
    return copies


def _copies_among(connection: Connection, owner: str, by_position: dict[int, Exchange]) -> list[int]:
    marks = {at: _marks_of(owner, at, each) for at, each in by_position.items()}
    known = marked(connection, (mark for each in marks.values() for mark in each))
    return [at for at, each in marks.items() if not known.isdisjoint(each)]


def _marks_of(owner: str, position: int, exchange: Exchange) -> list[str]:
    """A copy has the same prompt and first answer; or, if it was cut short, the same prompt and time.

    Some clients give a copy a new time. A short exchange, such as "Go on", must also have the same position.
    """
    opening = [*filter(None, (exchange.prompt, *exchange.replies, *exchange.commands, *exchange.files))][:2]
    if not opening:
        return []
    traits: list[object] = [(opening, 0 if is_distinctive(*opening) else position)]
    if exchange.at:
        traits.append((opening[0], exchange.at))
    return [digest_of(msgspec.json.encode((owner, each))) for each in traits]


def _pages(connection: Connection, number: int) -> Iterator[dict[int, Exchange]]:
    after = 0
    while rows := connection.execute(
        "SELECT position, at, body FROM conversation_exchanges"
        " WHERE conversation = ? AND position > ? ORDER BY position LIMIT ?",
        (number, after, _PAGE_SIZE),
    ).fetchall():
        yield {position: decoded_exchange(body, at) for position, at, body in rows}
        after = rows[-1][0]
