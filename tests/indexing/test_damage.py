"""The embedded index after damage and deletion: it is whole, or starts afresh, but never hides a point."""

import math
import random
import subprocess
from contextlib import closing

import pytest

from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import CandidateQuery, Delete, Filter, Point, Upsert, point_id
from tests.support import eventually
from tests.support.processes import processes_with
from tests.support.rig import candidates

pytestmark = pytest.mark.slow

COUNT = 10


def point(number):
    vector = [math.cos(number / 4), math.sin(number / 4), 0.0, 0.0]
    return Point(point_id(number), {"scope": "a", "text_hash": str(number)}, vector, {100 + number: 1.0})


def opened(folder):
    return closing(EdgeIndex(folder, "test", 4))


def findable(index):
    """How many of the points are found both by their keyword and by their vector."""

    def finds(wanted, dense, terms):
        return [each.id for each in candidates(index, CandidateQuery(["a"], dense, terms, 1)).found] == [
            wanted.id
        ]

    points = map(point, range(COUNT))
    return sum(finds(each, None, list(each.terms)) and finds(each, each.dense, []) for each in points)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with opened(folder) as index:
        index.apply([Upsert([point(number) for number in range(COUNT)])])
    eventually(lambda: not processes_with("edge.host", folder))
    return folder


@pytest.mark.parametrize(
    ("file", "bytes_of"),
    [
        ("term_counts.db", bytes),
        ("segments/*/payload_storage/page_0.dat", bytes),
        ("segments/*/payload_index/*-scope-map/tracker.dat", random.Random(1).randbytes),
        ("segments/*/vector_storage-dense/vectors/chunk_0.mmap", bytes),
        ("segments/*/vector_storage-dense/vectors/status.dat", bytes),
        ("segments/*/vector_storage-dense/deleted/flags_a.dat", random.Random(1).randbytes),
        ("segments/*/vector_storage-terms/store/page_0.dat", bytes),
    ],
    ids=lambda value: value.removeprefix("segments/*/") if isinstance(value, str) else "",
)
def test_an_index_with_a_damaged_file_starts_afresh(whole, data_dir, file, bytes_of):
    subprocess.run(["cp", "-R", whole, data_dir], check=True)  # Unlike shutil, it keeps files sparse.
    [path] = (data_dir / "index/test/shard").glob(file)
    with path.open("r+b") as damaged:
        damaged.write(bytes_of(min(path.stat().st_size, 4096)))
    with opened(data_dir) as index:
        assert index.count(Filter()) == 0
        index.apply([Upsert([point(number) for number in range(COUNT)])])
        assert findable(index) == COUNT


def test_a_whole_index_is_kept_and_so_is_one_that_gets_a_wrong_request(whole):
    with opened(whole) as index:
        with pytest.raises(IndexUnavailableError, match="dimension"):
            index.apply([Upsert([Point(point_id("wrong"), {"scope": "a"}, [1.0])])])
        assert findable(index) == COUNT


@pytest.mark.parametrize("deleted", ["index", "index/test/shard", "index/test/socket"])
def test_clients_share_one_new_host_after_a_deletion_while_in_use(data_dir, deleted):
    with opened(data_dir) as first, opened(data_dir) as second:
        first.apply([Upsert([point(0)])])
        subprocess.run(["rm", "-r", data_dir / deleted], check=True)
        first.apply([Upsert([point(1)])])
        assert second.count(Filter(ids=[point(1).id])) == 1
        assert second.count(Filter()) == (2 if deleted.endswith("socket") else 1)
        assert (data_dir / "index/test/socket").exists()


def test_many_changes_at_once_keep_their_order(edge_index):
    points = [Point(point_id(number), {"scope": "a"}, None, {number: 1.0}) for number in range(300)]
    others = Filter({"scope": ["a"]}, except_ids=[points[0].id])
    edge_index.apply([Upsert(points), Delete(others), Upsert(points[-2:])])
    assert {each.id for each in edge_index.scan(Filter())} == {each.id for each in [points[0], *points[-2:]]}
    assert candidates(edge_index, CandidateQuery(["a"], None, [0], 1)).corpus_size == 3
