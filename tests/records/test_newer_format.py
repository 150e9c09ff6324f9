"""A process stops when a later release migrates the database under it."""

import sqlite3
from contextlib import closing

import pytest
from mcp import MCPError

from lorebank_core.store.schema import MIGRATIONS
from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.processes import gateway
from tests.support.team import web
from tests.support.transcripts import Turn, codex

pytestmark = pytest.mark.slow

ADVICE = "Upgrade Lorebank, and restart it."
CALLS = {
    "memory_write": {"content": "Too late"},
    "memory_list": {},
    "get_context": {},
    "search_memory_bank": {"query": "quokka"},
    "get_memory_file": {"filePath": "projectbrief.md"},
}


@pytest.fixture
def sql(request, each_database, data_dir):
    def execute(statement):
        if each_database:
            return request.getfixturevalue("postgres").execute(statement, each_database)
        with closing(sqlite3.connect(data_dir / "lorebank.db", timeout=60)) as connection:
            return connection.execute(statement).fetchall()

    return execute


def test_calls_pages_and_background_writes_stop_and_say_what_to_do(bank, home, sql, each_database, tmp_path):
    write(bank, {"projectbrief.md": "The quokka smiles."})
    codex(home, bank.parent, [Turn("Where is the wombat?", "Below.")], "before")
    flags = (bank.parent, "--conversations", "--rescan-seconds", 0.2)
    with (
        (log := tmp_path / "log").open("w") as stderr,
        gateway(*flags, stderr=stderr) as url,
        connect(f"{url}/mcp") as remote,
        stdio(bank.parent) as local,
        web(url) as browser,
    ):
        local.call("memory_write", content="The quokka is a record.")
        eventually(lambda: sql("SELECT id FROM conversations"))
        page = local.run(local.client.list_resources).resources[0].uri
        newer = len(MIGRATIONS) + 1
        sql(
            f"UPDATE lorebank_format SET version = {newer}"
            if each_database
            else f"PRAGMA user_version = {newer}"
        )

        codex(home, bank.parent, [Turn("Where is the numbat?", "Above.")], "after")
        eventually(lambda: ADVICE in log.read_text())
        for agent in (local, remote):
            for tool, arguments in CALLS.items():
                assert ADVICE in agent.refusal(tool, **arguments)
            with pytest.raises(MCPError, match=ADVICE):
                agent.run(agent.client.read_resource, page)
        for address in ("/dashboard", "/dashboard/records", "/api/dashboard/memories", "/ready", "/serving"):
            answer = browser.get(address)
            assert answer.status_code == 503, address
            assert "quokka" not in answer.text
    assert sql("SELECT id FROM conversations") == [("before",)]
    assert sql("SELECT count(*) FROM records") == [(1,)]
