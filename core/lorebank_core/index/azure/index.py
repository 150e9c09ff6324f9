"""The Index protocol, implemented on Azure AI Search."""

import secrets
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.azure import documents
from lorebank_core.index.azure.documents import PAYLOAD, STAMP, WEIGHTS, Document, filter_of
from lorebank_core.index.azure.service import SearchService
from lorebank_core.index.frequencies import FrequencyCache
from lorebank_core.index.protocol import (
    DENSE,
    MOST_LOOKED_UP,
    TERMS,
    Answers,
    Candidate,
    CandidateQuery,
    CandidateSet,
    Change,
    Delete,
    Filter,
    Point,
    Upsert,
)
from lorebank_core.web_api import WebApi

_PAGE_SIZE = 1000
_PARALLEL_CALLS = 8
_VISIBILITY_SECONDS = 20.0
_CANDIDATE_FIELDS = f"id,{PAYLOAD},{WEIGHTS}"


class AzureIndex:
    """An Index in Azure AI Search, whose writes return only when searches can see them."""

    def __init__(self, api: WebApi, name: str, dimensions: int) -> None:
        self.name = name
        self._service = SearchService(api, name, dimensions)
        self._frequencies = FrequencyCache()

    def apply(self, changes: Sequence[Change]) -> None:
        """Writes the changes in order, and waits until they are visible.

        Searches see a write only a second or so later. To wait just once, deletes go by what this call has
        written as well as by what is visible.
        """
        written: dict[str, Point | None] = {}  # None stands for a deletion.
        upserted = {point.id for change in changes if isinstance(change, Upsert) for point in change.points}
        old_stamps = self._stamps(upserted)
        own_stamps: dict[str, list[str]] = defaultdict(list)
        try:
            for change in changes:
                step: dict[str, Point | None]
                if isinstance(change, Upsert):
                    step = {point.id: point for point in change.points}
                else:
                    visible = {
                        document["id"]: document[STAMP]
                        for document in self._matching(change.where, STAMP)
                        if document["id"] not in written
                    }
                    own = [point.id for point in written.values() if point and change.where.matches(point)]
                    old_stamps = visible | old_stamps
                    step = dict.fromkeys([*visible, *own])
                stamp = secrets.token_hex(8)
                self._service.write([_action(id_, point, stamp) for id_, point in step.items()])
                written |= step
                for id_ in step:
                    own_stamps[id_].append(stamp)
            changed = [id_ for id_, point in written.items() if point or id_ in old_stamps]
            # A document that was written twice may first show as it was after the first write.
            self._wait_until_visible({id_: {old_stamps.get(id_), *own_stamps[id_][:-1]} for id_ in changed})
        finally:
            self._frequencies.clear()

    def scan(self, where: Filter, fields: list[str] | None = None, *, dense: bool = False) -> list[Point]:
        points = []
        selected = f"{PAYLOAD},{DENSE}" if dense else PAYLOAD
        for document in self._matching(where, selected):
            payload = documents.payload_of(document)
            wanted = payload if fields is None else {key: payload[key] for key in fields if key in payload}
            points.append(Point(document["id"], wanted, document.get(DENSE) or None))
        return points

    def count(self, where: Filter, term: int | None = None) -> int:
        text = {} if term is None else {"search": str(term), "searchFields": TERMS}
        answer = self._service.search({"filter": filter_of(where), "count": True, "top": 0, **text})
        return int(answer["@odata.count"])

    def query(self, searches: Sequence[CandidateQuery], look_up: Filter | None = None) -> Answers:
        """The service has no request for a batch, so the searches are sent side by side."""
        points = self.scan(look_up)[:MOST_LOOKED_UP] if look_up else []
        with ThreadPoolExecutor(_PARALLEL_CALLS, "azure") as threads:
            found = [threads.submit(self._search, query) for query in searches]
            counts = [(0, {}) if query.scores_only else self._counts(query, threads) for query in searches]
            return Answers(
                [CandidateSet(each.result(), *own) for each, own in zip(found, counts, strict=True)], points
            )

    def _counts(self, query: CandidateQuery, threads: ThreadPoolExecutor) -> tuple[int, dict[int, int]]:
        """The size of a query's corpus, and the frequency there of each of its terms."""
        corpus = Filter(any_of={"scope": query.scopes})
        size = self.count(corpus)
        known = self._frequencies.of(query.scopes, size)
        missing = [term for term in query.terms if term not in known]
        known |= zip(missing, threads.map(lambda term: self.count(corpus, term), missing), strict=True)
        return size, {term: known[term] for term in query.terms}

    def erase(self, deletions: Sequence[Delete]) -> str:
        self.apply(deletions)
        return (
            "Azure AI Search has deleted the documents, and frees their storage in its own time. "
            "`lorebank reindex` replaces the whole index."
        )

    def drop(self) -> None:
        self._service.drop()

    def close(self) -> None:
        self._service.api.close()

    def _search(self, query: CandidateQuery) -> list[Candidate]:
        """Runs the keyword search and the vector search apart, since a hybrid query gives only ranks."""
        within = query.within_scopes()
        request = {"filter": filter_of(within), "top": query.depth, "select": _CANDIDATE_FIELDS}
        found: dict[str, Document] = {}
        if query.terms:
            words = " ".join(f"{term}^{query.term_boosts.get(term, 1):.3f}" for term in query.terms)
            text = {"search": words, "searchFields": TERMS, "queryType": "full", "searchMode": "any"}
            found = {document["id"]: document for document in self._service.search(request | text)["value"]}
        near: list[Document] = []
        if query.dense:
            near = self._nearest(query, request)
            unscored = list(found.keys() - {document["id"] for document in near})
            if unscored:
                among = request | {"filter": filter_of(Filter(ids=unscored)), "top": len(unscored)}
                near += self._nearest(query, among, exhaustive=True)
        # Azure's score is 1 / (1 + the cosine distance).
        cosines = {document["id"]: 2 - 1 / document["@search.score"] for document in near}
        found |= {document["id"]: document for document in near}
        return [_candidate(document, query, cosines.get(id_)) for id_, document in found.items()]

    def _nearest(
        self, query: CandidateQuery, request: dict[str, Any], *, exhaustive: bool = False
    ) -> list[Document]:
        vector_query = {
            "kind": "vector",
            "vector": query.dense,
            "fields": DENSE,
            "k": request["top"],
            "exhaustive": exhaustive,
        }
        answer = self._service.search(
            request | {"vectorQueries": [vector_query], "vectorFilterMode": "preFilter"}
        )
        return list(answer["value"])

    def _matching(self, where: Filter, fields: str) -> Iterator[Document]:
        """Yields every matching document.

        It pages by key, since `skip` ends at 100,000 and loses its place when others write.
        """
        after = None
        while True:
            request = {"filter": filter_of(where, after), "orderby": "id", "top": _PAGE_SIZE}
            answer = self._service.search(request | {"select": f"id,{fields}"})
            page = answer["value"]
            yield from page
            if not page or (len(page) < _PAGE_SIZE and not answer.get("@search.nextPageParameters")):
                return
            after = page[-1]["id"]

    def _stamps(self, ids: Collection[str]) -> dict[str, str]:
        if not ids:
            return {}
        return {document["id"]: document[STAMP] for document in self._matching(Filter(ids=list(ids)), STAMP)}

    def _wait_until_visible(self, outdated: dict[str, set[str | None]]) -> None:
        """Waits until no document has one of its outdated stamps; another writer's later version will do."""
        deadline, pause = time.monotonic() + _VISIBILITY_SECONDS, 0.05
        while outdated:
            if time.monotonic() > deadline:
                raise IndexUnavailableError(
                    f"{self._service.api.label} took a write, but does not show it yet."
                )
            time.sleep(pause)
            pause = min(pause * 1.5, 0.5)
            current = self._stamps(outdated)
            outdated = {id_: stamps for id_, stamps in outdated.items() if current.get(id_) in stamps}


def _action(id_: str, point: Point | None, stamp: str) -> Document:
    return documents.document_of(point, stamp) if point else {"@search.action": "delete", "id": id_}


def _candidate(document: Document, query: CandidateQuery, cosine: float | None) -> Candidate:
    weights = documents.weights_of(document)
    terms = {term: weights[term] for term in query.terms if term in weights}
    return Candidate(document["id"], documents.payload_of(document), cosine, terms)
