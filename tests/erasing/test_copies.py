"""The other files of the data folder, what stands in an erasure's way, and the servers."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pytest
from filelock import FileLock

from lorebank_cli.wiring import command_call
from lorebank_core.backends import providers
from lorebank_core.erasing import copies
from lorebank_core.erasing import eraser as erasing
from lorebank_core.errors import UnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.protocol import Filter, Point, Upsert, point_id
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import Settings
from lorebank_core.store.meta import SPEC_BEING_BUILT
from lorebank_core.system.scratch import scratch_folder
from lorebank_core.values.flags import ERASED_DESCRIPTION, Dismissal
from lorebank_core.values.times import timestamp
from tests.support import ROOT, write
from tests.support.git import repository
from tests.support.git_server import TOKEN, git_server
from tests.support.processes import run, run_json
from tests.support.remains import found_in, word_traces
from tests.support.transcripts import Turn, codex

pytestmark = pytest.mark.slow

TEXT = "The zqvault opens at dawn."
TRACES = word_traces("zqvault")


def add(text=TEXT, **options):
    run("add", text, "--project", "shop", **options)


def purge(data_dir, *ids):
    with command_call(Settings(data_dir=data_dir)) as (app, call):
        app.history.purge(call, app.history.plan_purge(call, ids))


def exported(*options):
    return run("export", "-", "--private", *options).stdout


@pytest.mark.parametrize("version", [1, 2])
def test_a_backup_of_an_earlier_format_stays_a_backup(version, data_dir, tmp_path):
    (data_dir / "backups").mkdir(parents=True)
    backup = shutil.copy(
        ROOT / f"tests/records/released/store-v{version}.db", data_dir / "backups/lorebank-1.db"
    )
    os.utime(backup, (1000, 1000))
    run("restore", backup, "--yes")
    with closing(sqlite3.connect(data_dir / "lorebank.db")) as database:
        id_, text = database.execute(
            "SELECT id, body ->> 'content' FROM records JOIN record_revisions USING (seq)"
            " WHERE state = 'active' ORDER BY length(body) DESC"
        ).fetchone()
    traces = {"text": [text[:30].encode()]}
    assert found_in(data_dir / "backups", traces)
    run("purge", id_, "--yes")
    assert found_in(data_dir, traces) == {}
    assert (os.listdir(backup.parent), backup.stat().st_mtime) == ([backup.name], 1000)
    other = ("--data-dir", tmp_path / "other")
    run("restore", backup, "--yes", *other)
    assert exported(*other).count('"type":"record"') == exported().count('"type":"record"') > 0


@pytest.mark.parametrize("loss", ["damaged", "deleted"])
def test_a_restore_revives_nothing_even_when_the_database_is_lost(loss, data_dir, tmp_path):
    add("Keep the wombat.")
    add()
    run("backup", tmp_path / "old.db")
    run("purge", 2, "--yes")
    (data_dir / "lorebank.db").unlink()
    if loss == "damaged":
        (data_dir / "lorebank.db").write_bytes(b"damage" * 1000)
    run("restore", tmp_path / "old.db", "--yes")
    assert "wombat" in exported()
    assert found_in(data_dir, TRACES) == {}


def test_no_import_revives_a_record_that_a_restore_has_taken_away(data_dir, tmp_path):
    graph = (
        write(tmp_path, {"g.jsonl": f'{{"type":"entity","name":"a","observations":["{TEXT}"]}}\n'})
        / "g.jsonl"
    )
    add("Keep the wombat.")
    run("backup", tmp_path / "early.db")
    run("import", graph, "--project", "shop")
    run("export", tmp_path / "old.jsonl", "--private")
    run("purge", 2, "--yes")
    run("restore", tmp_path / "early.db", "--yes")
    run("import", tmp_path / "old.jsonl")
    run("import", graph, "--project", "shop")
    assert found_in(data_dir, TRACES) == {}


def test_a_damaged_copy_is_deleted_only_if_it_may_hold_the_text(data_dir):
    add()
    content = (data_dir / "lorebank.db").read_bytes()
    files = {"damaged-1.db": b"older", "damaged-2.db": bytes(100) + content[100:], "moved-3.db-wal": content}
    write(data_dir, files | {"moved-4.db": content, "lorebank.db.old": content})
    os.utime(data_dir / "damaged-1.db", (1000, 1000))
    said = run("purge", 1, "--yes").stderr
    assert "damaged-2.db is deleted too, if" in said
    assert said.count("Deleted ") == 2
    assert found_in(data_dir, TRACES) == {}
    assert {each.name for each in data_dir.glob("[dm]*.db*")} == {"damaged-1.db", "moved-4.db"}
    assert (data_dir / "lorebank.db.old").exists()


def test_a_backup_is_kept_when_it_fails_for_another_reason_than_damage(data_dir):
    add()
    run("backup", backup := data_dir / "backups/a.db")
    with closing(sqlite3.connect(backup)) as database:
        database.execute("PRAGMA user_version = 99")
    failure = run("purge", 1, "--yes", status=1).stderr
    assert "not yet gone from the disk" in failure
    assert "a.db was written by a newer Lorebank" in failure
    assert found_in(data_dir, TRACES) == {"text zqvault": ["backups/a.db"]}
    backup.unlink()
    run("purge", 1, "--yes")
    assert "no record" in run("purge", 1, "--yes", status=1).stderr


def test_it_waits_for_a_reader_and_for_a_copy_in_the_making(data_dir):
    add()
    with closing(sqlite3.connect(data_dir / "lorebank.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with ExitStack() as copying, ThreadPoolExecutor(1) as thread:
            write(copying.enter_context(scratch_folder(data_dir)), {"copy": TEXT})
            purged = thread.submit(run, "purge", 1, "--yes")
            for let_go in (copying.close, reader.rollback):
                is_done = wait([purged], 2.5).done
                let_go()
                assert not is_done
            purged.result()
        assert found_in(data_dir, TRACES) == {}


def test_it_fails_while_a_reader_stays_and_the_next_server_finishes_it(data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(erasing, "_WAIT_SECONDS", 0.1)
    add()
    with closing(sqlite3.connect(data_dir / "lorebank.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with pytest.raises(UnavailableError, match=r"not yet gone.*keeps reading"):
            purge(data_dir, 1)
        reader.rollback()
        run("index", write(tmp_path / "notes", {"a.md": "A note."}))
        assert found_in(data_dir, TRACES) == {}


def test_what_killed_commands_and_the_hook_have_left_goes_too(data_dir):
    add()
    content = (data_dir / "lorebank.db").read_bytes()
    names = ("backups/.lorebank-0123456789abcdef.tmp", "lorebank-scratch-1/work/trial.db")
    write(
        data_dir, dict.fromkeys(names, content) | dict.fromkeys(("hooks/1/briefing", "resident-1/log"), TEXT)
    )
    run("purge", 1, "--yes")
    assert found_in(data_dir, TRACES) == {}
    assert copies.copies_in(data_dir) == []


def test_other_indexes_are_removed_and_an_unfinished_one_is_rewritten(store, data_dir, tmp_path):
    add()
    run("index", write(tmp_path / "notes", {"a.md": "A note."}))
    [in_use], begun = (data_dir / "index").iterdir(), IndexSpec(generation=1)
    providers.save_spec(store, begun, SPEC_BEING_BUILT)
    unfinished = in_use.with_name(begun.index_name(store.meta.store_id()))
    for copy in (unfinished, in_use.with_name("lorebank-another-a2"), data_dir / "index-1234" / in_use.name):
        shutil.copytree(in_use / "shard", copy / "shard")
        assert found_in(copy, TRACES)
    run("purge", 1, "--yes")
    assert set(data_dir.glob("index*/*")) == {in_use, unfinished}
    store.close()
    assert found_in(data_dir, TRACES) == {}


def test_the_index_of_an_earlier_analyser_goes_at_the_first_start_though_it_is_open(data_dir):
    with closing(EdgeIndex(data_dir, "lorebank-1-model-a1-g2", 4)) as old:
        old.apply([Upsert([Point(point_id(1), {"scope": "a", "text": TEXT})])])
        assert found_in(data_dir, TRACES)
        run("project", "list")
        assert list((data_dir / "index").iterdir()) == []
        assert old.count(Filter()) == 0
        assert found_in(data_dir, TRACES) == {}


@pytest.mark.parametrize("service", ["qdrant_env", "azure_env"])
def test_a_server_loses_the_points_and_the_earlier_index_and_what_is_left_is_said(
    service, request, store, data_dir, tmp_path
):
    variables = request.getfixturevalue(service)
    env = {**os.environ, **variables}
    settings = Settings(**{name.removeprefix("LOREBANK_").lower(): each for name, each in variables.items()})
    add(env=env)
    notes = write(tmp_path / "notes", {"a.md": "A note."})
    run("index", notes, env=env)
    spec = providers.stored_spec(store)

    def count(analyser, where):
        with closing(providers.open_store_index(settings, store, spec, analyser)) as index:
            return index.count(where)

    with closing(providers.open_store_index(settings, store, spec, 1)) as old:
        old.apply([Upsert([Point(point_id(1), {"scope": "a", "text": TEXT})])])
    assert (count(1, Filter()), count(2, Filter({"document": ["record:1"]}))) == (1, 1)
    run("index", notes, env=env)
    assert count(1, Filter()) == 0
    assert "`lorebank reindex` replaces" in run("purge", 1, "--yes", env=env).stderr
    assert count(2, Filter({"document": ["record:1"]})) == 0


def test_postgresql_rewrites_its_tables_and_says_what_is_left(postgres, postgres_url, home, tmp_path):
    def files_with_text():
        postgres.execute("CHECKPOINT")
        return found_in(postgres._folder, {"text": [b"zqvault"]}, skips=lambda each: each.name == "pg_wal")

    add()
    run("conversation", "import", codex(home, "/x", [Turn("When?", TEXT)]), "--project", "shop")
    run("backup", tmp_path / "old.db")
    assert files_with_text()
    run("conversation", "forget", "c1", "--yes")
    assert "write-ahead log" in run("purge", 1, "--yes").stderr
    assert files_with_text() == {}
    run("restore", tmp_path / "old.db", "--yes")
    assert files_with_text() == {}


def test_a_dismissal_loses_a_description_that_quotes_what_is_erased(store, data_dir, tmp_path):
    notes = write(tmp_path / "shop", {"a.md": "A note."})
    run("index", notes)
    add("Call `zqvault` at dawn.")
    [project] = store.projects.all()
    said = {
        "1": "Record 1: `zqvault` was removed",
        "2": "a.md: `gone` was removed",
        "3": "Record 9: `kept` was moved",
    }
    for key, description in said.items():
        store.dismissals.add(project.id, Dismissal(key, description, "ann", timestamp()))
    run("backup", tmp_path / "old.db")
    run("purge", 1, "--yes")
    run("source", "forget", notes)
    run("restore", tmp_path / "old.db", "--yes")
    left = {each.key: each.description for each in store.dismissals.of(project.id)}
    assert left == said | dict.fromkeys("12", ERASED_DESCRIPTION)


def test_a_mirrors_clone_goes_with_its_source_unless_it_would_be_cloned_again(data_dir, tmp_path):
    repository(tmp_path / "server/acme/shop", files={"a.md": TEXT})
    with git_server(tmp_path / "server") as server:
        token = write(tmp_path, {"token": TOKEN}) / "token"
        run("mirror", "--once", "--git-remote", f"{server.url}/acme/shop", "--git-token-file", token)
    run("index", data_dir / "mirrors")
    assert found_in(data_dir / "mirrors", TRACES)
    with FileLock(data_dir / "mirrors/.lorebank-mirror/lock"):
        assert "would clone" in run("source", "forget", data_dir / "mirrors/shop", status=1).stderr
        assert len(run_json("source", "list")) == 1
    assert "Deleted the mirror's clone" in run("source", "forget", data_dir / "mirrors/shop").stderr
    assert found_in(data_dir, TRACES) == {}
