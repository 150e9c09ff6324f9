"""A PostgreSQL database of version 5 migrates. tests/records/test_version_5.py has the SQLite one."""

from tests.compatibility.version_5 import write_version_5
from tests.support.processes import run_json
from tests.support.version_5 import assert_each_sees_only_their_own

AGAINST = ["9efdbfd"]


def test_it_opens_with_each_thing_its_authors_alone_and_takes_new_ones(old, postgres, postgres_url):
    secrets = write_version_5(old)
    assert postgres.execute("SELECT version FROM lorebank_format", postgres_url) == [(5,)]
    assert_each_sees_only_their_own(secrets)
    assert run_json("add", "It can still be written to.", "--project", "shop")["id"] == 17
    run_json("backup", old.folder / "today.db")
    run_json("restore", old.folder / "today.db", "--yes")
