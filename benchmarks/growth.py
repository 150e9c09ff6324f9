"""How the product scales. Stores are filled with made-up text and synthetic vectors, then driven through
MCP."""

import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import numpy

from benchmarks.measuring import disk_megabytes, latencies, lorebank, seconds, until
from benchmarks.run import Run
from lorebank_cli.wiring import open_app
from lorebank_core.backends import providers
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.embedding.protocol import Embedding
from lorebank_core.jobs import Job, Priority
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from lorebank_core.workspace.sources import Source
from lorebank_indexer.source_state import SourceState
from lorebank_worker.file_job import FileWorker
from tests.support.rig import parts_of

SIZES = (1000, 10_000, 100_000)

SECTIONS = 20
_EDITS = 10_000


class Synthetic(MiniLM):
    """Blends of the real model's vectors for the questions, so that they cluster as real ones do."""

    def __init__(self, questions: list[str]):
        super().__init__(Settings().model_cache)
        self._real = numpy.array([each.vector for each in super().embed_passages(questions)])
        self._random = numpy.random.default_rng(0)

    def embed_passages(self, texts):
        blends = self._random.dirichlet([0.03] * len(self._real), len(texts)) @ self._real
        blends += self._random.normal(0, 0.01, blends.shape)
        vectors = (blends / numpy.linalg.norm(blends, axis=1, keepdims=True)).tolist()
        # Random word vectors, of the size that real ones have.
        return [
            Embedding(vector, self._random.bytes(48 * len(set(text.split()))))
            for vector, text in zip(vectors, texts, strict=True)
        ]


class Filler:
    def __init__(self, run: Run, name: str, seed: object = 0):
        store = run.documents()
        self.questions = [query for query, _ in store.queries]
        self.model = Synthetic(self.questions)
        self.folder, self.data_dir = run.work / "scratch" / f"{name}-files", run.work / "scratch" / name
        self._words = re.findall("[A-Za-z]{2,20}", " ".join(store.texts.values()))
        self._random = random.Random(str(seed))

    def text(self) -> str:
        start = self._random.randrange(len(self._words) - 40)
        return f"{' '.join(self._words[start : start + 40])} {self._random.random()}"

    @contextmanager
    def opened(self):
        settings = Settings(data_dir=self.data_dir, source_path=[self.folder], watch=False)
        with (
            patch.object(providers, "open_embedder", lambda *_: self.model),
            open_app(settings, Mode.INSPECT) as app,
        ):
            yield app

    def note(self, sections: int) -> str:
        return "".join(f"## Part {n}\n\n{self.text()}\n\n" for n in range(sections))

    def write_file(self, app, number: int, sections: int) -> None:
        (self.folder / f"{number}.md").write_text(self.note(sections))
        FileWorker(parts_of(app).index, self.model).work(
            Job(Source.at(self.folder), f"{number}.md", Priority.VECTORS)
        )

    def await_compaction(self) -> None:
        time.sleep(5)
        until(lambda: not list(self.data_dir.glob("index/*/shard.*")), pause=1)


def measure(run: Run) -> dict:
    for name in ("chunks", "records", "edits"):
        run.scratch(name), run.scratch(f"{name}-files")
    result = {}
    for done, size in zip((0, *SIZES), SIZES, strict=False):
        with ProcessPoolExecutor(2) as processes:
            for filling in [processes.submit(fill, run, done, size) for fill in (_add_chunks, _add_records)]:
                filling.result()
        result[str(size)] = _timings(Filler(run, "chunks"), Filler(run, "records", -size))
    return {"sizes": result, "disk": _disk_over_edits(Filler(run, "edits"))}


def _add_chunks(run: Run, done: int, size: int) -> None:
    filler = Filler(run, "chunks", size)
    with filler.opened() as app:
        for number in range(done // SECTIONS, size // SECTIONS):
            filler.write_file(app, number, SECTIONS)
        filler.await_compaction()


def _add_records(run: Run, done: int, size: int) -> None:
    filler = Filler(run, "records", size)
    with filler.opened() as app:
        for _ in range(done, size, 500):
            drafts = [
                Draft(filler.text(), kind=("decision", "bug", "memory", "lesson")[n % 4]) for n in range(500)
            ]
            app.memories.add_all(app.resolve(Caller()), drafts)
        filler.await_compaction()


def _timings(chunks: Filler, records: Filler) -> dict:
    result, questions = {}, chunks.questions
    with lorebank(chunks.data_dir, "--source-path", chunks.folder) as agent:
        until(agent.is_settled)
        result["file_search"] = latencies(lambda query: agent.search(query, topK=10), questions)
    with chunks.opened() as app:
        until(lambda: parts_of(app).indexer.progress().sources)
        (state := SourceState(Source.at(chunks.folder), parts_of(app).index)).scan()
        result["rescan"] = 1000 * min(seconds(state.scan) for _ in range(3))
    with lorebank(records.data_dir, "--source-path", records.folder) as agent:
        until(agent.is_settled)
        result["record_search"] = latencies(lambda query: agent.call("memory_search", query=query), questions)
        result["write"] = latencies(lambda _: agent.call("memory_write", content=records.text()), range(50))
        result["context"] = latencies(lambda _: agent.call("get_context"), range(30))
    return result


def _disk_over_edits(filler: Filler) -> dict[str, float]:
    """A bank of 1,000 chunks, with a file of two sections rewritten over and over."""
    sizes = {}
    with filler.opened() as app:
        for number in range(SIZES[0] // SECTIONS):
            filler.write_file(app, number, SECTIONS)
        for edits in range(_EDITS + 1):
            if edits % (_EDITS // 2) == 0:
                filler.await_compaction()
                sizes[str(edits)] = disk_megabytes(filler.data_dir)
            filler.write_file(app, -1, 2)
    return sizes
