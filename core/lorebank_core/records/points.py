"""How a record is kept in the index. No text is: hits are read from the database, and a purge is final."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from lorebank_core.index.protocol import Change, Delete, Filter, Index, Payload, Upsert, point_id
from lorebank_core.markup.chunker import Chunk
from lorebank_core.records.checks import MAX_TEXT_CHARACTERS, tag_value
from lorebank_core.search.points import PointBuilder, PointDraft, of_documents
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.system.reading import digest_of
from lorebank_core.text import fold_name
from lorebank_core.values.records import HANDOFF, Body, Record
from lorebank_core.values.times import seconds_of

ID_FIELD = "record"
LINES_FIELD = "lines"
VERSION_FIELD = "revision"
"""Holds a `version_of`, not a revision's number."""
CHUNKS_FIELD = "chunks"
"""How many points that version has."""

_REFUSED_LABEL = "refused-by-model"

EVERY_RECORD = Filter(between={ID_FIELD: (0, None)})


def record_document(record_id: int) -> str:
    return f"record:{record_id}"


def of_records(records: Iterable[Record]) -> Filter:
    """The points of these records."""
    return of_ids(record.id for record in records)


def of_ids(record_ids: Iterable[int]) -> Filter:
    return of_documents(map(record_document, record_ids))


def is_searchable(record: Record) -> bool:
    return record.body.is_active and record.body.kind != HANDOFF


def current_record(store: Store, payload: Payload) -> Record | None:
    """A point's record, unless that has changed or gone since the point was made."""
    record = store.records.get(payload[ID_FIELD])
    if record is None or not is_searchable(record):
        return None
    versions = (version_of(record.seq, with_vectors=False), version_of(record.seq, with_vectors=True))
    return record if payload[VERSION_FIELD] in versions else None


def filter_for(query: RecordQuery) -> Filter:
    """A query's types, tags and times, as a filter of points."""
    any_of, between = {}, {}
    if query.kinds is not None:
        any_of["kind"] = list(query.kinds)
    if query.tags:
        any_of["labels"] = _labels(query.tags.folded, query.tags.scopes, query.tags.kinds)
    if query.since or query.until:
        since, until = (seconds_of(bound) if bound else None for bound in (query.since, query.until))
        between["created"] = (since, until)
    return Filter(any_of, between=between)


def changes_for(
    records: Sequence[Record], builder: PointBuilder, *, with_vectors: bool, indexed: Collection[int] = ()
) -> list[Change]:
    """The changes that put these revisions in the index. `indexed` are the ids of those that may have points.

    A slow writer never removes what a newer revision has put in.
    """
    drafts = [
        draft
        for record in records
        if is_searchable(record)
        for draft in _drafts(record, builder, with_vectors)
    ]
    known = [record for record in records if record.id in indexed]
    points = builder.points(drafts, with_vectors=with_vectors, reuse=bool(known))
    for point in points:
        if with_vectors and not point.dense:
            point.payload["labels"] = [*point.payload["labels"], _REFUSED_LABEL]
    changes: list[Change] = [Upsert(points)] if points else []
    return changes + [removal(record.id, version_of(record.seq, with_vectors) - 1) for record in known]


def removal(record_id: int, up_to_version: int) -> Delete:
    return Delete(Filter(of_ids([record_id]).any_of, between={VERSION_FIELD: (None, up_to_version)}))


def refused_by_model(index: Index, where: Filter) -> list[int]:
    """The ids of the records among these points that are found by keyword only, for good."""
    refused = Filter({**where.any_of, "labels": [_REFUSED_LABEL]})
    return sorted({point.payload[ID_FIELD] for point in index.scan(refused, [ID_FIELD])})


def chunks_of(body: Body, builder: PointBuilder, *, with_vectors: bool) -> list[Chunk]:
    # The blank line keeps a text that starts with --- from being taken for front matter.
    return builder.chunk(f"\n{body.text[:MAX_TEXT_CHARACTERS]}", with_vectors=with_vectors).chunks


def _drafts(record: Record, builder: PointBuilder, with_vectors: bool) -> Iterator[PointDraft]:
    body, version = record.body, version_of(record.seq, with_vectors)
    plain_tags = [tag for tag in body.tags if not (tag_value(tag, "project") or tag_value(tag, "type"))]
    payload = {
        ID_FIELD: record.id,
        VERSION_FIELD: version,
        "kind": body.kind,
        "created": seconds_of(record.created_at),
        "labels": _labels([fold_name(tag) for tag in body.tags], [record.scope], [body.kind]),
    }
    chunks = chunks_of(body, builder, with_vectors=with_vectors)
    for number, chunk in enumerate(chunks):
        yield PointDraft(
            id=point_id("record", record.id, version, number),
            scope=record.scope,
            document=record_document(record.id),
            chunk=chunk,
            payload=payload
            | {LINES_FIELD: [chunk.start_line - 1, chunk.end_line - 1], CHUNKS_FIELD: len(chunks)},
            extra_keywords=" ".join(plain_tags),
        )


def version_of(seq: int, with_vectors: bool) -> int:
    """Orders a record's points in time: by position in the log, and there keywords before vectors."""
    return 2 * seq + (1 if with_vectors else 0)


def _labels(tags: Sequence[str], scopes: Sequence[str], kinds: Sequence[str]) -> list[str]:
    """What a tag filter can match, hashed so that the index holds none of a record's text."""
    groups = (("tag", tags), ("scope", scopes), ("kind", kinds))
    return [digest_of(f"{group}:{value}".encode())[:16] for group, values in groups for value in values]
