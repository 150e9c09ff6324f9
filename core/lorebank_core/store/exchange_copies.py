"""The copies of forgotten exchanges that a fork or a resumed conversation holds.

A copy is emptied and keeps its position, so that the conversation's later exchanges keep their addresses.
"""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from lorebank_core.credentials.detector import redacted
from lorebank_core.store.database import Connection
from lorebank_core.store.marks import add_marks, marked
from lorebank_core.store.showing import Showing
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import Exchange

_EMPTY = msgspec.json.encode(Exchange())
_REDACTING = Showing(conversation_text=redacted)
_DISTINCTIVE_CHARACTERS = 40
_PAGE_SIZE = 500


def mark_exchanges(connection: Connection, owner: str, number: int) -> None:
    """Notes a conversation's exchanges as forgotten.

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
    return [Exchange(at=each.at) if at in copies else each for at, each in by_position.items()]


def empty_copies(connection: Connection, owner: str, number: int) -> list[int]:
    """Empties those in a stored conversation, and returns their positions."""
    copies = [at for page in _pages(connection, number) for at in _copies_among(connection, owner, page)]
    connection.executemany(
        "UPDATE conversation_exchanges SET digest = ?, body = ? WHERE conversation = ? AND position = ?",
        ((digest_of(_EMPTY), _EMPTY.decode(), number, at) for at in copies),
    )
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
    is_distinctive = sum(map(len, opening)) >= _DISTINCTIVE_CHARACTERS
    traits: list[object] = [(opening, 0 if is_distinctive else position)]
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
        yield {
            position: replace(msgspec.json.decode(body, type=Exchange), at=at) for position, at, body in rows
        }
        after = rows[-1][0]
