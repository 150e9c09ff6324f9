import itertools
import signal
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from mcp import MCPError

from lorebank_core.errors import StoreUnavailableError
from lorebank_core.index.protocol import Filter
from lorebank_core.records.points import RecordLog, current_record
from lorebank_core.search.points import PointBuilder
from lorebank_core.store.sqlite import SqliteDatabase
from lorebank_core.sync.sync import Sync
from lorebank_core.values.writes import Draft, RecordUpdate
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.processes import processes_with
from tests.support.records import active_records, contents

pytestmark = pytest.mark.slow


def test_kill_9_among_concurrent_writers_loses_no_acknowledged_write_and_halves_no_batch(app, data_dir):
    acknowledged = []

    def write_until_killed(author):
        with stdio("--author", author, "--data-dir", data_dir) as agent, suppress(MCPError):
            for number in itertools.count():
                memories = [{"content": f"{author} {number} part {part}"} for part in range(7)]
                if not (
                    answer := agent.attempt("memory_batch_write", memories=memories, project="global")
                ).is_error:
                    acknowledged.append((author, answer.json["ids"]))

    authors = ["writer-a", "writer-b", "writer-c"]
    with ThreadPoolExecutor(3) as threads:
        writers = [threads.submit(write_until_killed, author) for author in authors]
        for turn, author in enumerate(authors, start=1):
            eventually(lambda: sum(name == author for name, _ in acknowledged) > 3 * turn)  # noqa: B023
            for process in processes_with("resident.process", data_dir) + processes_with(author, data_dir):
                process.send_signal(signal.SIGKILL)
        for writer in writers:
            writer.result()
    stored = active_records(app)
    assert {id_ for _, ids in acknowledged for id_ in ids} <= {record.id for record in stored}
    assert set(Counter(record.body.content.partition(" part")[0] for record in stored).values()) == {7}
    with closing(sqlite3.connect(data_dir / "lorebank.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_twenty_writes_at_once_on_one_connection(agent):
    with ThreadPoolExecutor(20) as threads:
        ids = list(threads.map(lambda n: agent.call("memory_write", content=f"zq{n}x").json["id"], range(20)))
    assert [agent.call("memory_search", query=f"zq{n}x").json[0]["id"] for n in range(20)] == ids


def test_a_database_that_cannot_grow_refuses_clearly_and_recovers(app, call):
    database = app.memories._store._database  # The limit holds for one connection only.
    app.memories.add(call, Draft("kept"))
    with database.connection() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StoreUnavailableError, match="Free some disk space"):
        app.memories.add_all(call, [Draft("fits"), Draft("x" * 90_000)])
    database.close()
    app.memories.add(call, Draft("later"))
    assert contents(app) == ["kept", "later"]


def test_a_slow_writer_of_an_older_revision_does_no_lasting_harm(app, call, store, edge_index, model):
    def sync_with(embedder):
        return Sync(store, RecordLog(store), edge_index, PointBuilder(edge_index, embedder), lambda: None)

    class Interrupted:
        def __getattr__(self, name):
            return getattr(model, name)

        def embed_passages(self, texts):
            app.memories.update(call, 1, RecordUpdate("newer"))
            sync_with(model).catch_up()
            return model.embed_passages(texts)

    app.memories.add(call, Draft("older"))
    sync_with(Interrupted()).catch_up()
    assert not sync_with(model).pending(None)
    [point] = edge_index.scan(Filter({"log": ["record"]}))
    assert current_record(store, point.payload).body.content == "newer"


def test_a_point_of_an_earlier_revision_stands_for_no_record(app, call, store, edge_index, model):
    record = app.memories.add(call, Draft("Deploy on Mondays"))
    Sync(store, RecordLog(store), edge_index, PointBuilder(edge_index, model), lambda: None).catch_up()
    [point] = edge_index.scan(Filter({"log": ["record"]}))
    assert current_record(store, point.payload).id == record.id
    app.memories.update(call, record.id, RecordUpdate(content="Deploy on Fridays"))
    assert current_record(store, point.payload) is None


def test_a_commit_waits_for_the_disk(data_dir):
    """Killing a process cannot show this, and a test cannot cut the power."""
    with closing(SqliteDatabase(data_dir / "lorebank.db")) as database, database.write() as connection:
        assert connection.execute("PRAGMA synchronous").fetchone()[0] == 2  # FULL


def test_the_write_ahead_log_stays_short(app, call, data_dir):
    for batch in range(12):
        app.memories.add_all(call, [Draft(f"{batch} {number} " + "x" * 90_000) for number in range(10)])
    assert (data_dir / "lorebank.db-wal").stat().st_size < 6 << 20
