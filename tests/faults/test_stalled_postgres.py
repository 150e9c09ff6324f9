"""A PostgreSQL that stops answering, is slow, is made anew or grants too little."""

import secrets
from contextlib import ExitStack, closing

import psycopg
import pytest

from lorebank_core.errors import StoreUnavailableError, UnknownOutcomeError
from lorebank_core.settings import Settings
from lorebank_core.store.postgres import database
from lorebank_core.store.store import open_store
from tests.store.filling import add
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.postgres import PASSWORD
from tests.support.processes import run

pytestmark = [pytest.mark.slow, pytest.mark.timeout(60)]


@pytest.fixture
def impatient(postgres_url, data_dir, monkeypatch):
    """A store that asks after a silent statement at once."""
    monkeypatch.setattr("lorebank_core.store.postgres.connection._SILENCE_SECONDS", 0.2)
    url = f"{postgres_url}?connect_timeout=2"
    with closing(open_store(Settings(data_dir=data_dir, database_url=url))) as store:
        yield store


def test_a_call_to_a_suspended_server_fails_and_the_next_succeeds(postgres, postgres_url):
    with stdio("--database-url", f"{postgres_url}?connect_timeout=2") as agent:
        agent.call("memory_write", content="The word is zq1x.")
        with postgres.suspended():
            refusal = agent.refusal("memory_write", content="The word is zq2x.")
        assert "The database postgresql://" in refusal or "Cannot reach the database" in refusal
        assert "Nothing was changed" in refusal
        assert PASSWORD not in refusal
        agent.call("memory_write", content="The word is zq3x.")
        assert agent.call("memory_list").json["totalCount"] == 2


@pytest.mark.parametrize("step", ["query", "cursor", "copy"])
def test_each_kind_of_wait_on_a_silent_session_ends(postgres, impatient, step):
    tables = impatient._database
    rows = ((f"key {n}", "x" * 100_000) for n in range(1000))
    work = {
        "query": impatient.log.head,
        "cursor": lambda: list(tables.stream("SELECT * FROM meta")),
        "copy": lambda: tables.load("meta", ["key", "value"], rows),
    }[step]
    with ExitStack() as stack:
        stack.enter_context(pytest.raises(StoreUnavailableError, match="stopped answering"))
        stack.enter_context(impatient.write())
        stack.enter_context(postgres.suspended(admits_new_connections=True))
        work()
    assert add(impatient, "afterwards").id == 1


def test_a_commit_to_a_silent_session_has_an_unknown_outcome(postgres, impatient, monkeypatch):
    monkeypatch.setattr(database, "_OUTCOME_SECONDS", 0)
    with pytest.raises(UnknownOutcomeError), ExitStack() as outage, impatient.write():
        outage.enter_context(postgres.suspended(admits_new_connections=True))


def test_a_long_statement_is_not_cut_off(impatient):
    with impatient._database.write() as connection:
        assert connection.execute("SELECT 7, pg_sleep(1.5)").fetchone()[0] == 7


def test_a_read_does_not_wait_for_ever_behind_a_lock(postgres_url, data_dir, monkeypatch):
    monkeypatch.setattr("lorebank_core.store.postgres.pool.BUSY_SECONDS", 0.2)
    with (
        closing(open_store(Settings(data_dir=data_dir, database_url=postgres_url))) as store,
        psycopg.connect(postgres_url) as other,
    ):
        other.execute("LOCK TABLE record_revisions")
        with pytest.raises(StoreUnavailableError, match="is busy"):
            store.log.head()


def test_new_clients_start_on_a_database_that_was_made_anew(postgres, postgres_url):
    name = postgres_url.rpartition("/")[2]
    with stdio() as old:
        old.call("memory_write", content="The word is zq1x.")
        postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
        postgres.execute(f"CREATE DATABASE {name}")
        assert "made anew" in old.refusal("memory_list")
        with stdio() as new:
            new.call("memory_write", content="The word is zq2x.")
            eventually(lambda: new.finds("zq2x"))
            # Its projects and its index are those of the store that has gone.
            assert "made anew" in old.refusal("memory_write", content="The word is zq3x.")
            assert new.call("memory_list").json["totalCount"] == 1


@pytest.mark.parametrize("revoked", ["CREATE", "ALL"])
def test_the_grant_that_is_missing_is_named_and_is_enough(postgres, postgres_url, revoked):
    user, name = f"user_{secrets.token_hex(4)}", postgres_url.rpartition("/")[2]
    postgres.execute(f"CREATE USER {user} PASSWORD '{PASSWORD}'; GRANT ALL ON DATABASE {name} TO {user}")
    postgres.execute(f"REVOKE {revoked} ON SCHEMA public FROM PUBLIC", postgres_url)
    flags = ("--database-url", postgres_url.replace("//lorebank:", f"//{user}:"))
    remedy = run("history", *flags, status=1).stderr.split("`")[1]
    assert remedy == f"GRANT ALL ON SCHEMA public TO {user}"
    postgres.execute(remedy, postgres_url)
    run("history", *flags)
