"""Searching 1,000,000 chunks of made-up text with synthetic vectors.

The shard is filled directly and its graph built once. By way of the host, which compacts as it grows, that
would take hours.
"""

import math
import multiprocessing
import shutil
from functools import cache, partial

from benchmarks.growth import SECTIONS, Filler
from benchmarks.measuring import disk_megabytes, latencies, lorebank, peak_memory, seconds, until
from benchmarks.run import Run
from lorebank_core.embedding.minilm import DIMENSIONS
from lorebank_core.files.indexed_files import IndexedFiles
from lorebank_core.files.points import file_drafts
from lorebank_core.index.edge.damage import SHARD_FOLDER
from lorebank_core.index.edge.shard import Shard
from lorebank_core.index.protocol import Filter, Point, Upsert
from lorebank_core.search.points import PointBuilder
from lorebank_core.system.reading import digest_of
from lorebank_core.workspace.sources import Source
from lorebank_worker.passage_writer import PassageWriter
from tests.support.rig import parts_of

CHUNKS = 1_000_000

_NAME = "million"
_FILES_PER_FOLDER = 100


class _Collector:
    """Stands in for the index, and keeps the last version of each point."""

    def __init__(self):
        self.points = {}

    def apply(self, changes):
        for change in changes:
            if isinstance(change, Upsert):
                self.points |= {point.id: point for point in change.points}


def measure(run: Run) -> dict:
    fill(run)
    return search(run)


def fill(run: Run, chunks: int = CHUNKS) -> None:
    run.scratch(_NAME), run.scratch(f"{_NAME}-files")
    filler = _filler(run)
    with filler.opened() as app:
        parts_of(app).index.count(Filter())
    [folder] = filler.data_dir.glob(f"index/*/{SHARD_FOLDER}")
    shutil.rmtree(folder)
    Shard.create(folder, DIMENSIONS, is_large=True)
    shard, folders = Shard(folder), range(chunks // SECTIONS // _FILES_PER_FOLDER)
    with multiprocessing.get_context("spawn").Pool(1) as helper:
        coming = helper.apply_async(partial(_write_folder, run, 0))
        for number in folders:
            points = coming.get()
            if number + 1 in folders:
                coming = helper.apply_async(partial(_write_folder, run, number + 1))
            shard.apply([Upsert(points)])
    shard.stats.record_compaction()
    shard.optimize()
    shard.close()


def search(run: Run) -> dict:
    filler, result = _filler(run), {}
    with peak_memory(result), lorebank(filler.data_dir, "--source-path", filler.folder) as agent:
        result["opening"] = seconds(lambda: until(agent.is_settled, pause=1))
        # So that, as in any real store, a search of the files is not one of the whole index.
        agent.call("memory_write", content="This belongs to another project.", project="another")
        result["search"] = latencies(
            lambda query: agent.search(query, topK=10, project=filler.folder.name), filler.questions
        )
    return result | {"disk": disk_megabytes(filler.data_dir)}


@cache
def _filler(run: Run) -> Filler:
    return Filler(run, _NAME)


def _write_folder(run: Run, number: int) -> list[Point]:
    filler, index = _filler(run), _Collector()
    source_id, builder = Source.at(filler.folder).id, PointBuilder(index, filler.model)
    (filler.folder / str(number)).mkdir()
    for file in range(_FILES_PER_FOLDER):
        path, text = f"{number}/{file}.md", filler.note(SECTIONS)
        (filler.folder / path).write_text(text)
        digest = digest_of(text.encode())
        drafts = file_drafts(
            source_id, path, digest, builder.chunk(text, with_vectors=True), None, has_secrets=False
        )
        files = IndexedFiles(index, source_id)
        PassageWriter(files, builder, path, digest, with_vectors=True, force=True, turn_ends=math.inf).write(
            drafts, None
        )
    return list(index.points.values())
