"""How a conversation is kept in the index. No text is: hits are read from the database."""

from collections.abc import Iterator

from msgspec import Struct

from lorebank_core.conversations.rendering import rendered
from lorebank_core.index.protocol import point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.search.points import PointBuilder, PointDraft
from lorebank_core.store.conversations.table import ExchangeRow
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import StoredConversation

POSITION_FIELD = "revision"
"""Holds an exchange's position. It is among the fields that every index can filter by range."""

_EMBEDDED_OF_TOUCHED = 160


class Passage(Struct, frozen=True):
    """A chunk of an exchange, as a point's payload holds it."""

    conversation: str
    revision: int
    digest: str
    """The exchange's."""
    lines: tuple[int, int]


def conversation_scope(owner: str, project_id: str) -> str:
    return f"conversations:{digest_of(owner.encode())}:{project_id}"


def conversation_document(owner: str, id_: str) -> str:
    """Also the id of its entry."""
    return point_id("conversation", owner, id_)


def exchange_drafts(
    stored: StoredConversation, row: ExchangeRow, builder: PointBuilder, *, with_vectors: bool
) -> Iterator[PointDraft]:
    """A prompt that got no answer tells nothing, and has none."""
    if not (row.exchange.replies or row.exchange.files or row.exchange.commands):
        return
    document = conversation_document(stored.owner, stored.conversation.id)
    for number, (first, chunk) in enumerate(_chunks(row, builder, with_vectors)):
        lines = [first + chunk.start_line, first + chunk.end_line]
        payload = {
            "conversation": stored.conversation.id,
            POSITION_FIELD: row.position,
            "digest": row.digest,
            "lines": lines,
        }
        scope = conversation_scope(stored.owner, stored.project_id)
        yield PointDraft(point_id(document, row.position, number), scope, document, chunk, payload)


def _chunks(row: ExchangeRow, builder: PointBuilder, with_vectors: bool) -> Iterator[tuple[int, Chunk]]:
    """Each with what turns its lines into those of the rendered exchange."""
    exchange, text = row.exchange, rendered(row.position, row.exchange)
    for first_line, message in text.messages:
        # The blank line keeps a text that starts with --- from being taken for front matter.
        for chunk in builder.chunk(f"\n{message}", with_vectors=with_vectors).chunks:
            yield first_line - 2, chunk
    if touched := "\n".join([*exchange.files, *exchange.commands]):
        yield 0, Chunk("", (), text.touched_from, len(text.lines), touched[:_EMBEDDED_OF_TOUCHED], touched)
