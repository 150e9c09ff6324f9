"""Searching the banks, and the records beside them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import msgspec

from lorebank_core.documents.files.backlog import Backlog
from lorebank_core.documents.files.boosts import Boosts
from lorebank_core.documents.files.freshness import FreshnessCheck
from lorebank_core.documents.files.indexed_files import Passage, source_scope
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.index.protocol import Candidate
from lorebank_core.markdown.cleaning import clean_line
from lorebank_core.progress import IndexerHandle
from lorebank_core.search.query import Query, Results
from lorebank_core.search.ranking import Ranked
from lorebank_core.search.record_search import RecordHit, RecordSearch
from lorebank_core.search.retrieval import Retriever
from lorebank_core.system.reading import DigestCache
from lorebank_core.text import count_of
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_REINDEX_SECONDS = 1.5


@dataclass(frozen=True)
class FileHit:
    source: Source
    passage: Passage
    ranked: Ranked

    @property
    def reading(self) -> str:
        return "\n".join([" > ".join(self.passage.headings), *map(clean_line, self.passage.text.split("\n"))])


Hit = FileHit | RecordHit


class Searcher:
    def __init__(
        self,
        workspace: Workspace,
        scopes: Scopes,
        records: RecordSearch,
        retriever: Retriever,
        embedder: Embedder,
        indexing: IndexerHandle,
    ) -> None:
        self._workspace = workspace
        self._scopes = scopes
        self._records = records
        self._retriever = retriever
        self._embedder = embedder
        self._indexing = indexing
        self._backlog = Backlog(indexing)
        self._digests = DigestCache()

    def search(
        self,
        caller: Caller,
        text: str,
        limit: int,
        project: str | None = None,
        current_file: str | None = None,
    ) -> Results[Hit]:
        scope = self._scopes.of_call(caller, project, current_file)
        results = self.search_in(caller, scope, text, limit, current_file)
        if not (results.hits or self._sources(caller, scope)):
            results.notices.append("No files were searched: no source folder is set for this project.")
        return results

    def search_in(
        self, caller: Caller, scope: str | None, text: str, limit: int, current_file: str | None = None
    ) -> Results[Hit]:
        sources = self._sources(caller, scope)
        record_scopes = self._scopes.visible(caller, scope)
        results = Results[Hit](query := Query.of(text, self._embedder, self._retriever.language))
        self._backlog.wait(sources, for_vectors=query.dense is not None)
        results.notices += self._records.catch_up(record_scopes)
        scopes = [source_scope(source.id) for source in sources] + record_scopes
        boost_of = self._boosts(caller, sources, current_file)
        deadline = time.monotonic() + _REINDEX_SECONDS
        while True:
            check = FreshnessCheck(self._digests, self._indexing.request_check)
            verify = partial(self._verify, {source.id: source for source in sources}, check)
            found = self._retriever.retrieve(query, scopes, limit, verify, boost_of=boost_of)
            changed = check.changed_files
            if not changed or time.monotonic() > deadline or self._indexing.progress().problems:
                break
            time.sleep(0.1)
        results.hits = found.hits
        results.notices += found.notices
        if scopes:
            results.conclude([hit.ranked for hit in found.hits])
        self._records.note_accesses([hit for hit in found.hits if isinstance(hit, RecordHit)])
        if changed:
            results.notices.append(f"{count_of(changed, 'matching file')} changed since indexing; left out.")
        if sources:
            results.notices += self._backlog.loss(sources, found.corpus_size) + self._backlog.notices(
                caller, sources
            )
        return results

    def _sources(self, caller: Caller, scope: str | None) -> list[Source]:
        project = self._scopes.project(scope) if scope else None
        return self._workspace.sources(caller, project) if project or not scope else []

    def _boosts(
        self, caller: Caller, sources: list[Source], current_file: str | None
    ) -> Callable[[Candidate], float]:
        if not current_file:
            return lambda _: 1.0
        place = self._workspace.locate(caller, current_file)
        in_project = "/".join(place.path.relative_to(place.source.project_folder).parts) if place else None
        boosts = {source.id: Boosts(source, current_file, in_project) for source in sources}
        return lambda c: boosts[c.payload["source"]].of(_passage(c)) if "source" in c.payload else 1.0

    def _verify(self, sources: dict[str, Source], check: FreshnessCheck, ranked: Ranked) -> Hit | None:
        if "record" in ranked.candidate.payload:
            return self._records.verify(ranked)
        passage = _passage(ranked.candidate)
        source = sources[passage.source]
        return FileHit(source, passage, ranked) if check.is_current(passage, source) else None


def _passage(candidate: Candidate) -> Passage:
    return msgspec.convert(candidate.payload, Passage)
