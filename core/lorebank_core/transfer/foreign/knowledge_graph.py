"""The reader for the JSON Lines of the MCP project's reference memory server.

Each observation and each relation becomes a memory.
"""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct, field

from lorebank_core.records.checks import MAX_TAG_CHARACTERS
from lorebank_core.transfer.foreign.batch import ImportBatch, ImportItem


class _Entity(Struct, tag="entity", rename="camel"):
    name: str
    entity_type: str = ""
    observations: list[str] = []


class _Relation(Struct, tag="relation", rename="camel"):
    origin: str = field(name="from")
    to: str
    relation_type: str


_LINE = msgspec.json.Decoder(_Entity | _Relation)


def is_graph_line(text: str) -> bool:
    try:
        return bool(_LINE.decode(text))
    except (msgspec.DecodeError, RecursionError):
        return False


def read_graph(lines: Iterable[str]) -> ImportBatch:
    notes: list[str] = []
    return ImportBatch("the reference memory server", _items(lines, notes), notes)


def _items(lines: Iterable[str], notes: list[str]) -> Iterator[ImportItem]:
    for number, text in enumerate(lines, start=1):
        if not text.strip():
            continue
        try:
            line = _LINE.decode(text.lstrip("\ufeff"))
        except (msgspec.DecodeError, RecursionError) as error:
            notes.append(f"Line {number} was not understood, and left out: {error}.")
            continue
        if isinstance(line, _Relation):
            facts = [f"{line.origin} {line.relation_type} {line.to}"]
            names = [line.origin, line.to]
        else:
            subject = f"{line.name} ({line.entity_type})" if line.entity_type else line.name
            facts = [f"{subject}: {observation}" for observation in line.observations] or [subject]
            names = [line.name, line.entity_type]
        # With a colon, a name could pass for a `project:` or `type:` tag.
        tags = [name.replace(":", " ")[:MAX_TAG_CHARACTERS] for name in names]
        yield from (ImportItem(f"line {number}", fact, fact, tags=tags) for fact in facts)
