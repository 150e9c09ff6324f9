"""How a file is kept in the index: a point for each passage, and an entry that says what they came from."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

import msgspec
from msgspec import Struct

from lorebank_core.embedding.protocol import Vector
from lorebank_core.index.protocol import Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.search.points import (
    DOCUMENT_FIELD,
    TEXT_HASH_FIELD,
    of_documents,
)
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.sources import Source

TYPED = "typed"
"""The label of a typed note's entry."""


class Stage(StrEnum):
    """How far a file's indexing has come."""

    WRITING = "writing"
    KEYWORDS = "keywords"
    DONE = "done"
    FAILED = "failed"


class FileEntry(Struct, frozen=True):
    """What the index knows of one file: which version its passages are from, and whether all are in."""

    path: str
    digest: str
    stage: Stage
    indexed_at: float = 0.0
    passages: int = 0
    remark: str | None = None
    """Why the file failed, or what was odd about it."""
    labels: tuple[str, ...] = ()

    def describes(self, digest: str) -> bool:
        """Whether the index holds this version of the file, whole."""
        return self.digest == digest and self.stage is not Stage.WRITING


class Passage(Struct, frozen=True):
    """A chunk of a file, as a point's payload holds it."""

    source: str
    path: str
    digest: str
    """The digest of the whole file, as it was when the passage was cut from it."""
    text: str
    headings: tuple[str, ...]
    start_line: int
    end_line: int
    tags: tuple[str, ...] = ()
    apply_to: tuple[str, ...] = ()
    sections: tuple[tuple[int, int], ...] = ()
    essential: tuple[int, int] | None = None
    """The lines of the decision's or bug's outcome or reason. Copied to the hit, as `sections` is."""
    is_contents: bool = False
    """Whether the passage is mostly a table of contents."""
    history: str = ""
    """What sort of history the passage is, if it tells of the past."""
    status: str | None = None
    """A typed note's status, which may be empty. None in any other note."""
    has_secrets: bool = True
    """False if none was found in the whole file, which spares each search the scan."""


def source_scope(source_id: str, *, of_markdown: bool = True) -> str:
    """Returns a source's passage scope. Non-markdown notes lie apart, to keep an original's hits and term
    counts unaffected."""
    return f"source:{source_id}" if of_markdown else f"markup:{source_id}"


def passage_scopes(sources: Iterable[Source], caller: Caller) -> list[str]:
    sorts = (True,) if caller.uses_original else (True, False)
    return [source_scope(source.id, of_markdown=each) for source in sources for each in sorts]


def scopes_of(source_id: str) -> list[str]:
    return [entry_scope(source_id), *_passage_scopes_of(source_id)]


def _passage_scopes_of(source_id: str) -> list[str]:
    return [source_scope(source_id), source_scope(source_id, of_markdown=False)]


def entry_scope(source_id: str) -> str:
    return f"entries:{source_id}"


def file_id(source_id: str, path: str) -> str:
    """The id of a file's entry, which is also the document that its passages belong to."""
    return point_id("file", source_id, path)


class IndexedFiles:
    """One source's part of the index."""

    def __init__(self, index: Index, source_id: str) -> None:
        self._index = index
        self._source_id = source_id
        self._entry_scope = entry_scope(source_id)

    def entries(self, paths: Iterable[str] | None = None) -> dict[str, FileEntry]:
        where = (
            Filter(any_of={"scope": [self._entry_scope]}) if paths is None else Filter(ids=self._ids(paths))
        )
        found = (
            msgspec.convert(point.payload, FileEntry)
            for point in self._index.scan(where, list(FileEntry.__struct_fields__))
        )
        return {entry.path: entry for entry in found}

    def typed_paths(self) -> list[str]:
        where = Filter({"scope": [self._entry_scope], "labels": [TYPED]})
        return [point.payload["path"] for point in self._index.scan(where, ["path"])]

    def passage_count(self) -> int:
        return self._index.count(self._passages())

    def passage_digests(self, paths: Iterable[str] | None = None) -> dict[str, Counter[str]]:
        """For each file, how many of its passages come from which version of it."""
        counts: dict[str, Counter[str]] = {}
        for point in self._index.scan(self._passages(paths), ["path", "digest"]):
            counts.setdefault(point.payload["path"], Counter())[point.payload["digest"]] += 1
        return counts

    def passages_of(self, path: str, digest: str) -> dict[str, bool]:
        """The ids of the passages that are from this version of a file, and whether each has its vector."""
        stored = self._index.scan(self._passages([path]), ["digest", TEXT_HASH_FIELD])
        return {
            point.id: TEXT_HASH_FIELD in point.payload
            for point in stored
            if point.payload["digest"] == digest
        }

    def holds_exactly(self, path: str, digest: str, ids: list[str]) -> bool:
        stored = self._index.scan(self._passages([path]), ["digest"])
        return {(point.id, point.payload["digest"]) for point in stored} == {(id_, digest) for id_ in ids}

    def add(self, path: str, digest: str, points: list[Point], *, are_new: bool) -> None:
        """Puts in some of a long file's passages ahead of `replace`. If none is new, the entry holds."""
        writing = [self._point(FileEntry(path, digest, Stage.WRITING))] if are_new else []
        self._index.apply([Upsert([*writing, *points])])

    def replace(
        self,
        entry: FileEntry,
        points: list[Point],
        kept_ids: Iterable[str] = (),
        vector: Vector | None = None,
    ) -> None:
        """Puts in a file's passages, and takes out its others but those that are to be kept.

        The entry says "writing" until the end, so that a write which is cut short gets redone."""
        ids = list({*kept_ids, *(point.id for point in points)})
        others = Filter({DOCUMENT_FIELD: self._ids([entry.path])}, except_ids=ids)
        writing = msgspec.structs.replace(entry, stage=Stage.WRITING)
        self._index.apply(
            [Upsert([self._point(writing), *points]), Delete(others), Upsert([self._point(entry, vector)])]
        )

    def remove(self, path: str) -> None:
        writing = Upsert([self._point(FileEntry(path, "", Stage.WRITING))])
        self._index.apply([writing, Delete(self._passages([path])), Delete(Filter(ids=self._ids([path])))])

    def remove_all(self) -> None:
        entries = Filter(any_of={"scope": [self._entry_scope]})
        self._index.apply([Delete(entries), Delete(self._passages())])

    def _passages(self, paths: Iterable[str] | None = None) -> Filter:
        if paths is None:
            return Filter(any_of={"scope": _passage_scopes_of(self._source_id)})
        return of_documents(self._ids(paths))

    def _ids(self, paths: Iterable[str]) -> list[str]:
        return [file_id(self._source_id, path) for path in paths]

    def _point(self, entry: FileEntry, vector: Vector | None = None) -> Point:
        """An entry's point has the vector of the whole file, by which its passages are ranked too."""
        payload = {**msgspec.to_builtins(entry), "scope": self._entry_scope}
        return Point(file_id(self._source_id, entry.path), payload, vector)
