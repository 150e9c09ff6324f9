import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.transfer.importing import import_export
from lorebank_core.values.caller import local_author_id
from lorebank_core.values.transfer import ExportChoice
from lorebank_core.values.writes import Draft, RecordUpdate
from tests.support import LOREBANK, eventually, write
from tests.support.clients import stdio
from tests.support.processes import run, run_json
from tests.support.records import OWNER, active_records, contents

FIXTURES = Path(__file__).parent / "released"
EXPORT = FIXTURES / "export-v1.jsonl"


def is_exported_whole():
    """Unassigned records are now kept under their author's id, which takes format 3."""
    header, *lines = run("export", "-", "--private").stdout.splitlines()
    released = EXPORT.read_text().replace("unassigned:ann", f"unassigned:{local_author_id('ann')}")
    return json.loads(header)["version"] == 3 and lines == released.splitlines()[1:]


def test_a_version_1_database_opens_whole(data_dir):
    data_dir.mkdir()
    shutil.copy(FIXTURES / "store-v1.db", data_dir / "lorebank.db")
    assert is_exported_whole()
    with stdio("--project", "shop") as agent:
        assert "Postgres" in agent.call("memory_search", query="which database?").json[0]["content"]
        assert "Refunds are half done" in agent.call("get_context").text
        agent.call("memory_write", content="It can still be written to.")


def test_a_version_2_backup_brings_its_records_tokens_and_model():
    run("restore", FIXTURES / "store-v2.db")
    assert is_exported_whole()
    assert [(token["name"], token["state"]) for token in run_json("token", "list")] == [
        ("ann", "active"),
        ("bob", "revoked"),
    ]
    assert (
        "uses all-MiniLM-L6-v2-int8 (language: german)"
        in run("status", "--language", "dutch", status=1).stderr
    )


def test_a_newer_database_is_refused_untouched(data_dir):
    data_dir.mkdir()
    with closing(
        sqlite3.connect(shutil.copy(FIXTURES / "store-v1.db", data_dir / "lorebank.db"))
    ) as database:
        database.execute("PRAGMA user_version = 999")
    before = (data_dir / "lorebank.db").read_bytes()
    assert "newer Lorebank" in run("history", status=1).stderr
    assert (data_dir / "lorebank.db").read_bytes() == before


def test_import_is_lossless_and_repeatable(tmp_path):
    assert run_json("import", EXPORT)["records"] > 10
    again = run_json("import", "-", input=EXPORT.read_text())
    assert [again[noun] for noun in ("projects", "records", "revisions", "snapshots")] == [0] * 4
    assert is_exported_whole()


def test_import_beside_other_records_keeps_links_and_history(app, call):
    app.memories.add(app.resolve(OWNER, "shop"), Draft("Ours, with the id 1"))
    app.transfer.import_(call, EXPORT)
    [new] = [record for record in active_records(app) if record.body.supersedes]
    old = app.memories.get(call, new.body.supersedes)
    assert old.body.content == "We use MySQL"
    assert old.body.superseded_by == new.id
    taken = [each for each in app.history.snapshots(app.resolve(OWNER, "shop"), 99) if not each.in_progress]
    first = min(taken, key=lambda each: each.position)
    app.history.roll_back(call, app.history.plan_rollback(call, first.id, whole_project=True))
    assert {"Ours, with the id 1", "We use MySQL"} <= set(contents(app))


def test_a_record_changed_in_both_stores_keeps_the_later_text(app, call, tmp_path):
    def copy(source, target):
        source.transfer.export(call, tmp_path / "a.jsonl", ExportChoice(with_private=True))
        target.transfer.import_(call, tmp_path / "a.jsonl")

    app.memories.add(call, Draft("original"))
    with open_app(Settings(data_dir=tmp_path / "other")) as other:
        copy(app, other)
        app.memories.update(call, 1, RecordUpdate("earlier"))
        other.memories.update(call, 1, RecordUpdate("later"))
        for _ in range(2):
            copy(app, other)
            copy(other, app)
        assert contents(app) == contents(other) == ["later"]
        assert len(app.history.revisions_of(call, 1)) == len(other.history.revisions_of(call, 1)) == 4


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda lines: lines[:-3], "end is missing"),
        (lambda lines: lines[:-2] + lines[-1:], "should have"),
        (lambda lines: [*lines[:5], "{broken", *lines[5:]], "line 6"),
        (lambda lines: [lines[0].replace("1", "4"), *lines[1:]], "newer Lorebank"),
        (lambda lines: [line for line in lines if '"type":"project"' not in line], "does not fit"),
    ],
)
def test_a_damaged_export_imports_nothing(store, damage, said):
    with pytest.raises(InvalidInputError, match=said):
        import_export(store, damage(EXPORT.read_text().splitlines()))
    assert store.log.head() == 0


def test_backup_and_restore_while_a_client_runs(projects, tmp_path):
    with stdio(projects / "shop") as agent:
        agent.call("memory_write", content="The word is quokka.")
        run("backup", tmp_path / "one.db")
        later = agent.call("memory_write", content="The word is numbat.").json["id"]
        previous = run_json("restore", tmp_path / "one.db", "--yes")["previous"]
        newest = agent.call("memory_write", content="The word is bilby.").json["id"]
        assert newest > later
        assert agent.finds("quokka")
        assert agent.misses("numbat")
        assert agent.finds("bilby")
        assert agent.finds("idempotency")
        with open(previous, "rb") as file:
            subprocess.run([LOREBANK, "restore", "-", "--yes"], stdin=file, check=True)
        assert agent.finds("quokka")
        assert agent.finds("numbat")
        assert agent.misses("bilby")


@pytest.mark.parametrize("name", ["notes.md", "cut.db", "absent.db"])
def test_what_is_not_a_backup_is_not_restored(app, call, tmp_path, name):
    app.memories.add(call, Draft("kept"))
    write(tmp_path, {"notes.md": "mine " * 100, "cut.db": (FIXTURES / "store-v1.db").read_bytes()[:20_000]})
    assert "Nothing was changed" in run("restore", tmp_path / name, "--yes", status=1).stderr
    assert contents(app) == ["kept"]


@pytest.mark.parametrize("command", ["backup", "export"])
def test_a_file_that_is_not_ours_is_not_overwritten(tmp_path, command):
    (notes := tmp_path / "notes.md").write_text("mine " * 100)
    assert "Choose another" in run(command, notes, status=1).stderr
    assert notes.read_text() == "mine " * 100


def test_a_deleted_index_is_rebuilt_from_the_database(app, call, data_dir):
    app.memories.add_all(call, [Draft(f"Part zq{n}x is on a shelf.") for n in range(150)])
    assert run_json("index")["pending_records"] == 0
    shutil.rmtree(data_dir / "index")
    with stdio() as agent:
        first = agent.call("memory_search", query="zq149x")
        assert "zq149x" in first.text or "pending" in first.notices
        eventually(lambda: not agent.call("memory_search", query="zq149x").notices)
        assert all(
            f"zq{n}x" in agent.call("memory_search", query=f"zq{n}x", limit=1).text for n in (0, 77, 149)
        )
