"""Ordinary operations that overlap: purge, restore and import beside writers."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.errors import (
    ConflictError,
    InvalidInputError,
    StoreUnavailableError,
    UnknownProjectError,
)
from lorebank_core.settings import Settings
from lorebank_core.system.scratch import scratch_folder
from lorebank_core.transfer import steps
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.transfer import ExportChoice
from lorebank_core.values.writes import Draft, RecordUpdate, SessionReport
from lorebank_core.workspace.registry import ProjectRegistry
from tests.support import write
from tests.support.processes import run, run_json
from tests.support.records import contents

OPERATOR = Call(Caller(local=True, is_owner=True))


def test_a_purge_spares_what_has_changed_since_its_preview(app, call):
    app.memories.add_all(call, [Draft("Revived"), Draft("Stays deleted"), Draft("Deleted later")])
    app.memories.delete(call, 1)
    app.memories.delete(call, 2)
    plan = app.history.plan_purge(call, inactive_only=True)
    app.history.restore_record(call, 1, 1)
    app.memories.delete(call, 3)
    result = app.history.purge(call, plan)
    assert ([each.id for each in result.purged], [each.id for each in result.spared]) == ([2], [1])
    assert contents(app) == ["Revived"]
    assert app.memories.get(call, 3).body.content == "Deleted later"


def test_a_restore_replaces_only_what_its_question_counted(app, call, tmp_path):
    app.transfer.back_up(call, tmp_path / "backup")
    plan = app.transfer.plan_restore(call)
    app.memories.add(call, Draft("Written at the prompt"))
    with pytest.raises(ConflictError, match="nothing was restored"):
        app.transfer.restore(call, tmp_path / "backup", plan)
    assert contents(app) == ["Written at the prompt"]


def test_a_deletion_acts_only_on_the_revision_that_was_shown(app, call):
    app.memories.add(call, Draft("Shown"))
    app.memories.update(call, 1, RecordUpdate("Edited since"))
    with pytest.raises(ConflictError, match="changed since"):
        app.memories.delete(call, 1, expected_revision=1)


def texts_in(database):
    with closing(sqlite3.connect(database)) as connection:
        return [
            json.loads(body)["content"] for (body,) in connection.execute("SELECT body FROM record_revisions")
        ]


@pytest.mark.parametrize("notices_first", [True, False])
def test_a_database_that_is_moved_while_in_use_takes_no_more_and_keeps_all(
    app, call, data_dir, tmp_path, notices_first
):
    app.memories.add(call, Draft("In the backup"))
    app.transfer.back_up(call, tmp_path / "backup")
    app.memories.add(call, Draft("After the backup"))
    (data_dir / "lorebank.db").rename(tmp_path / "aside.db")
    if notices_first:
        with pytest.raises(StoreUnavailableError, match="moved or replaced"):
            app.memories.add(call, Draft("Refused"))
    run("restore", tmp_path / "backup")
    with pytest.raises(StoreUnavailableError, match="Restart"):
        app.memories.add(call, Draft("Refused"))
    assert texts_in(tmp_path / "aside.db") == ["In the backup", "After the backup"]
    assert texts_in(data_dir / "lorebank.db") == ["In the backup"]


def test_moving_it_back_does_not_let_a_process_write_into_a_log_that_has_gone(app, call, store, data_dir):
    app.memories.add(call, Draft("Kept"))
    (data_dir / "lorebank.db").rename(data_dir / "aside.db")
    with pytest.raises(StoreUnavailableError, match="moved or replaced"):
        store.log.head()
    (data_dir / "aside.db").rename(data_dir / "lorebank.db")
    with pytest.raises(StoreUnavailableError, match="Restart"):
        app.memories.add(call, Draft("Refused"))
    assert "Kept" in run("history", "--record", 1).stdout


def test_a_database_that_is_whole_again_is_not_replaced_as_damaged(app, call, data_dir, tmp_path):
    app.transfer.back_up(call, tmp_path / "backup")
    with pytest.raises(ConflictError, match="no longer damaged"):
        app.restore_damaged(Settings(data_dir=data_dir), tmp_path / "backup")


@pytest.mark.parametrize("damaged_table", [None, "record_revisions"], ids=["header", "table"])
def test_the_advice_for_a_damaged_database_works_with_a_client_open(
    app, call, data_dir, tmp_path, damaged_table
):
    app.memories.add(call, Draft("In the backup"))
    app.tokens.create(call, "ann", Role.ADMIN)
    app.transfer.back_up(call, tmp_path / "backup")
    app.memories.add(call, Draft("After the backup"))
    app.tokens.revoke(call, "ann")
    # In another process: closing a file here would give up this one's locks on it.
    script = """if True:
        import sqlite3, sys
        connection = sqlite3.connect(sys.argv[1])
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        row = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", sys.argv[2:]).fetchone()
        connection.close()
        with open(sys.argv[1], "r+b") as file:
            file.seek(4096 * (row[0] - 1) if row else 0)
            file.write(b"damaged " * 8)
    """
    subprocess.run([sys.executable, "-c", script, data_dir / "lorebank.db", str(damaged_table)], check=True)
    assert "lorebank restore BACKUP" in run("history", "--record", 1, status=1).stderr
    assert "damaged" in run("restore", tmp_path / "backup", status=1).stderr
    previous = run_json("restore", tmp_path / "backup", "--yes")["previous"]
    assert b"After the backup" in subprocess.check_output(["cat", previous])
    with pytest.raises(StoreUnavailableError, match="moved or replaced"):
        app.memories.add(call, Draft("Refused"))
    with command_call(Settings(data_dir=data_dir)) as (restarted, call):
        new = restarted.memories.add(call, Draft("New"))
        assert contents(restarted) == ["In the backup", "New"]
        if damaged_table:
            assert (new.id, restarted.tokens.all(call)[0].state) == (3, "revoked")


def as_token(app, secret):
    return app.resolve(app.tokens.by_secret(secret).caller())


def test_a_token_keeps_its_project_through_a_restore_of_an_older_backup(app, call, tmp_path):
    app.transfer.back_up(call, tmp_path / "backup")
    secret = app.tokens.create(OPERATOR, "ci", Role.WRITE, ["shop"]).secret
    app.transfer.restore(call, tmp_path / "backup")
    assert (
        app.projects.name_of(app.memories.add(as_token(app, secret), Draft("Kept in shop")).scope) == "shop"
    )


def test_a_token_whose_project_is_gone_stores_nothing(app, call):
    secret = app.tokens.create(OPERATOR, "ci", Role.WRITE, ["shop"]).secret
    app.memories.add(app.resolve(call.caller, "store"), Draft("Makes the project"))
    app.projects.merge(call, "shop", "store")
    with pytest.raises(UnknownProjectError, match="no longer exist"):
        app.memories.add(as_token(app, secret), Draft("Lost"))


def test_unassigned_records_follow_a_renewed_token_and_not_a_namesake(app, call):
    first = app.tokens.create(OPERATOR, "ci", Role.WRITE, ["a", "b"]).secret
    app.memories.add(as_token(app, first), Draft("About a or b"))
    assert app.memories.browse(as_token(app, app.tokens.renew(call, "ci")), RecordFilter(), 10).total == 1
    app.tokens.revoke(call, "ci")
    later = app.tokens.create(OPERATOR, "ci", Role.WRITE).secret
    assert app.memories.browse(as_token(app, later), RecordFilter(), 10).total == 0


def test_an_import_follows_an_item_back_to_an_earlier_text_and_spares_an_edit_made_here(app, call, tmp_path):
    def import_text(text):
        app.transfer.import_(call, write(tmp_path / "memory", {"style.md": text}))
        return contents(app)

    assert [import_text(text) for text in "ABAB"] == [["A"], ["B"], ["A"], ["B"]]
    app.memories.update(call, 1, RecordUpdate("Edited here"))
    assert import_text("B") == ["Edited here"]


@pytest.mark.parametrize(
    "name", ["web\N{NO-BREAK SPACE}shop", "web\x1b[31mshop", "w" * 240], ids=["space", "escape", "long"]
)
def test_an_export_imports_whatever_a_folder_has_named_a_project(app, call, store, tmp_path, name):
    ProjectRegistry(store).create(name)
    app.memories.add(app.resolve(call.caller, name), Draft("Kept"))
    app.transfer.export(call, tmp_path / "export")
    with command_call(Settings(data_dir=tmp_path / "other")) as (other, call):
        other.transfer.import_(call, tmp_path / "export")
        assert other.projects.name_of(other.memories.get(call, 1).scope) == name


def test_control_characters_stay_text_in_pages_exports_json_and_the_log(app, call, tmp_path):
    hostile = "a\x1b[2Jb\x9b2J\x07"
    app.memories.add(app.resolve(call.caller, "shop"), Draft(hostile, tags=[hostile]))
    pages = "".join(page.read_text() for page in app.transfer.export_pages(call, tmp_path / "pages"))
    listed = run("history", "--record", 1, "--json").stdout
    script = (
        "import logging, sys; from lorebank_cli import logs; from lorebank_core.settings import Settings;"
        "logs.configure(Settings()); logging.warning('%s', sys.argv[1])"
    )
    logged = subprocess.run(
        [sys.executable, "-c", script, f"{hostile}\nforged"], capture_output=True, text=True
    )
    for text in (pages, listed, run("export", "-").stdout, logged.stderr):
        assert "[2Jb" in text
        assert not set(text) & set("\x1b\x9b\x07")
    assert json.loads(listed)[0]["body"]["content"] == hostile
    assert "\nforged" not in logged.stderr


@pytest.fixture
def export(tmp_path):
    """Three sessions, each of which adds two records and edits the first."""
    with command_call(Settings(data_dir=tmp_path / "origin")) as (app, call):
        for session in range(3):
            app.memories.save_session(call, SessionReport([Draft(f"{session}a"), Draft(f"{session}b")]))
            app.memories.update(call, 1, RecordUpdate(f"0a, edit {session}"))
        app.transfer.export(call, tmp_path / "export", ExportChoice(with_private=True))
        return tmp_path / "export", contents(app)


@pytest.fixture
def between_steps(monkeypatch):
    """Makes each line of an import a step, and calls what is added to this list in each pause."""
    actions = []
    monkeypatch.setattr(steps, "STEP_SECONDS", 0)
    monkeypatch.setattr(steps, "sleep", lambda _: [action() for action in actions])
    return actions


def test_others_write_and_export_between_the_steps_of_an_import(
    app, call, data_dir, tmp_path, export, between_steps
):
    path, expected = export
    written = []
    with command_call(Settings(data_dir=data_dir)) as (other, _):

        def write_and_copy():
            written.append(other.memories.add(call, Draft(f"Meanwhile {len(written)}")).body.content)
            other.transfer.export(call, tmp_path / "meanwhile", ExportChoice(with_private=True))
            other.transfer.import_(call, tmp_path / "meanwhile", dry_run=True)

        between_steps.append(write_and_copy)
        app.transfer.import_(call, path)
    assert len(written) > 10
    assert sorted(contents(app)) == sorted(expected + written)


@pytest.mark.parametrize("steps_done", [4, 13, 16])
def test_an_import_that_was_cut_short_goes_on_when_run_again(app, call, export, between_steps, steps_done):
    path, expected = export
    pauses = iter(range(steps_done))

    def fail_at_last():
        if next(pauses, None) is None:
            raise StoreUnavailableError("The disk is full.")

    between_steps.append(fail_at_last)
    with pytest.raises(StoreUnavailableError, match="Run it again"):
        app.transfer.import_(call, path)
    between_steps.clear()
    app.transfer.import_(call, path)
    assert sorted(contents(app)) == sorted(expected)
    positions = [each.position for each in app.history.snapshots(Call(call.caller), 10)]
    assert positions == [9, 8, 5, 2]


def test_a_damaged_file_adds_nothing_although_imports_commit_in_steps(app, call, export, between_steps):
    path, _ = export
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InvalidInputError, match="Nothing was imported"):
        app.transfer.import_(call, path)
    assert contents(app) == []


def test_what_a_killed_command_leaves_is_cleared_and_a_live_ones_is_not(app, call, data_dir, tmp_path):
    script = (
        "import os, sys, pathlib; from lorebank_core.system.scratch import scratch_folder\n"
        "with scratch_folder(pathlib.Path(sys.argv[1])) as at: (at / 'staged.db').touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, data_dir], check=True)
    draft = write(tmp_path, {f".lorebank-{'0' * 16}.tmp": "half a backup"}) / f".lorebank-{'0' * 16}.tmp"
    os.utime(draft, (0, 0))
    assert list(data_dir.rglob("staged.db"))
    with scratch_folder(data_dir) as in_use:
        run("backup", tmp_path / "backup")
        assert in_use.exists()
    assert not list(data_dir.rglob("staged.db"))
    assert not draft.exists()
