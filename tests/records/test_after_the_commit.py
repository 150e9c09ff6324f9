"""A write that is stored is never called a failure, whatever becomes of the database next."""

import json
import math
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.errors import StoreUnavailableError
from lorebank_core.settings import Settings
from lorebank_core.store.sqlite import SqliteDatabase
from lorebank_core.values.caller import Caller
from lorebank_core.values.mode import Mode
from lorebank_server.tools.tool import Invocation
from lorebank_server.tools.toolsets import DECLARED

pytestmark = pytest.mark.slow

WRITES = {
    "memory_write": lambda text, _: {"content": text, "project": "shop"},
    "memory_batch_write": lambda text, _: {"memories": [{"content": text}]},
    "memory_update": lambda text, old: {"id": old, "content": text},
    "memory_delete": lambda _, old: {"id": old},
    "add_decision": lambda text, _: {"decision": text, "project": "shop"},
    "update_context": lambda text, _: {"summary": text, "project": "shop"},
    "handoff_write": lambda text, _: {"content": text},
}


@pytest.fixture
def call(data_dir):
    with open_app(Settings(data_dir=data_dir, watch=False), Mode.INSPECT) as app:
        invocation = Invocation(Caller(), lambda: app, lambda *_: None)
        yield lambda tool, arguments: DECLARED[tool].run(invocation, arguments)


@contextmanager
def outage_after_commit(reads):
    """The database answers so many more reads after a commit, and then none."""
    reading, writing = SqliteDatabase._reading, SqliteDatabase._writing
    left = [math.inf]

    def read(database, is_consistent):
        left[0] -= 1
        if left[0] < 0:
            raise StoreUnavailableError("The database is away. Nothing was changed.")
        return reading(database, is_consistent)

    @contextmanager
    def write(database, wait_seconds):
        with writing(database, wait_seconds) as connection:
            yield connection
        left[0] = min(left[0], reads)

    with patch.multiple(SqliteDatabase, _reading=read, _writing=write):
        yield


@pytest.mark.parametrize("name", WRITES)
def test_the_database_goes_away_at_any_moment_after_a_commit(call, name):
    call("add_decision", {"decision": "Prices are in euros", "project": "shop"})
    for reads in range(12):
        old = json.loads(call("memory_write", {"content": f"Fact {reads}", "project": "shop"}).text)["id"]
        with outage_after_commit(reads):
            reply = call(name, WRITES[name](f"Prices have {reads} digits", old))
        assert "Nothing was changed" not in " ".join([reply.text, *reply.notices])
        assert json.loads(reply.text).get("project", "shop") == "shop"
