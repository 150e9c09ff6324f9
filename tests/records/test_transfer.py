import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from lorebank_cli.wiring import open_records
from lorebank_core.errors import InvalidInputError
from lorebank_core.records.queries import RecordQuery
from lorebank_core.settings import Settings
from lorebank_core.transfer.export import export_to
from lorebank_core.transfer.importing import import_export
from lorebank_core.values.caller import Caller
from lorebank_core.values.writes import Draft
from tests.support import LOREBANK, eventually
from tests.support.clients import stdio
from tests.support.processes import run, run_json

FIXTURES = Path(__file__).parent / "released"
EXPORT = FIXTURES / "export-v1.jsonl"


def contents(store):
    return sorted(r.body.content for r in store.queries.newest(RecordQuery(store.scopes.visible(Caller()))))


def test_a_version_1_database_opens_whole(data_dir, tmp_path):
    data_dir.mkdir()
    shutil.copy(FIXTURES / "store-v1.db", data_dir / "lorebank.db")
    run("export", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes() == EXPORT.read_bytes()
    with stdio("--project", "shop") as agent:
        assert "Postgres" in agent.call("memory_search", query="which database?").json[0]["content"]
        assert "Refunds are half done" in agent.call("get_context").text
        agent.call("memory_write", content="It can still be written to.")


def test_a_version_2_backup_brings_its_records_tokens_and_model(tmp_path):
    run("restore", FIXTURES / "store-v2.db")
    run("export", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes() == EXPORT.read_bytes()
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
    assert run("export", "-").stdout == EXPORT.read_text()


def test_import_beside_other_records_keeps_links_and_history(store):
    own = store.writer.add(Caller("shop"), Draft("Ours, with the id 1")).record
    import_export(store.log, EXPORT.read_text().splitlines())
    [new] = [r for r in store.queries.newest(RecordQuery([own.scope])) if r.body.supersedes]
    old = store.log.get(new.body.supersedes)
    assert (old.body.content, old.body.superseded_by) == ("We use MySQL", new.id)
    first = min(store.snapshots.latest([own.scope], 99, taken_only=True), key=lambda each: each.position)
    store.rollback.apply(Caller(), store.rollback.to_snapshot(Caller(), first.id))
    assert {"Ours, with the id 1", "We use MySQL"} <= set(contents(store))


def test_a_record_changed_in_both_stores_keeps_the_later_text(store, tmp_path):
    store.writer.add(Caller(), Draft("original"))
    export_to(store.log.database, file := tmp_path / "a.jsonl")
    with open_records(Settings(data_dir=tmp_path / "other")) as other:
        import_export(other.log, file.read_text().splitlines())
        store.writer.update(Caller(), 1, content="earlier")
        other.writer.update(Caller(), 1, content="later")
        for source, target in [(store, other), (other, store)] * 2:
            export_to(source.log.database, file)
            import_export(target.log, file.read_text().splitlines())
        assert contents(store) == contents(other) == ["later"]
        assert len(store.log.revisions(1)) == len(other.log.revisions(1)) == 4


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda lines: lines[:-3], "end is missing"),
        (lambda lines: lines[:-2] + lines[-1:], "should have"),
        (lambda lines: [*lines[:5], "{broken", *lines[5:]], "line 6"),
        (lambda lines: [lines[0].replace("1", "2"), *lines[1:]], "newer Lorebank"),
        (lambda lines: [line for line in lines if '"type":"project"' not in line], "does not fit"),
    ],
)
def test_a_damaged_export_imports_nothing(store, damage, said):
    with pytest.raises(InvalidInputError, match=said):
        import_export(store.log, damage(EXPORT.read_text().splitlines()))
    assert store.log.head() == 0


def test_backup_and_restore_while_a_client_runs(projects, tmp_path):
    with stdio(projects / "shop") as agent:
        agent.call("memory_write", content="The word is quokka.")
        run("backup", tmp_path / "one.db")
        later = agent.call("memory_write", content="The word is numbat.").json["id"]
        previous = run_json("restore", tmp_path / "one.db", "--yes")["previous"]
        newest = agent.call("memory_write", content="The word is bilby.").json["id"]
        assert newest > later
        assert [agent.finds(word) for word in ("quokka", "numbat", "bilby", "idempotency")] == [
            True,
            False,
            True,
            True,
        ]
        with open(previous, "rb") as file:
            subprocess.run([LOREBANK, "restore", "-", "--yes"], stdin=file, check=True)
        assert [agent.finds(word) for word in ("quokka", "numbat", "bilby")] == [True, True, False]


def test_what_is_not_a_backup_is_neither_restored_nor_overwritten(store, tmp_path):
    store.writer.add(Caller(), Draft("kept"))
    (notes := tmp_path / "notes.md").write_text("mine " * 100)
    (cut := tmp_path / "cut.db").write_bytes((FIXTURES / "store-v1.db").read_bytes()[:20_000])
    for file in (notes, cut, tmp_path / "absent.db"):
        assert "Nothing was changed" in run("restore", file, "--yes", status=1).stderr
    for command in ("backup", "export"):
        assert "Choose another" in run(command, notes, status=1).stderr
    assert (contents(store), notes.read_text()) == (["kept"], "mine " * 100)


def test_a_deleted_index_is_rebuilt_from_the_database(store, data_dir):
    store.writer.add_all(Caller(), [Draft(f"Part zq{n}x is on a shelf.") for n in range(150)])
    assert run_json("index")["pending_records"] == 0
    shutil.rmtree(data_dir / "index")
    with stdio() as agent:
        first = agent.call("memory_search", query="zq149x")
        assert "zq149x" in first.text or "pending" in first.notices
        eventually(lambda: not agent.call("memory_search", query="zq149x").notices)
        assert all(
            f"zq{n}x" in agent.call("memory_search", query=f"zq{n}x", limit=1).text for n in (0, 77, 149)
        )
