"""How a record is kept in the index. No text is: hits are read from the database, and a purge is final."""

from collections.abc import Collection, Iterable, Sequence

from lorebank_core.analysis.triggers import error_terms, rule_terms
from lorebank_core.index.protocol import Filter, Index, Payload
from lorebank_core.markup.chunker import Chunk
from lorebank_core.records.checks import MAX_TEXT_CHARACTERS, tag_value
from lorebank_core.search.points import of_documents
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store
from lorebank_core.sync.log import LOG_FIELD, REFUSED_LABEL, Chunker, Entry, Log, seq_of
from lorebank_core.system.reading import digest_of
from lorebank_core.text import fold_name
from lorebank_core.values.records import HANDOFF, Record
from lorebank_core.values.times import seconds_of

ID_FIELD = "record"
LINES_FIELD = "lines"


def record_document(record_id: int) -> str:
    return f"record:{record_id}"


def of_records(records: Iterable[Record]) -> Filter:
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
    return record if seq_of(payload) == record.seq else None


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


def refused_by_model(index: Index, where: Filter) -> list[int]:
    """The ids of the records among these points that are found by keyword only, for good."""
    refused = Filter({**where.any_of, LOG_FIELD: [RecordLog.name], "labels": [REFUSED_LABEL]})
    return sorted({point.payload[ID_FIELD] for point in index.scan(refused, [ID_FIELD])})


class RecordLog(Log):
    """The log of revisions, in which each record's latest is current."""

    name = "record"

    def __init__(self, store: Store) -> None:
        self._revisions = store.log
        self._records = store.records

    def head(self) -> int:
        return self._revisions.head()

    def stamp_at(self, seq: int) -> str:
        return self._revisions.uid_at(seq)

    def following(self, position: int, limit: int) -> list[int]:
        return self._records.positions_following(position, limit)

    def searchable(self, position: int, limit: int, scopes: Sequence[str] | None) -> list[int]:
        return self._records.searchable_following(position, limit, scopes)

    def count(self, position: int, scopes: Sequence[str] | None) -> int:
        scopes = self._records.scopes() if scopes is None else scopes
        if position:
            return self._records.count_searchable_following(position, scopes)
        return self._records.count(RecordQuery(scopes))

    def current(self, positions: Collection[int]) -> set[int]:
        return self._records.current_among(positions)

    def entries(self, positions: Sequence[int]) -> list[Entry]:
        return list(map(entry_of, self._records.at_positions(positions)))


def entry_of(record: Record) -> Entry:
    body = record.body
    text = body.text[:MAX_TEXT_CHARACTERS] if is_searchable(record) else ""

    def passages(chunks_of: Chunker) -> list[tuple[Chunk, Payload]]:
        payload = {
            ID_FIELD: record.id,
            "kind": body.kind,
            "created": seconds_of(record.created_at),
            "labels": _labels([fold_name(tag) for tag in body.tags], [record.scope], [body.kind]),
        }
        chunks = chunks_of(text) if text else []
        return [(each, payload | {LINES_FIELD: [each.start_line - 1, each.end_line - 1]}) for each in chunks]

    plain_tags = [tag for tag in body.tags if not (tag_value(tag, "project") or tag_value(tag, "type"))]
    return Entry(
        record.seq,
        record.scope,
        record_document(record.id),
        len(text),
        passages,
        extra_keywords=" ".join(plain_tags),
        is_first=record.revision == 1,
        extra_terms=rule_terms(body.details.applies_to, body.details.commands)
        | error_terms([body.details.error]),
    )


def _labels(tags: Sequence[str], scopes: Sequence[str], kinds: Sequence[str]) -> list[str]:
    """What a tag filter can match, hashed so that the index holds none of a record's text."""
    groups = (("tag", tags), ("scope", scopes), ("kind", kinds))
    return [digest_of(f"{group}:{value}".encode())[:16] for group, values in groups for value in values]
