"""What version 5 stored comes through whole, and each thing to its author alone, under any login."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lorebank_core.values.caller import local_author_id
from tests.support.clients import stdio
from tests.support.processes import run, run_json
from tests.support.transcripts import Turn, codex
from tests.support.version_5 import (
    ERASED,
    OF_LOGINS,
    OF_REVOKED_TOKENS,
    OF_TOKENS,
    SHARED,
    animals_in,
    assert_each_sees_only_their_own,
    seen_locally,
)

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent / "released"
DATABASE, EXPORT = FIXTURES / "store-v5.db", FIXTURES / "export-v2.jsonl"
SECRETS = json.loads((FIXTURES / "tokens-v5.json").read_text())
ANN, BOB = map(local_author_id, ("ann", "bob"))
ELSEWHERE = {"another login": {"LOGNAME": "zed"}, "the image": {"LOREBANK_AUTHOR": "local"}}


@pytest.fixture(autouse=True)
def _as_ann(home, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann")


@pytest.fixture
def move(monkeypatch, tmp_path):
    """To an empty store, with these variables."""

    def to(variables):
        for name, value in {"LOREBANK_DATA_DIR": str(tmp_path / "elsewhere"), **variables}.items():
            monkeypatch.setenv(name, value)

    return to


def open_in_place(data_dir):
    data_dir.mkdir()
    shutil.copy(DATABASE, data_dir / "lorebank.db")


def rows(database, query):
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(query).fetchall()


def changed_copy(folder, *statements):
    with closing(sqlite3.connect(copy := shutil.copy(DATABASE, folder))) as connection, connection:
        for statement in statements:
            connection.execute(statement)
    return copy


def without_the_login_bob(folder):
    """As most stores are: with one author who has no token."""
    return changed_copy(folder, "UPDATE records SET scope = 'global' WHERE id IN (6, 7)")


def named_ids(done):
    return set(re.findall(r"(?:local|token)-[0-9a-f]{16}", done.stderr))


def test_the_database_opens_with_each_thing_its_authors_alone(data_dir):
    open_in_place(data_dir)
    assert_each_sees_only_their_own(SECRETS)


def test_the_backup_restores_with_each_thing_its_authors_alone(each_database):
    run("restore", DATABASE)
    assert_each_sees_only_their_own(SECRETS)


def test_the_migration_keeps_every_row(data_dir):
    open_in_place(data_dir)
    run("history")
    renamed = {
        "sources": "source_folders",
        "revisions": "record_revisions",
        "exchanges": "conversation_exchanges",
        "sign_ins": "browser_sign_ins",
    }
    kept = ("projects", "dismissals", "visits", "conversations", "forgotten_conversations")
    for table in (*renamed, *kept):
        columns = [name for (name,) in rows(DATABASE, f"SELECT name FROM pragma_table_info('{table}')")]
        # The next test has the first of these. The others only served the index.
        listed = ", ".join(each for each in columns if each not in ("snapshot_id", "generation", "version"))
        before = rows(DATABASE, f"SELECT {listed} FROM {table}")
        query = f"SELECT {listed.replace('token_hash', 'secret_hash')} FROM {renamed.get(table, table)}"
        assert before
        assert sorted(rows(data_dir / "lorebank.db", query)) == sorted(before), table
    for table, query in {
        "project_origins": "SELECT id, origin_id, is_part FROM projects WHERE origin_id IS NOT NULL",
        "source_identities": "SELECT id, repository, remote FROM source_folders WHERE remote IS NOT NULL",
    }.items():
        assert (
            sorted(rows(data_dir / "lorebank.db", query))
            == sorted(rows(DATABASE, f"SELECT * FROM {table}"))
            != []
        )
    assert rows(data_dir / "lorebank.db", "PRAGMA foreign_key_check") == []


def test_sessions_and_repeats_follow_their_records(data_dir):
    open_in_place(data_dir)
    with stdio("--toolsets", "all") as agent:
        assert agent.call("memory_write", content="The camel is unassigned").json["id"] == 3
    apart = (
        "SELECT records.id FROM records JOIN record_revisions ON records.id = record_id"
        " JOIN snapshots ON snapshots.id = snapshot_id WHERE snapshots.scope != records.scope"
    )
    assert rows(data_dir / "lorebank.db", apart) == []


def test_a_restore_names_the_authors_whom_nobody_acts_as_and_their_ids_reach_their_things():
    found = [seen_locally("--author", id_) - SHARED for id_ in named_ids(run("restore", DATABASE))]
    assert sorted(map(sorted, found)) == sorted(map(sorted, [OF_LOGINS["bob"], *OF_REVOKED_TOKENS.values()]))


@pytest.mark.parametrize("where", ELSEWHERE)
def test_a_restore_elsewhere_does_not_guess_between_two_logins(move, where):
    move(ELSEWHERE[where])
    assert {ANN, BOB} <= named_ids(run("restore", DATABASE))
    assert seen_locally() == SHARED


@pytest.mark.parametrize("where", ELSEWHERE)
def test_a_restore_elsewhere_makes_the_only_login_the_owner(move, tmp_path, where, each_database):
    move(ELSEWHERE[where])
    assert ANN not in named_ids(run("restore", without_the_login_bob(tmp_path)))
    assert seen_locally() == SHARED | OF_LOGINS["ann"] | OF_LOGINS["bob"]
    assert seen_locally("--author", "bob") == SHARED | OF_LOGINS["bob"]


@pytest.mark.parametrize("where", ELSEWHERE)
def test_todays_backup_knows_its_owner_among_several_logins(move, data_dir, tmp_path, where):
    open_in_place(data_dir)
    run("backup", tmp_path / "today.db")
    move(ELSEWHERE[where])
    assert named_ids(run("restore", tmp_path / "today.db")) & {ANN, BOB} == {BOB}
    assert seen_locally() == SHARED | OF_LOGINS["ann"]
    assert seen_locally("--author", "bob") == SHARED | OF_LOGINS["bob"]


@pytest.mark.parametrize("where", ELSEWHERE)
def test_a_restore_over_a_damaged_database_finds_the_owner_too(move, tmp_path, where):
    move(ELSEWHERE[where])
    run("history")
    (tmp_path / "elsewhere/lorebank.db").write_bytes(b"damaged" * 1000)
    run("restore", without_the_login_bob(tmp_path), "--yes")
    assert OF_LOGINS["ann"] <= seen_locally()


def test_a_stores_own_old_backup_makes_nobody_another_author(data_dir, monkeypatch, tmp_path):
    backup = without_the_login_bob(tmp_path)
    data_dir.mkdir()
    shutil.copy(backup, data_dir / "lorebank.db")
    monkeypatch.setenv("LOGNAME", "zed")
    assert ANN in named_ids(run("restore", backup, "--yes"))
    assert seen_locally().isdisjoint(OF_LOGINS["ann"])


def test_a_restore_under_a_chosen_name_says_whose_things_that_name_does_not_reach(move, tmp_path):
    move({"LOGNAME": "zed", "LOREBANK_AUTHOR": "Zed Lee"})
    assert ANN in named_ids(run("restore", without_the_login_bob(tmp_path)))


def test_what_was_forgotten_stays_so_under_another_login_though_it_is_all_that_the_owner_had(move, tmp_path):
    backup = changed_copy(
        tmp_path, "UPDATE records SET scope = 'global'", f"DELETE FROM conversations WHERE owner = '{ANN}'"
    )
    move(ELSEWHERE["another login"])
    run("restore", backup)
    transcript = codex(tmp_path, "/code/shop", [Turn("Where is the dodo fed?", "Outside.")], "dodo")
    assert run_json("conversation", "import", transcript, "--project", "shop")["forgotten"] == 1


def test_the_export_imports_whole_and_each_thing_is_its_authors_or_their_names(data_dir):
    run("import", EXPORT)
    # An export has no tokens, and names unassigned records only by their writer's name.
    carol = re.search(r"private:(token-\w+)", EXPORT.read_text())[1]
    by_author = {
        "ann": OF_LOGINS["ann"],
        "bob": OF_LOGINS["bob"] | OF_TOKENS["bob"],
        carol: {"ibex", "koala"},
        "carol": {"jackal", "lemur"},
        "dave": OF_REVOKED_TOKENS["dave"],
        "dave#7318671c": OF_TOKENS["dave"],
        "erin": OF_TOKENS["erin"] | OF_REVOKED_TOKENS["erin"],
        "zed": set(),
    }
    assert {name: seen_locally("--author", name) - SHARED for name in by_author} == by_author
    assert SHARED.union(*by_author.values()) == animals_in(EXPORT.read_text()) - ERASED
    query = "SELECT count(*) FROM forgotten_conversations"
    assert rows(data_dir / "lorebank.db", query) == rows(DATABASE, query)
    parts = rows(data_dir / "lorebank.db", "SELECT id FROM projects WHERE is_part")
    assert len(parts) == len(rows(DATABASE, "SELECT * FROM project_origins WHERE is_part"))
