"""Bringing the index in line with the stored conversations: keywords first, and vectors after.

Each conversation has an entry in the index that says how far its points have come, so a lost index, a
restore and a change are all the same work.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.conversations.points import (
    POSITION_FIELD,
    conversation_document,
    conversation_scope,
    exchange_drafts,
)
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.protocol import Change, Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.search.points import DOCUMENT_FIELD, PointBuilder, of_documents
from lorebank_core.store.conversations.table import ExchangeRow, Version
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.store import Store
from lorebank_core.system.giving_way import lower_thread_priority
from lorebank_core.values.conversations import StoredConversation

_ENTRIES = "conversation-entries"
_ORIGIN = "conversation-origin"
ORIGIN = Filter(ids=[point_id(_ORIGIN)])
"""A point that is made anew, with another id in it, whenever the index has been lost."""

_BATCH_CHARACTERS = 30_000
_EXCHANGE_OVERHEAD = 500
_BATCHES_PER_STEP = 16
_REREAD_SECONDS = 300.0
_MODEL_PAUSE_SECONDS = 10.0
_THREADS = ThreadPoolExecutor(min(os.cpu_count() or 1, 4), "conversations", lower_thread_priority)


class Entry(Struct, frozen=True):
    generation: str
    keywords: int = 0
    vectors: int = 0
    """The `seq` of the last exchange that has them."""
    keywords_version: str = ""
    vectors_version: str = ""
    """The conversation's, when all its exchanges had them."""


class Sync:
    def __init__(self, store: Store, index: Index, builder: PointBuilder, embedder: Embedder) -> None:
        self._store = store
        self._table = store.conversations
        self._index = index
        self._builder = builder
        self._embedder = embedder
        self._comparing = threading.Lock()
        self._stepping = threading.Lock()
        self._entries: dict[str, Entry] = {}
        self._origin: str | None = None
        self._compared: tuple[str, str] | None = None
        """The store's marks at the last comparison."""
        self._behind: dict[str, Version] = {}
        """By document, the newest first."""
        self._orphans: set[str] = set()
        self._reread_at = self._embeds_from = 0.0
        self.on_backlog: Callable[[], None] = lambda: None

    @property
    def backlog(self) -> int:
        """How many conversations of all authors the last step has left."""
        return len(self._behind)

    def indexed(self, total: int) -> int:
        """How many of all authors' conversations are in the index in full."""
        self._compare(None)
        return max(total - self.backlog, 0)

    def pending(self, scopes: Collection[str], origin: list[Point] | None = None) -> tuple[int, int]:
        """How many conversations of these scopes lack keywords, and how many only vectors.

        `origin` is what a scan for ORIGIN has just given.
        """
        self._compare(origin)
        lacking = Counter(
            self._lacks_keywords(document, each)
            for document, each in list(self._behind.items())
            if conversation_scope(each.owner, each.project_id) in scopes
        )
        return lacking[True], lacking[False]

    def step(self) -> bool:
        """Indexes a few batches. Returns whether there was any that could be done."""
        with self._stepping:
            self._compare(None, may_reread=True)
            if orphans := list(self._orphans):
                self._index.apply(removal(orphans))
                for document in orphans:
                    self._orphans.discard(document)
                    self._entries.pop(document, None)
            behind = list(self._behind.items())
            batches = list(
                islice((each for each in behind if self._lacks_keywords(*each)), _BATCHES_PER_STEP)
            )
            if not batches and time.monotonic() >= self._embeds_from:
                batches = behind[:_BATCHES_PER_STEP]
            try:
                list(_THREADS.map(lambda each: self._advance(*each), batches))
            except ModelUnavailableError:
                self._embeds_from = time.monotonic() + _MODEL_PAUSE_SECONDS
                return False
            return bool(batches)

    def _compare(self, origin: list[Point] | None, *, may_reread: bool = False) -> None:
        with self._store.read():
            marks = self._table.change_mark(), self._store.meta.restore_id()
        if not marks[0]:
            return
        origin = self._index.scan(ORIGIN) if origin is None else origin
        with self._comparing:
            is_same_index = bool(origin) and origin[0].payload["origin"] == self._origin
            if not is_same_index or (may_reread and time.monotonic() >= self._reread_at):
                self._read_entries()
            elif marks == self._compared:
                return
            versions = {
                conversation_document(each.owner, each.id): each._replace(
                    generation=each.generation + marks[1]
                )
                for each in self._table.versions()
            }
            self._orphans = set(self._entries).difference(versions)
            self._behind = {
                document: each
                for document, each in versions.items()
                if self._entry(document, each.generation).vectors_version != each.version
            }
            self._compared = marks

    def _read_entries(self) -> None:
        if not (origin := self._index.scan(ORIGIN)):
            origin = [Point(point_id(_ORIGIN), {"scope": _ORIGIN, "origin": new_uid()})]
            self._index.apply([Upsert(origin)])
        points = self._index.scan(Filter({"scope": [_ENTRIES]}), list(Entry.__struct_fields__))
        self._entries = {point.id: msgspec.convert(point.payload, Entry) for point in points}
        self._origin, self._reread_at = origin[0].payload["origin"], time.monotonic() + _REREAD_SECONDS

    def _entry(self, document: str, generation: str) -> Entry:
        entry = self._entries.get(document)
        return entry if entry and entry.generation == generation else Entry(generation)

    def _lacks_keywords(self, document: str, version: Version) -> bool:
        return self._entry(document, version.generation).keywords_version != version.version

    def _advance(self, document: str, version: Version) -> None:
        """Indexes a conversation's next batch, unless another process has."""
        self._entries.pop(document, None)
        for point in self._index.scan(Filter(ids=[document]), list(Entry.__struct_fields__)):
            self._entries[document] = msgspec.convert(point.payload, Entry)
        with self._store.read():
            stored, restore_id = self._table.get(version.owner, version.id), self._store.meta.restore_id()
            if stored is None:
                return  # The next comparison sees that too.
            entry = self._entry(document, stored.generation + restore_id)
            is_for_keywords = entry.keywords_version != stored.version
            following = self._table.exchanges(
                stored, after_seq=entry.keywords if is_for_keywords else entry.vectors
            )
            rows = _batch_of(following)
        if entry.vectors_version != stored.version:
            write = self._write_keywords if is_for_keywords else self._write_vectors
            self._entries[document] = entry = write(document, stored, entry, rows)
        with self._comparing:
            if document in self._behind and self._behind[document].version == entry.vectors_version:
                del self._behind[document]

    def _write_keywords(
        self, document: str, stored: StoredConversation, entry: Entry, rows: list[ExchangeRow]
    ) -> Entry:
        # An exchange that has grown keeps the vectors of its earlier chunks.
        has_model = self._embedder.state().ready
        points = self._points(stored, rows, with_vectors=has_model, embed=False)
        is_done = not rows or rows[-1].position == stored.count
        entry = replace(
            entry,
            keywords=rows[-1].seq if rows else entry.keywords,
            keywords_version=stored.version if is_done else "",
            vectors_version="",
        )
        first = rows[0].position if rows else stored.count + 1
        self._index.apply([*_replacing(document, points, first, None), _entry_change(document, entry)])
        return entry

    def _write_vectors(
        self, document: str, stored: StoredConversation, entry: Entry, rows: list[ExchangeRow]
    ) -> Entry:
        points = self._points(stored, rows, with_vectors=True)
        changes = _replacing(document, points, rows[0].position, rows[-1].position) if rows else []
        is_done = not rows or rows[-1].position == stored.count
        entry = replace(
            entry,
            vectors=rows[-1].seq if rows else entry.vectors,
            vectors_version=stored.version if is_done else "",
        )
        self._index.apply([*changes, _entry_change(document, entry)])
        return entry

    def _points(
        self,
        stored: StoredConversation,
        rows: Iterable[ExchangeRow],
        *,
        with_vectors: bool,
        embed: bool = True,
    ) -> list[Point]:
        drafts = [
            draft
            for row in rows
            for draft in exchange_drafts(stored, row, self._builder, with_vectors=with_vectors)
        ]
        return self._builder.points(drafts, with_vectors=with_vectors, embed=embed)


def removal(documents: list[str]) -> list[Delete]:
    return [Delete(of_documents(documents)), Delete(Filter(ids=documents))]


def removal_of_exchanges(document: str, positions: list[int]) -> list[Delete]:
    """One change for each run of these ascending positions."""
    runs = ([at for _, at in run] for _, run in groupby(enumerate(positions), lambda each: each[1] - each[0]))
    return [
        Delete(Filter({DOCUMENT_FIELD: [document]}, between={POSITION_FIELD: (run[0], run[-1])}))
        for run in runs
    ]


def _batch_of(rows: Iterable[ExchangeRow]) -> list[ExchangeRow]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += _EXCHANGE_OVERHEAD + len(row.exchange.prompt) + sum(map(len, row.exchange.replies))
        if size >= _BATCH_CHARACTERS:
            break
    return batch


def _replacing(document: str, points: list[Point], first: int, last: int | None) -> list[Change]:
    """Puts the points in the place of all others of these exchanges."""
    others = Filter(
        {DOCUMENT_FIELD: [document]},
        between={POSITION_FIELD: (first, last)},
        except_ids=[each.id for each in points],
    )
    return [Upsert(points), Delete(others)] if points else [Delete(others)]


def _entry_change(document: str, entry: Entry) -> Upsert:
    return Upsert([Point(document, msgspec.to_builtins(entry) | {"scope": _ENTRIES})])
