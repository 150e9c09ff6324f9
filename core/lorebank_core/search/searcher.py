"""Searching the banks."""

import time
from collections import Counter
from dataclasses import dataclass, field

import msgspec

from lorebank_core.caller import Caller
from lorebank_core.embedding.embedder import Embedder
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.files.reading import DigestCache
from lorebank_core.index.files import Passage, file_id, source_scope
from lorebank_core.index.seam import Candidate, Candidates, Index, Where
from lorebank_core.progress import Indexing
from lorebank_core.projects.sources import Source
from lorebank_core.projects.workspace import Workspace
from lorebank_core.search.backlog import Backlog, count_of
from lorebank_core.search.boosts import Boosts
from lorebank_core.search.freshness import Freshness, freshness_of
from lorebank_core.search.query import Query
from lorebank_core.search.ranking import Fusion, Ranked, rank, spread

_DEPTH = 40
_MOST_PROBES = 4
_REINDEX_SECONDS = 1.5


@dataclass(frozen=True)
class FileHit:
    source: Source
    passage: Passage
    ranked: Ranked


@dataclass
class Results:
    query: Query
    hits: list[FileHit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Searcher:
    def __init__(
        self, workspace: Workspace, index: Index, embedder: Embedder, indexing: Indexing, fusion: Fusion
    ) -> None:
        self._workspace = workspace
        self._index = index
        self._embedder = embedder
        self._indexing = indexing
        self._fusion = fusion
        self._backlog = Backlog(indexing)
        self._digests = DigestCache()

    def search(
        self,
        caller: Caller,
        text: str,
        limit: int,
        project: str | None = None,
        current_file: str | None = None,
    ) -> Results:
        sources = self._workspace.sources(self._workspace.project_for(caller, project, current_file))
        results = Results(query := Query.of(text, self._embedder))
        if not sources:
            results.notices.append("No files were searched: no source folder is set for this project.")
            return results
        self._backlog.wait(sources, for_vectors=query.dense is not None)
        boosts = self._boosts(caller, sources, current_file) if current_file else {}
        deadline = time.monotonic() + _REINDEX_SECONDS
        while True:
            results.hits, changed, corpus_size = self._current_hits(query, sources, boosts, limit)
            if not changed or time.monotonic() > deadline or self._indexing.progress().problems:
                break
            time.sleep(0.1)
        if query.model_problem and not results.hits:
            raise ModelUnavailableError(
                f"No keyword matched, and meaning was not searched. {query.model_problem}"
            )
        if changed:
            results.notices.append(f"{count_of(changed, 'matching file')} changed since indexing; left out.")
        if results.hits and all(hit.ranked.weak for hit in results.hits):
            results.notices.append("These are weak matches: the notes may not cover this. Try other words.")
        results.notices += self._backlog.loss(sources, corpus_size)
        results.notices += query.notices() + self._backlog.notices(sources)
        return results

    def _boosts(self, caller: Caller, sources: list[Source], current_file: str) -> dict[str, Boosts]:
        place = self._workspace.locate(caller, current_file)
        in_project = "/".join(place.path.relative_to(place.source.project_folder).parts) if place else None
        return {source.id: Boosts(source, current_file, in_project) for source in sources}

    def _current_hits(
        self, query: Query, sources: list[Source], boosts: dict[str, Boosts], limit: int
    ) -> tuple[list[FileHit], int, int]:
        """The hits, how many files were left out because they have changed, and the corpus's size."""
        by_id = {source.id: source for source in sources}
        scopes = [source_scope(source.id) for source in sources]
        pool: dict[str, Candidate] = {}
        verdicts: dict[tuple[str, str], Freshness] = {}

        def boost_of(candidate: Candidate) -> float:
            return boosts[candidate.payload["source"]].of(_passage(candidate)) if boosts else 1.0

        for _ in range(_MOST_PROBES):
            # Stale files, or one long file, can fill the pool: then look beyond the files already in it.
            seen = Counter(candidate.payload["file"] for candidate in pool.values())
            found = self._index.candidates(query.probe(scopes, _DEPTH, Where(none_of={"file": list(seen)})))
            pool |= {candidate.id: candidate for candidate in found.found}
            everything = Candidates(list(pool.values()), found.corpus_size, found.frequencies)
            hits: list[FileHit] = []
            for item in spread(
                rank(everything, self._fusion, boost_of), lambda r: r.candidate.payload["file"]
            ):
                passage = _passage(item.candidate)
                if self._is_current(passage, by_id[passage.source], verdicts):
                    hits.append(FileHit(by_id[passage.source], passage, item))
                    if len(hits) == limit:
                        break
            files = {candidate.payload["file"] for candidate in pool.values()}
            if (
                len(found.found) < _DEPTH
                or len(pool) >= found.corpus_size
                or len(files) >= limit == len(hits)
            ):
                break
        return hits, sum(verdict is Freshness.CHANGED for verdict in verdicts.values()), found.corpus_size

    def _is_current(
        self, passage: Passage, source: Source, verdicts: dict[tuple[str, str], Freshness]
    ) -> bool:
        version = (file_id(source.id, passage.path), passage.digest)
        if version not in verdicts:
            verdicts[version] = freshness_of(passage, source, self._digests)
            if verdicts[version] is not Freshness.CURRENT:
                self._indexing.nudge(source.id, passage.path)
        return verdicts[version] is Freshness.CURRENT


def _passage(candidate: Candidate) -> Passage:
    return msgspec.convert(candidate.payload, Passage)
