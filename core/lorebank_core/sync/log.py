"""The log that a stored kind offers, and how its entries lie in the index."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lorebank_core.index.protocol import Filter, Index, Payload, point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.search.points import DOCUMENT_FIELD, PART_FIELD, PointBuilder, PointDraft

LOG_FIELD = "log"
VERSION_FIELD = "version"
"""The payload field that holds a point's `version_of`."""
CHUNKS_FIELD = "chunks"
"""The payload field that says how many points that version of the entry has."""
REFUSED_LABEL = "refused-by-model"
"""Marks a point that will never have a vector."""

Chunker = Callable[[str], list[Chunk]]
"""Cuts a text into chunks, whose lines are numbered from 2."""


@dataclass(frozen=True)
class Entry:
    """One state of a record or an exchange. It replaces its document's earlier entries from its part on."""

    seq: int
    """The entry's position in the log."""
    scope: str
    document: str
    size: int
    """How many characters are to be indexed."""
    passages: Callable[[Chunker], list[tuple[Chunk, Payload]]]
    """Returns the entry's passages; none for an entry that only removes the earlier ones."""
    part: int = 0
    extra_keywords: str = ""
    is_first: bool = False
    """Whether the document is known to have had no earlier entry."""
    extra_terms: dict[int, float] = field(default_factory=dict)
    """Terms for the entry's first passage alone."""


class Log(Protocol):
    """A kind's changes, in the order of their commits. An entry is current until a later one replaces it."""

    name: str
    """What one of the log's documents is called, such as "conversation"."""

    def head(self) -> int:
        """The position of the latest entry; 0 in an empty log."""

    def stamp_at(self, seq: int) -> str | None:
        """A text that another database would not have at this position. None if the entry was dropped."""

    def following(self, position: int, limit: int) -> list[int]:
        """The positions of the next current entries."""

    def searchable(self, position: int, limit: int, scopes: Sequence[str] | None) -> list[int]:
        """The positions of the next current entries that may have passages, in these scopes or in all."""

    def count(self, position: int, scopes: Sequence[str] | None) -> int:
        """How many documents have searchable entries beyond a position."""

    def current(self, positions: Collection[int]) -> set[int]:
        """Which of these positions hold a current entry."""

    def entries(self, positions: Sequence[int]) -> list[Entry]:
        """The current entries at these positions, in the log's order."""


def version_of(seq: int, with_vectors: bool) -> int:
    """Orders points in time: by position in the log, and there keywords before vectors."""
    return 2 * seq + with_vectors


def seq_of(payload: Payload) -> int:
    """The position of the entry that a point was made from."""
    return int(payload[VERSION_FIELD]) // 2


def points_of(log: Log, first: int = 0, last: int | None = None) -> Filter:
    """The points that were made from a log's entries, from one position to another."""
    bounds = (version_of(first, False), None if last is None else version_of(last, True))
    return Filter({LOG_FIELD: [log.name]}, between={VERSION_FIELD: bounds} if first or last else {})


def read_entries(log: Log, positions: Sequence[int]) -> Iterator[Entry]:
    """Reads a few at a time, since each may be long."""
    for at in range(0, len(positions), 32):
        yield from log.entries(positions[at : at + 32])


def drafts_of(log: Log, entry: Entry, builder: PointBuilder, *, with_vectors: bool) -> list[PointDraft]:
    passages, version = entry.passages(chunker(builder, with_vectors)), version_of(entry.seq, with_vectors)
    fields = {
        LOG_FIELD: log.name,
        VERSION_FIELD: version,
        PART_FIELD: entry.part,
        CHUNKS_FIELD: len(passages),
    }
    return [
        PointDraft(
            point_id(log.name, version, number),
            entry.scope,
            entry.document,
            chunk,
            payload | fields,
            entry.extra_keywords,
            {} if number else entry.extra_terms,
        )
        for number, (chunk, payload) in enumerate(passages)
    ]


def chunker(builder: PointBuilder, with_vectors: bool) -> Chunker:
    # The blank line keeps a text that starts with --- from being taken for front matter.
    return lambda text: builder.chunk(f"\n{text}", with_vectors=with_vectors).chunks


class Coverage:
    """What one look at the index has shown it to hold of a log."""

    def __init__(self, index: Index, where: Filter | None) -> None:
        fields = [DOCUMENT_FIELD, VERSION_FIELD, PART_FIELD, CHUNKS_FIELD]
        self.points = index.scan(where, fields) if where else []
        counts = Counter((each.payload[VERSION_FIELD], each.payload[CHUNKS_FIELD]) for each in self.points)
        self._whole = {version for (version, chunks), count in counts.items() if count >= chunks}

    @classmethod
    def of(cls, index: Index, entries: Sequence[Entry]) -> "Coverage":
        """Looks at the points of these entries, and of the earlier ones that they replace."""
        if not entries:
            return cls(index, None)
        between: dict[str, tuple[float | None, float | None]] = {
            PART_FIELD: (min(each.part for each in entries), None),
            VERSION_FIELD: (None, version_of(entries[-1].seq, True)),
        }
        return cls(
            index, Filter({DOCUMENT_FIELD: list({each.document for each in entries})}, between=between)
        )

    def has(self, seq: int, *, with_vectors: bool) -> bool:
        """Whether an entry is there whole. One with vectors has its keywords too."""
        return version_of(seq, with_vectors) in self._whole or version_of(seq, True) in self._whole

    def replaced_by(self, entries: Iterable[Entry], *, with_vectors: bool) -> list[str]:
        """The ids of the points that are older than these entries. So a slow writer removes nothing newer."""
        by_document = defaultdict(list)
        for entry in entries:
            by_document[entry.document].append((entry.part, version_of(entry.seq, with_vectors)))
        return [
            point.id
            for point in self.points
            if any(
                part <= point.payload[PART_FIELD] and point.payload[VERSION_FIELD] < version
                for part, version in by_document[point.payload[DOCUMENT_FIELD]]
            )
        ]
