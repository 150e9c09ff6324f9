import random
import secrets
import sys
import threading
from contextlib import closing

import psutil
import pytest

from lorebank_core.index.edge import compaction, shard_manager
from lorebank_core.index.edge.shard import Shard
from lorebank_core.index.edge.shard_manager import ShardManager
from lorebank_core.index.protocol import CandidateQuery, Delete, Filter, Point, Upsert, point_id

pytestmark = pytest.mark.slow


def point(number, version=0):
    payload = {"scope": "ab"[number % 2], "document": str(number), "version": version}
    return Point(point_id(number, version), payload, [1.0, number / 1000], {1: 1.0, 10 + number % 7: 0.5})


def rewrite(number, version):
    return [
        Upsert([point(number, version)]),
        Delete(Filter({"document": [str(number)]}, except_ids=[point_id(number, version)])),
    ]


def assert_holds(kept, versions):
    with kept.reading() as shard:
        stored, _ = shard.full_points(None, 10_000)
        counts = shard.candidates(CandidateQuery(["a"], [1.0, 0.0], [1, 10], 5))
    assert {(p.payload["document"], p.payload["version"]) for p in stored} == {
        (str(n), v) for n, v in versions.items()
    }
    assert all(p.dense and len(p.terms) == 2 for p in stored)
    in_a = [number for number in versions if number % 2 == 0]
    assert counts.corpus_size == len(in_a)
    assert counts.frequencies == {1: len(in_a), 10: len([n for n in in_a if n % 7 == 0])}


@pytest.mark.parametrize("graph_from", [100, 100_000], ids=["with a graph", "without"])
def test_a_compaction_under_writes_drops_the_dead_and_loses_nothing(tmp_path, monkeypatch, graph_from):
    monkeypatch.setattr(shard_manager, "_IDLE_SECONDS", 0)
    monkeypatch.setattr(compaction, "GRAPH_FROM_POINTS", graph_from)
    versions, chance = dict.fromkeys(range(1200), 2), random.Random(1)
    with closing(ShardManager(tmp_path, 2)) as kept:
        for version in range(3):
            kept.apply([Delete(Filter()), Upsert([point(number, version) for number in versions])])
        kept.maintain()
        while kept._compaction.is_alive():
            number = chance.randrange(1200)
            versions[number] += 1
            kept.apply(rewrite(number, versions[number]))
            threading.Event().wait(0.01)
        assert_holds(kept, versions)
        with kept.reading() as shard:
            assert shard.stats.at_compaction > 0
            assert shard.stats.written < 3600
    assert [path.name for path in tmp_path.iterdir()] == ["shard"]
    with closing(ShardManager(tmp_path, 2)) as kept:
        assert_holds(kept, versions)


def test_many_points_are_flushed_without_waiting_for_a_lull(tmp_path, monkeypatch):
    flushed_at = []
    monkeypatch.setattr(shard_manager, "_IDLE_SECONDS", 1000)
    monkeypatch.setattr(shard_manager, "_MAX_UNFLUSHED_POINTS", 100)
    monkeypatch.setattr(Shard, "flush", lambda shard: flushed_at.append(shard.count(Filter())))
    with closing(ShardManager(tmp_path, 2)) as kept:
        for first in range(0, 300, 60):
            kept.apply([Upsert([point(number) for number in range(first, first + 60)])])
            kept.maintain()
    assert flushed_at == [120, 240]


def test_closing_during_a_compaction_keeps_the_old_shard(tmp_path, monkeypatch):
    fill, is_copying = compaction.fill, threading.Event()

    def fill_until_closed(draft, dimensions, live, read, stopped):
        def read_and_wait(offset, size):
            if not is_copying.is_set():
                is_copying.set()
                stopped.wait(30)
            return read(offset, size)

        return fill(draft, dimensions, live, read_and_wait, stopped)

    monkeypatch.setattr(compaction, "fill", fill_until_closed)
    monkeypatch.setattr(shard_manager, "_IDLE_SECONDS", 0)
    with closing(ShardManager(tmp_path, 2)) as kept:
        for version in range(3):
            kept.apply([Delete(Filter()), Upsert([point(number, version) for number in range(1200)])])
        kept.maintain()
        assert is_copying.wait(30)
    with closing(ShardManager(tmp_path, 2)) as kept:
        assert_holds(kept, dict.fromkeys(range(1200), 2))
        with kept.reading() as shard:
            assert shard.stats.at_compaction == 0


def test_counts_are_made_again_after_a_write_that_was_cut_short(tmp_path):
    with closing(ShardManager(tmp_path, 2)) as kept:
        kept.apply([Upsert([point(number) for number in range(30)])])
        with pytest.raises(Exception, match=r"(?i)dim"):  # Edge raises nothing more specific.
            kept.apply([Upsert([point(30)]), Upsert([Point(point_id("bad"), {"scope": "a"}, [1.0] * 3)])])
        kept.apply([Delete(Filter(ids=[point_id("bad")]))])
        assert_holds(kept, dict.fromkeys(range(31), 0))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's mappings")
def test_a_shard_lets_go_of_its_pages_and_loses_nothing(tmp_path):
    def mapped():
        return sum(each.rss for each in psutil.Process().memory_maps() if each.path.startswith(str(tmp_path)))

    Shard.create(tmp_path / "shard", 2)
    points = [
        Point(point_id(n), {"scope": "a", "text": secrets.token_hex(2000)}, [1.0, 0.0], {n: 1.0})
        for n in range(1500)
    ]
    with closing(Shard(tmp_path / "shard")) as shard:
        shard.apply([Upsert(points[at : at + 50]) for at in range(0, len(points), 50)])
        assert mapped() > 4 << 20
        shard.release_memory()
        assert mapped() < 1 << 20
    assert max(file.stat().st_size for file in (tmp_path / "shard/wal").iterdir()) <= 4 << 20
    with closing(Shard(tmp_path / "shard")) as shard:
        assert shard.full_points(None, 2000)[0] == sorted(points, key=lambda point: point.id)
