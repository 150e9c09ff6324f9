"""The indexer and the worker on a real index, driven one step at a time."""

from collections import Counter
from types import SimpleNamespace

from lorebank_core.files.indexed_files import scopes_of
from lorebank_core.index.protocol import Filter
from lorebank_core.markup.chunker import chunk_text
from lorebank_core.settings import Settings
from lorebank_core.system.reading import read_text
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import walk
from lorebank_indexer.indexer import Indexer
from lorebank_worker.file_job import FileWorker
from lorebank_worker.redis_worker import RedisWorker


class CountingEmbedder:
    """The real model, with a note of what it embedded."""

    def __init__(self, model):
        self._model = model
        self.embedded = []
        self.before_embedding = lambda: None

    def __getattr__(self, name):
        return getattr(self._model, name)

    def embed_passages(self, texts):
        self.before_embedding()
        self.embedded += texts
        return self._model.embed_passages(texts)


class ManualQueue:
    """A stand-in for the queue, whose jobs run only when the test says so."""

    def __init__(self):
        self.jobs = {}

    def submit(self, job):
        self.jobs[job.key] = job

    def outstanding(self):
        return set(self.jobs)


class NotedWork:
    """A stand-in for the file worker, which only notes what it is asked to do."""

    def __init__(self):
        self.done = []
        self.given_up = []
        self.work = self.done.append

    def give_up(self, job, reason):
        self.given_up.append((job, reason))

    def problem(self):
        return None


def work_through(link, work):
    worker = RedisWorker(link, work)
    try:
        worker.run(until_idle=True)
    finally:
        worker.shut_down()


class Rig:
    def __init__(self, folder, index, model):
        self.source = Source.at(folder)
        self.index = index
        self.embedder = CountingEmbedder(model)
        self.worker = FileWorker(index, self.embedder)
        self.restart()

    def restart(self, force=False):
        self.queue = ManualQueue()
        sources = SourceSet(lambda: [self.source])
        self.indexer = Indexer(Settings(watch=False), sources, self.index, self.queue, force=force)

    @property
    def progress(self):
        return self.indexer.progress().sources[self.source.id]

    def work(self):
        while self.queue.jobs:
            self.worker.work(self.queue.jobs.pop(next(iter(self.queue.jobs))))

    def settle(self):
        self.indexer.rescan()
        for _ in range(20):
            self.indexer.step()
            if not self.queue.jobs:
                return self.progress
            self.work()
        raise AssertionError("the indexer keeps finding work")


def stored_passages(index, source):
    points = index.scan(Filter(any_of={"scope": scopes_of(source.id)[1:]}), dense=True)
    return Counter(
        (p.payload["path"], p.payload["start_line"], p.payload["text"], bool(p.dense)) for p in points
    )


def expected_passages(source, model):
    return Counter(
        (path, chunk.start_line, chunk.text, True)
        for path in walk(source).files
        for chunk in chunk_text(read_text(source.folder / path), model.window(), path).chunks
    )


def parts_of(app):
    """What lies behind the facade, for tests and benchmarks of the index and of its syncs."""
    health = app.health
    return SimpleNamespace(
        index=health._index,
        embedder=health._embedder,
        indexer=health._indexer,
        workspace=health._workspace,
        records=health._records,
        conversations=app.conversations._sync,
    )


def candidates(index, query):
    return index.query([query]).searches[0]
