import itertools
import os
import signal
import sqlite3
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from mcp import MCPError

from lorebank_core.documents.records.points import EVERY_RECORD
from lorebank_core.documents.records.replay import Replay
from lorebank_core.errors import StoreUnavailableError
from lorebank_core.records.queries import RecordQuery
from lorebank_core.values.caller import Caller
from lorebank_core.values.writes import Draft
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import processes_with


def test_kill_9_among_concurrent_writers_loses_no_acknowledged_write_and_halves_no_batch(store, data_dir):
    acknowledged = []

    def write_until_killed(author):
        with stdio("--author", author, "--data-dir", data_dir) as agent, suppress(MCPError):
            for number in itertools.count():
                memories = [{"content": f"{author} {number} part {part}"} for part in range(7)]
                acknowledged.append((author, agent.call("memory_batch_write", memories=memories).json["ids"]))

    authors = ["writer-a", "writer-b", "writer-c"]
    with ThreadPoolExecutor(3) as threads:
        writers = [threads.submit(write_until_killed, author) for author in authors]
        for turn, author in enumerate(authors, start=1):
            eventually(lambda: sum(name == author for name, _ in acknowledged) > 3 * turn)  # noqa: B023
            for process in processes_with(author, data_dir):
                process.send_signal(signal.SIGKILL)
        for writer in writers:
            writer.result()
    stored = store.queries.newest(RecordQuery(store.scopes.visible(Caller())))
    assert {id_ for _, ids in acknowledged for id_ in ids} <= {record.id for record in stored}
    assert set(Counter(record.body.content.partition(" part")[0] for record in stored).values()) == {7}
    with closing(sqlite3.connect(data_dir / "lorebank.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_twenty_writes_at_once_on_one_connection(agent):
    with ThreadPoolExecutor(20) as threads:
        ids = list(threads.map(lambda n: agent.call("memory_write", content=f"zq{n}x").json["id"], range(20)))
    assert [agent.call("memory_search", query=f"zq{n}x").json[0]["id"] for n in range(20)] == ids


def test_a_database_that_cannot_grow_refuses_clearly_and_recovers(store):
    store.writer.add(Caller(), Draft("kept"))
    with store.log.database.connection() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StoreUnavailableError, match="Free some disk space"):
        store.writer.add_all(Caller(), [Draft("fits"), Draft("x" * 90_000)])
    store.log.database.close()
    store.writer.add(Caller(), Draft("later"))
    assert [record.body.content for record in store.log.where("1")] == ["kept", "later"]


@pytest.fixture
def small_disk(data_dir):
    data_dir.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "none", data_dir], capture_output=True
    ).returncode:
        pytest.skip("mounting a small file system needs root")
    yield data_dir
    subprocess.run(["umount", "--lazy", data_dir], check=True)


def test_a_full_disk_loses_nothing_that_was_acknowledged(small_disk):
    with stdio() as agent:
        agent.call("memory_write", content="The word is quokka.")
        with (small_disk / "ballast").open("wb") as ballast:
            room = os.statvfs(small_disk)
            os.posix_fallocate(ballast.fileno(), 0, room.f_bavail * room.f_frsize)
        assert "Free some disk space" in agent.refusal("memory_write", content="numbat " * 9000)
        assert agent.call("memory_list").json["totalCount"] == 1
        (small_disk / "ballast").unlink()
        agent.call("memory_write", content="The word is bilby.")
        eventually(lambda: agent.finds("quokka") and agent.finds("bilby"))


def test_a_slow_writer_of_an_older_revision_does_no_lasting_harm(store, edge_index, model):
    class Interrupted:
        def __getattr__(self, name):
            return getattr(model, name)

        def embed_passages(self, texts):
            store.writer.update(Caller(), 1, content="newer")
            Replay(store.log, edge_index, model).catch_up()
            return model.embed_passages(texts)

    store.writer.add(Caller(), Draft("older"))
    Replay(store.log, edge_index, Interrupted()).catch_up()
    assert Replay(store.log, edge_index, model).catch_up()
    assert [point.payload["revision"] // 2 for point in edge_index.scan(EVERY_RECORD)] == [store.log.head()]
