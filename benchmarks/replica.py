"""Lorebank's own chunker, analyser and ranking over a stand-in index in memory, for quick ablations."""

import pickle
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

from benchmarks.datasets import Store
from lorebank_core.analysis.bm25 import idf
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.embedding.protocol import Embedding
from lorebank_core.index.protocol import Answers, Candidate, CandidateSet, Upsert
from lorebank_core.jobs import Job, Priority
from lorebank_core.markup.blocks import lines_of
from lorebank_core.records.points import RecordLog, entry_of
from lorebank_core.search.kind import Corpus
from lorebank_core.search.points import PointBuilder
from lorebank_core.search.retrieval import Options, Retriever
from lorebank_core.search.searcher import parse_query
from lorebank_core.settings import Settings
from lorebank_core.sync.log import drafts_of
from lorebank_core.values.records import MEMORY, Body, Record
from lorebank_core.values.search import Hit
from lorebank_core.values.times import timestamp
from lorebank_core.workspace.sources import Source
from lorebank_worker.file_job import FileWorker


class RememberingModel(MiniLM):
    """The real model. Most ablations change no text, so its vectors are kept between runs."""

    def __init__(self, file: Path):
        super().__init__(Settings().model_cache)
        self._file = file
        self._known = pickle.loads(file.read_bytes()) if file.exists() else {}

    def embed_passages(self, texts):
        for text in texts:
            if text not in self._known:
                [embedding] = super().embed_passages([text])
                self._known[text] = (numpy.array(embedding.vector, numpy.float32), embedding.words)
        return [Embedding(self._known[text][0].tolist(), self._known[text][1]) for text in texts]

    def embed_query(self, text):
        if ("query", text) not in self._known:
            self._known["query", text] = super().embed_query(text)
        return self._known["query", text]

    def save(self):
        self._file.write_bytes(pickle.dumps(self._known))


class MemoryIndex:
    """Exact search. It takes only what a fresh index is sent."""

    def __init__(self):
        self._points = {}
        self._by_file = {}
        self._entries = {}

    def apply(self, changes):
        for change in changes:
            if isinstance(change, Upsert):
                for point in change.points:
                    if point.terms:
                        self._points[point.id] = point
                        self._by_file.setdefault(point.payload["document"], {})[point.id] = point
                    else:
                        self._entries[point.id] = point

    def scan(self, where, fields=None, *, dense=False):
        if where.ids is not None:
            return [point for id_ in where.ids if (point := self._entries.get(id_) or self._points.get(id_))]
        if hashes := where.any_of.get("text_hash"):
            wanted = set(hashes)
            return [
                point for point in list(self._points.values()) if point.payload.get("text_hash") in wanted
            ]
        files = where.any_of.get("document", ())
        return [point for file in files for point in self._by_file.get(file, {}).values()]

    def seal(self):
        self._list = list(self._points.values())
        self.scopes = list({point.payload["scope"] for point in self._list})
        self._vectors = numpy.array([point.dense for point in self._list], numpy.float32)
        self._files = numpy.array([point.payload["document"] for point in self._list])
        self._entry_ids = [id_ for id_, entry in self._entries.items() if entry.dense]
        self._entry_vectors = numpy.array(
            [self._entries[id_].dense for id_ in self._entry_ids], numpy.float32
        )
        postings = defaultdict(dict)
        for at, point in enumerate(self._list):
            for term, weight in point.terms.items():
                postings[term][at] = weight
        self._postings = postings

    def query(self, searches, look_up=None):
        return Answers(
            [self._documents(each) if each.scores_only else self._candidates(each) for each in searches], []
        )

    def _documents(self, query):
        cosines = self._entry_vectors @ numpy.array(query.dense, numpy.float32)
        nearest = numpy.argsort(-cosines)[: query.depth]
        return CandidateSet(
            [Candidate(self._entry_ids[at], {}, float(cosines[at]), {}) for at in nearest], 0, {}
        )

    def _candidates(self, query):
        size = len(self._list)
        allowed = ~numpy.isin(self._files, query.where.none_of.get("document", []))
        keyword = numpy.zeros(size)
        for term in query.terms:
            if posting := self._postings[term]:
                keyword[list(posting)] += (
                    idf(len(posting), size)
                    * query.term_boosts.get(term, 1)
                    * numpy.fromiter(posting.values(), float)
                )
        chosen = {
            at for at in numpy.argsort(-keyword * allowed)[: query.depth] if keyword[at] and allowed[at]
        }
        if query.dense:
            cosines = self._vectors @ numpy.array(query.dense, numpy.float32)
            chosen |= {at for at in numpy.argsort(-cosines + 9 * ~allowed)[: query.depth] if allowed[at]}
        found = [
            Candidate(
                point.id,
                point.payload,
                float(cosines[at]) if query.dense else None,
                {term: point.terms[term] for term in query.terms if term in point.terms},
            )
            for at in chosen
            for point in [self._list[at]]
        ]
        return CandidateSet(found, size, {term: len(self._postings[term]) for term in query.terms})


def build(store: Store, model: MiniLM) -> MemoryIndex:
    index = MemoryIndex()
    if store.folder:
        worker, source = FileWorker(index, model), Source.at(store.folder)
        with ThreadPoolExecutor(2) as threads:
            list(
                threads.map(lambda path: worker.work(Job(source, path, Priority.VECTORS, True)), store.texts)
            )
    else:
        now = timestamp()
        records = [
            Record(at, "", "", now, now, at, 1, 0, Body(MEMORY, text))
            for at, text in enumerate(store.texts.values())
        ]
        builder = PointBuilder(index, model)
        drafts = [
            each
            for record in records
            for each in drafts_of(RecordLog, entry_of(record), builder, with_vectors=True)
        ]
        index.apply([Upsert(builder.points(drafts, with_vectors=True, reuse=False))])
    index.seal()
    return index


class NamingCorpus(Corpus):
    """Takes every candidate for current, and gives each hit only the name that the labels use."""

    def __init__(self, store: Store, index: MemoryIndex):
        self._ids = list(store.texts)
        self.scopes = index.scopes
        self.one_hit_per_document = not store.folder
        self._lines = {name: lines_of(text) for name, text in store.texts.items()}

    @property
    def document_scopes(self):
        return [] if self.one_hit_per_document else ["entries"]

    def verify(self, candidate):
        payload = candidate.payload
        if self.one_hit_per_document:
            name = self._ids[payload["record"]]
            return Hit(name, name, None, "", "", "", (), "\n".join(self._lines[name]), 0, 0)
        name, passage = (
            payload["path"],
            [payload[key] for key in ("headings", "text", "start_line", "end_line")],
        )
        return Hit(
            name, name, None, "", "", "", *passage, lines=self._lines[name], sections=payload["sections"]
        )


def answers(store: Store, index: MemoryIndex, model: MiniLM, alter=lambda query: query):
    retriever, corpus = Retriever(index, "blend"), NamingCorpus(store, index)

    def found(text):
        hits = retriever.retrieve(alter(parse_query(text, model)), [corpus], 10, Options()).hits
        return [hit.address for hit, _ in hits]

    return [(found(text), relevant) for text, relevant in store.queries]
