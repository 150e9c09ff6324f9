"""How a record is kept in the index. No text is: hits are read from the database, and a purge is final."""

from collections.abc import Sequence
from datetime import datetime

from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.documents.points import text_hash, vectors_for
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.index.protocol import Change, Delete, Filter, Index, Point, Upsert, point_id
from lorebank_core.markdown.chunker import ROUGH_WINDOW, Chunk, Window, chunk_markdown
from lorebank_core.records.checks import MAX_TEXT_CHARACTERS, tag_value
from lorebank_core.records.queries import RecordQuery
from lorebank_core.system.reading import digest_of
from lorebank_core.text import fold_name
from lorebank_core.values.records import HANDOFF, Record

EVERY_RECORD = Filter(between={"record": (0, None)})


def record_key(record_id: int) -> str:
    """The `file` field of a record's points."""
    return f"record:{record_id}"


def is_searchable(record: Record) -> bool:
    return record.body.is_active and record.body.kind != HANDOFF


def is_current(payload: dict[str, object], record: Record) -> bool:
    return is_searchable(record) and payload["revision"] in (_rank(record, False), _rank(record, True))


def where_of(selection: RecordQuery) -> Filter:
    any_of = {} if selection.kinds is None else {"kind": list(selection.kinds)}
    if tags := selection.tags:
        any_of["labels"] = _labels(tags.folded, tags.scopes, tags.kinds)
    since, until = (_seconds(bound) if bound else None for bound in (selection.since, selection.until))
    return Filter(any_of, between={"created": (since, until)} if selection.since or selection.until else {})


def changes_for(
    records: Sequence[Record],
    index: Index,
    embedder: Embedder | None,
    language: str,
    *,
    may_be_indexed: bool = False,
) -> list[Change]:
    """Without an embedder, keywords only. A slow writer never removes what a newer revision has put in."""
    window = embedder.window() if embedder else ROUGH_WINDOW
    chunks = {record.id: _chunks(record, window) for record in records if is_searchable(record)}
    known = [record for record in records if may_be_indexed or record.revision > 1]
    all_chunks = [chunk for each in chunks.values() for chunk in each]
    vectors = vectors_for(all_chunks, index, embedder, reuse=bool(known)) if embedder else {}
    points = []
    for record in records:
        body, rank = record.body, _rank(record, embedder is not None)
        words = " ".join(t for t in body.tags if not (tag_value(t, "project") or tag_value(t, "type")))
        payload = {
            "scope": record.scope,
            "file": record_key(record.id),
            "record": record.id,
            "revision": rank,
            "kind": body.kind,
            "created": _seconds(record.created_at),
            "labels": _labels([fold_name(tag) for tag in body.tags], [record.scope], [body.kind]),
        }
        for number, chunk in enumerate(chunks.get(record.id, ())):
            key = text_hash(chunk)
            own = {"lines": [chunk.start_line - 1, chunk.end_line - 1]} | (
                {"text_hash": key} if embedder else {}
            )
            terms = term_weights(f"{words}\n{chunk.keywords}", language)
            points.append(
                Point(point_id("record", record.id, rank, number), payload | own, vectors.get(key), terms)
            )
    older = [
        Filter({"file": [record_key(r.id)]}, between={"revision": (None, _rank(r, embedder is not None) - 1)})
        for r in known
    ]
    return [*([Upsert(points)] if points else []), *map(Delete, older)]


def _rank(record: Record, has_vectors: bool) -> int:
    """Orders a record's points in time: by revision, and within one, keywords before vectors."""
    return 2 * record.seq + has_vectors


def _chunks(record: Record, window: Window) -> list[Chunk]:
    # The blank line keeps a text that starts with --- from being taken for front matter.
    return chunk_markdown(f"\n{record.body.text[:MAX_TEXT_CHARACTERS]}", window).chunks


def _labels(tags: Sequence[str], scopes: Sequence[str], kinds: Sequence[str]) -> list[str]:
    groups = (("tag", tags), ("scope", scopes), ("kind", kinds))
    return [digest_of(f"{group}:{value}".encode())[:16] for group, values in groups for value in values]


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()
