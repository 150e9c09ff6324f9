"""A full disk is an outage that ends by itself, and no damage."""

import signal
from contextlib import closing

import pytest

from lorebank_core.errors import IndexUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Delete, Filter, Point, Upsert, point_id
from tests.support import eventually, write
from tests.support.clients import stdio
from tests.support.disks import CannotMountError, filled, small_disk
from tests.support.processes import processes_with, run, run_json

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(data_dir):
    try:
        with small_disk(data_dir):
            yield data_dir
    except CannotMountError as error:
        pytest.skip(str(error))


def points(numbers):
    payload = {"scope": "a", "text": "filler " * 500}
    return [Upsert([Point(point_id(n), payload, [1.0, 0.0, 0.0, 0.0], {n: 1.0}) for n in numbers])]


def crash_host(data_dir):
    """As the system does when a mapped page finds no room. Edge's handler passes over the first signal."""
    [host] = processes_with("edge.host", data_dir)
    eventually(lambda: host.send_signal(signal.SIGBUS) if host.is_running() else True)


def test_searches_go_on_writes_say_why_not_and_all_heals(disk, bank):
    write(bank, {"old.md": "# Old\n\nThe word is wombat.\n"})
    with stdio(bank.parent, "--toolsets", "all") as agent:
        agent.call("memory_write", content="The word is quokka.")
        eventually(lambda: agent.finds("wombat") and agent.is_settled())
        with filled(disk):
            assert "Free some disk space" in agent.refusal("memory_write", content="numbat " * 9000)
            write(bank, {"new.md": "# New\n\nThe word is dingo.\n"})
            eventually(lambda: "is full" in agent.search("dingo").notices, 20)
            assert agent.finds("quokka")
            assert agent.finds("wombat")
            assert "is full" in agent.call("memory_status").notices
            assert "is full" in run_json("status", bank.parent, status=1)["problems"]["disk"]
        agent.call("memory_write", content="The word is bilby.")
        eventually(lambda: all(map(agent.finds, ("quokka", "wombat", "dingo", "bilby"))))
        assert agent.call("memory_list").json["totalCount"] == 2
        eventually(agent.is_settled)


def test_a_write_that_only_the_database_has_room_for_is_kept_and_indexed_later(disk):
    with stdio() as agent:
        agent.call("memory_write", content="The word is quokka.")
        (disk / "last room").write_bytes(bytes(1 << 20))
        with filled(disk):
            (disk / "last room").unlink()
            assert "indexed later" in agent.call("memory_write", content="The word is numbat.").notices
            answer = agent.search("quokka")
            assert "quokka" in answer.text
            assert "1 record still pending" in answer.notices
            assert "is full" in answer.notices
        eventually(lambda: agent.finds("numbat"))


def test_a_client_that_starts_on_a_full_disk_says_so_and_heals(disk):
    run("add", "The word is quokka.")
    eventually(lambda: not processes_with("edge.host", disk))
    with filled(disk) as free, stdio() as agent:
        assert "Free some disk space" in agent.refusal("memory_write", content="The word is numbat.")
        free()
        agent.call("memory_write", content="The word is bilby.")
        eventually(lambda: agent.finds("quokka") and agent.finds("bilby"))


def test_the_index_refuses_what_it_has_no_room_for_and_keeps_the_rest(disk):
    with closing(EdgeIndex(disk, "test", 4)) as index:
        index.apply(points(range(10)))
        with filled(disk):
            with pytest.raises(IndexUnavailableError, match="is full"):
                index.apply(points(range(10, 300)))
            assert index.count(Filter()) == 10
        index.apply(points(range(10, 20)))
        assert index.count(Filter()) == 20


def test_an_erasure_without_room_for_its_rewrite_says_so_and_can_be_repeated(disk):
    deletions = [Delete(Filter(ids=[point_id(0)]))]
    with closing(EdgeIndex(disk, "test", 4)) as index:
        index.apply(points(range(10)))
        hosts = processes_with("edge.host", disk)
        (disk / "last room").write_bytes(bytes(20 << 20))
        with filled(disk):
            (disk / "last room").unlink()
            with pytest.raises(IndexUnavailableError, match="No space left"):
                index.erase(deletions)
        index.erase(deletions)
        assert index.count(Filter()) == 9
        assert processes_with("edge.host", disk) == hosts


def test_a_host_that_crashes_or_cannot_start_for_lack_of_room_keeps_its_shard(disk):
    with closing(EdgeIndex(disk, "test", 4)) as index:
        index.apply(points(range(10)))
        with filled(disk):
            crash_host(disk)
            for _ in range(3):
                with pytest.raises(IndexUnavailableError, match="is full"):
                    index.apply(points([11]))
        assert index.count(Filter()) == 10


def test_one_crash_is_no_damage_for_the_disk_may_have_had_room_again_since(data_dir):
    with closing(EdgeIndex(data_dir, "test", 4)) as index:
        index.apply(points(range(10)))
        crash_host(data_dir)
        assert index.count(Filter()) == 10
        crash_host(data_dir)
        assert index.count(Filter()) == 0
