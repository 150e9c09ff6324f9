"""What only a database across a network can do wrong, and moving a store between the two."""

import shutil
import socket
import sqlite3
import threading
from contextlib import closing, suppress

import pytest

from lorebank_core.errors import StoreUnavailableError, UnknownOutcomeError
from lorebank_core.settings import Settings
from lorebank_core.store.postgres import database
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.schema import CONTENT_TABLES, LASTING_TABLES
from lorebank_core.store.sqlite import columns_of
from lorebank_core.store.store import Store, open_store
from tests.store.filling import add, fill
from tests.support import ROOT, eventually
from tests.support.clients import stdio
from tests.support.postgres import PASSWORD, settings_for
from tests.support.processes import run, run_json

pytestmark = pytest.mark.slow

OWN_NAMES = "SELECT name FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"


def rows_in(file):
    with closing(sqlite3.connect(file)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: connection.execute(f"SELECT * FROM {name}").fetchall() for (name,) in names}
    del rows["meta"], rows["browser_sign_ins"]
    rows["record_counts"] = [row for row in rows["record_counts"] if row[-1]]
    rows["sqlite_sequence"] = [row for row in rows["sqlite_sequence"] if row[-1]]
    return {name: each if name == "sources" else sorted(each, key=repr) for name, each in rows.items()}


def test_a_store_moves_to_postgres_and_back_without_loss(postgres, tmp_path, home):
    with closing(Store(tmp_path / "first/lorebank.db")) as store:
        fill(store)
    first, last = ("--data-dir", tmp_path / "first"), ("--data-dir", tmp_path / "last")
    there = ("--database-url", postgres.new_database())
    run("backup", tmp_path / "1.db", *first)
    assert "lorebank restore" in run("doctor", *first, *there).stdout
    for number, place in enumerate((there, last), start=1):
        run("restore", tmp_path / f"{number}.db", *place)
        run("backup", tmp_path / f"{number + 1}.db", *place)
    rows = rows_in(tmp_path / "1.db")
    assert rows.keys() == {*CONTENT_TABLES, *LASTING_TABLES, "record_counts", "sqlite_sequence"}
    assert all(rows.values())
    assert rows == rows_in(tmp_path / "2.db") == rows_in(tmp_path / "3.db")
    assert run("export", "-", "--private", *there).stdout == run("export", "-", "--private", *first).stdout


def test_a_released_backup_and_export_open_on_postgres(postgres_url, postgres, tmp_path):
    released = ROOT / "tests/records/released"
    shutil.copy(released / "store-v2.db", tmp_path / "lorebank.db")
    run("restore", released / "store-v2.db")
    on_sqlite = run(
        "export", "-", "--private", "--data-dir", tmp_path, env={"LOREBANK_CONFIG": "/dev/null"}
    ).stdout
    # The first line names the owner, whom only a restore takes from the backup.
    assert run("export", "-", "--private").stdout.splitlines()[1:] == on_sqlite.splitlines()[1:]
    added = run_json("import", released / "export-v1.jsonl", "--database-url", postgres.new_database())
    assert added["records"] > 0


def test_an_outage_is_reported_and_recovered_from(postgres, postgres_url):
    with stdio() as agent:
        agent.call("memory_write", content="The word is zq1x.")
        with postgres.down():
            refusal = agent.refusal("memory_write", content="The word is zq2x.")
        assert "Cannot reach the database" in refusal
        assert PASSWORD not in refusal
        agent.call("memory_write", content="The word is zq3x.")
        assert [each["content"][-5:] for each in agent.call("memory_list").json["items"]] == [
            "zq3x.",
            "zq1x.",
        ]
        assert agent.finds("zq3x")


def test_connections_that_the_server_has_ended_are_not_used(postgres, postgres_url, data_dir):
    with closing(open_store(settings_for(data_dir))) as store:
        add(store, "one")
        name = postgres_url.rpartition("/")[2]
        postgres.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        assert add(store, "two").id == 2


class Link:
    """A relay to the server, which breaks at the next commit."""

    def __init__(self, port):
        self.loses = None
        self.stays_broken = False
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in self._sockets:
            _end(each)

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                self._sockets += pair
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                is_request = b"last_writes" in data and b"COMMIT" in data
                is_answer = b"INSERT 0 1" in data and b"COMMIT" in data
                if {"request": is_request, "answer": is_answer}.get(self.loses):
                    self.loses = None
                    if self.stays_broken:
                        self.close()
                    break
                target.sendall(data)
        _end(source)
        _end(target)


def _end(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


@pytest.fixture
def linked(postgres, postgres_url, data_dir):
    """A store behind a link that can break, that link, and the store without it."""
    with closing(Link(postgres.port)) as link:
        url = postgres_url.replace(f":{postgres.port}/", f":{link.port}/")
        with (
            closing(open_store(Settings(data_dir=data_dir, database_url=url))) as store,
            closing(open_store(settings_for(data_dir))) as direct,
        ):
            yield store, link, direct


def test_a_commit_whose_answer_is_lost_is_found_to_have_succeeded(linked):
    store, link, direct = linked
    link.loses = "answer"
    record = add(store, "once")
    assert link.loses is None
    assert list(direct.records.newest(RecordQuery(direct.records.scopes()))) == [record]


def test_a_commit_that_never_arrived_is_found_to_have_failed(linked):
    store, link, direct = linked
    link.loses = "request"
    with pytest.raises(StoreUnavailableError, match="Nothing was changed"):
        add(store, "never")
    assert direct.log.head() == 0


def test_an_outcome_that_cannot_be_learnt_is_called_unknown(linked, monkeypatch):
    monkeypatch.setattr(database, "_OUTCOME_SECONDS", 0.1)
    store, link, direct = linked
    link.loses, link.stays_broken = "request", True
    with pytest.raises(UnknownOutcomeError, match="may or may not"):
        add(store, "perhaps")
    assert direct.log.head() == 0


def test_a_suspended_writer_does_not_stall_the_others(linked, monkeypatch):
    monkeypatch.setattr(database, "_SILENT_WRITER_SECONDS", 1)
    store, _, direct = linked

    def write_and_hang():
        with store.write():
            add(store, "lost")
            add(direct, "kept")

    with pytest.raises(StoreUnavailableError, match="Nothing was changed"):
        write_and_hang()
    assert eventually(
        lambda: [each.body.content for each in store.records.newest(RecordQuery(store.records.scopes()))]
    ) == ["kept"]


def test_a_database_that_is_not_ours_to_use_is_left_alone(postgres, postgres_url):
    run("history")
    postgres.execute("UPDATE lorebank_format SET version = 99", postgres_url)
    assert "newer Lorebank" in run("history", status=1).stderr
    postgres.execute("CREATE TABLE orders (id int)", foreign := postgres.new_database())
    assert "not Lorebank's" in run("history", "--database-url", foreign, status=1).stderr
    latin = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    assert "UTF8" in run("history", "--database-url", latin, status=1).stderr


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:{}@127.0.0.1:{}/postgres",
        "postgresql://lorebank:{}@127.0.0.1:{}/missing",
        "postgresql://lorebank:wrong{}@127.0.0.1:{}/postgres",
        "postgresql://lorebank:a@{}@127.0.0.1:{}/postgres",
        "postgresql://lorebank:a/{}@127.0.0.1:{}/postgres",
        "postgresql://lorebank:{}?a@127.0.0.1:{}/postgres",
        "postgresql://lorebank:{}%zz@127.0.0.1:{}/postgres",
    ],
)
def test_a_wrong_address_is_refused_without_its_password(postgres, url):
    done = run("history", "--database-url", url.format(PASSWORD, postgres.port), status=1)
    assert "LOREBANK_DATABASE_URL" in done.stderr
    assert PASSWORD not in done.stderr + done.stdout


def test_both_databases_have_the_same_tables_indexes_and_triggers(postgres_url, tmp_path):
    with closing(database.PostgresDatabase(postgres_url, tmp_path)) as server, server.read() as connection:
        ours = "table_schema = current_schema()"
        columns = connection.execute(
            f"SELECT table_name, column_name FROM information_schema.columns WHERE {ours}"
        )
        columns = {
            (table, name) for table, name in columns if table not in ("lorebank_format", "last_writes")
        }
        indexes = {name for (name,) in connection.execute("SELECT indexname FROM pg_indexes")}
        [[triggers]] = connection.execute("SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal")
    with closing(Store(tmp_path / "a.db")), closing(sqlite3.connect(tmp_path / "a.db")) as file:
        names = {
            kind: {name for (name,) in file.execute(f"{OWN_NAMES} AND type = ?", (kind,))}
            for kind in ("table", "index", "trigger")
        }
        expected = {(table, name) for table in names["table"] for name in columns_of(file, table)}
    assert columns == expected | {("source_folders", "rowid")}
    assert names["index"] <= indexes
    assert triggers == len(names["trigger"])
