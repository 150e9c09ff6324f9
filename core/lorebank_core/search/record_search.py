"""Searching records, and making a write searchable."""

from collections.abc import Sequence
from dataclasses import dataclass

from lorebank_core.documents.records.points import is_current, is_searchable, record_key, where_of
from lorebank_core.documents.records.replay import Replay
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import LorebankError
from lorebank_core.index.protocol import CandidateQuery, Filter
from lorebank_core.markdown.chunker import split_lines
from lorebank_core.records.log import RecordLog
from lorebank_core.records.queries import Queries, RecordQuery
from lorebank_core.search.query import Query, Results
from lorebank_core.search.ranking import Ranked
from lorebank_core.search.retrieval import Retriever
from lorebank_core.text import count_of
from lorebank_core.values.records import Record

_SIMILAR = 0.8
_MOST_SIMILAR = 3


@dataclass(frozen=True)
class RecordHit:
    record: Record
    ranked: Ranked

    @property
    def passage(self) -> str:
        """The part that matched."""
        start, end = self.ranked.candidate.payload["lines"]
        return "\n".join(split_lines(self.record.body.text)[start - 1 : end])

    @property
    def reading(self) -> str:
        return self.passage


class RecordSearch:
    def __init__(
        self, log: RecordLog, queries: Queries, replay: Replay, retriever: Retriever, embedder: Embedder
    ) -> None:
        self._log = log
        self._queries = queries
        self._replay = replay
        self._retriever = retriever
        self._embedder = embedder

    def search(self, text: str, selection: RecordQuery, limit: int) -> Results[RecordHit]:
        results = Results[RecordHit](query := Query.of(text, self._embedder, self._retriever.language))
        if scopes := list(selection.scopes):
            results.notices += self.catch_up(scopes)
            found = self._retriever.retrieve(query, scopes, limit, self.verify, where_of(selection))
            results.hits = found.hits
            results.notices += found.notices
            results.conclude([hit.ranked for hit in results.hits])
            self.note_accesses(results.hits)
        return results

    def catch_up(self, scopes: Sequence[str]) -> list[str]:
        """Returns what a search must say of the records that are still behind."""
        if self._replay.catch_up() or not (pending := self._replay.pending(scopes)):
            return []
        return [f"{count_of(pending, 'record')} still pending: found by keyword only, or not yet."]

    def verify(self, ranked: Ranked) -> RecordHit | None:
        record = self._log.get(ranked.candidate.payload["record"])
        return RecordHit(record, ranked) if record and is_current(ranked.candidate.payload, record) else None

    def note_accesses(self, hits: Sequence[RecordHit]) -> None:
        self._queries.note_accesses(hit.record for hit in hits if not hit.ranked.weak)

    def publish(self, changed: Sequence[Record]) -> list[str]:
        """After a commit, which has succeeded whatever happens here. Returns what the writer should know."""
        try:
            self._replay.catch_up(changed)
        except LorebankError as error:
            self._replay.on_backlog()
            return [f"Saved, but not searchable yet; it will be indexed later. {error}"]
        if (problem := self._embedder.state().problem) and any(map(is_searchable, changed)):
            return [f"Saved, but found by keyword only; it will be indexed in full later. {problem}"]
        return []

    def similar_to(self, record: Record, scopes: Sequence[str]) -> list[Record]:
        index, own = self._retriever.index, {"file": [record_key(record.id)]}
        points = index.scan(Filter(any_of=own), ["lines"], dense=True)
        first = min(
            (point for point in points if point.dense), key=lambda p: p.payload["lines"], default=None
        )
        if first is None:
            return []
        probe = CandidateQuery(list(scopes), first.dense, [], _MOST_SIMILAR, Filter(none_of=own))
        near = sorted(index.candidates(probe).found, key=lambda candidate: -(candidate.similarity or 0))
        others = (
            other
            for candidate in near
            if (candidate.similarity or 0) >= _SIMILAR
            and (other := self._log.get(candidate.payload["record"]))
            and is_current(candidate.payload, other)
        )
        return list({other.id: other for other in others}.values())
