"""What an export holds, and what becomes of its ids and authors."""

import hashlib
import json

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.settings import Settings
from lorebank_core.transfer.foreign import importer
from lorebank_core.values.caller import Caller, local_author_id
from lorebank_core.values.writes import Draft
from tests.support import write
from tests.support.processes import run, run_json
from tests.support.records import OWNER, active_records
from tests.support.team import new_token
from tests.support.transcripts import Turn, codex

KEY = "0123456789abcdef"


def add(app, project, text, caller=OWNER, **options):
    app.memories.add(app.resolve(caller, project), Draft(text, **options))


def exported(*flags):
    return [json.loads(line) for line in run("export", "-", *flags).stdout.splitlines()]


def ids(app):
    return {record.body.content: record.id for record in active_records(app)}


@pytest.fixture
def other(tmp_path):
    with open_app(Settings(data_dir=tmp_path / "other")) as app:
        yield app


@pytest.fixture
def mixed(app, tmp_path):
    for project in ("shop", "blog", "global"):
        add(app, project, f"Shared in {project}")
    for project in ("shop", "blog"):
        app.context.dismiss(app.resolve(OWNER, project), KEY, f"A flag in {project}")
    for project in ("shop", "SECRET-job-hunt"):
        add(app, project, "SECRET and private", is_private=True)
    add(app, None, "SECRET and unassigned")
    path = codex(tmp_path / "talk", "./relative", [Turn("SECRET question?", "Yes.")])
    run("conversation", "import", path, "--project", "SECRET-diary")


def test_nothing_private_is_exported_unless_it_is_asked_for(mixed, store, tmp_path):
    done = run("export", "-")
    assert "SECRET" not in done.stdout
    assert store.authors.owner().id not in done.stdout
    assert all(f"Shared in {name}" in done.stdout for name in ("shop", "blog", "global"))
    assert "Left out 3 private or unassigned records and 1 conversation" in done.stderr
    assert "Left out 3" in run("export", tmp_path / "pages", "--markdown").stderr
    assert not any("SECRET" in f"{page}{page.read_text()}" for page in (tmp_path / "pages").rglob("*.md"))

    whole = run_json("export", tmp_path / "all", "--private")
    assert (whole["projects"], whole["records"], whole["conversations"]) == (4, 6, 1)
    assert exported("--private")[0] == {
        "type": "lorebank-export",
        "version": 3,
        "owner": store.authors.owner().id,
    }


@pytest.mark.parametrize(
    ("flags", "counts"),
    [
        (["shop"], (1, 1, 1, 1, 0)),
        (["shop", "--private"], (1, 2, 2, 1, 0)),
        (["global"], (0, 1, 1, 0, 0)),
        (["SECRET-job-hunt"], (0, 0, 0, 0, 0)),
        (["SECRET-diary", "--private"], (1, 0, 0, 0, 1)),
    ],
)
def test_a_project_is_exported_alone(mixed, tmp_path, flags, counts):
    run("export", tmp_path / "one", "--project", *flags)
    assert "blog" not in (tmp_path / "one").read_text()
    added = run_json("import", tmp_path / "one", "--data-dir", tmp_path / "other")
    nouns = ("projects", "records", "snapshots", "dismissals", "conversations")
    assert tuple(added[noun] for noun in nouns) == counts


def test_an_unknown_project_and_a_project_for_our_own_export_are_refused(app, tmp_path, monkeypatch):
    add(app, "shop", "Ours")
    assert "no project 'shpo'" in run("export", tmp_path / "one", "--project", "shpo", status=1).stderr
    run("export", tmp_path / "one")
    there = ("import", tmp_path / "one", "--data-dir", tmp_path / "other")
    for flag in ("--project", "--author"):
        assert f"{flag} would have no effect" in run(*there, flag, "blog", status=1).stderr
    monkeypatch.setenv("LOREBANK_PROJECT", "blog")
    assert run_json(*there)["records"] == 1


def test_a_record_that_was_moved_is_exported_without_its_first_projects_history(app, call, other, tmp_path):
    add(app, "old", "Moved")
    add(app, "old", "Stays")
    app.projects.rename(call, "old", "new")
    app.projects.split(call, "new", "old", None, [1])
    app.transfer.export(app.resolve(OWNER, "old"), tmp_path / "one")
    other.transfer.import_(call, tmp_path / "one")
    assert ids(other) == {"Moved": 1}


def test_dismissals_travel(app, other, tmp_path):
    add(app, "shop", "Ours")
    app.context.dismiss(app.resolve(OWNER, "shop"), KEY, "`a.py` is gone")
    assert exported()[0]["version"] == 3
    run("export", tmp_path / "all")
    added = [other.transfer.import_(other.resolve(OWNER), tmp_path / "all").dismissals for _ in range(2)]
    assert added == [1, 0]
    here, there = (each.context.dismissals(each.resolve(OWNER, "shop")) for each in (app, other))
    assert here == there


def test_free_ids_are_kept_and_the_others_are_reported(app, other, tmp_path):
    for text in ("One", "Two", "Three"):
        add(other, "shop", text)
    other.transfer.export(other.resolve(OWNER), tmp_path / "all")
    add(app, "shop", "Ours")
    assert "record ids were taken here: 1 becomes 4." in run("import", tmp_path / "all", "--dry-run").stdout
    added = run_json("import", tmp_path / "all")
    assert (added["changed_ids"], added["changed_snapshot_ids"]) == ({"1": 4}, {"1": 2})
    assert ids(app) == {"Ours": 1, "Two": 2, "Three": 3, "One": 4}


@pytest.mark.parametrize("was_restored", [False, True])
def test_projects_that_come_one_by_one_keep_their_ids_but_none_that_was_given_out(
    app, call, other, tmp_path, was_restored
):
    for number, project in enumerate(["blog", "shop"] * 2, start=1):
        add(other, project, f"Number {number}")
    if was_restored:
        app.transfer.back_up(call, tmp_path / "empty")
        add(app, "shop", "A client remembers this as record 1")
        app.transfer.restore(call, tmp_path / "empty")
    for project in ("shop", "blog"):
        other.transfer.export(other.resolve(OWNER, project), tmp_path / project)
        app.transfer.import_(call, tmp_path / project)
    assert ids(app) == {"Number 1": 5 if was_restored else 1, "Number 2": 2, "Number 3": 3, "Number 4": 4}


@pytest.mark.parametrize("has_tokens", [False, True])
def test_the_owner_finds_what_is_private_after_an_import_but_not_on_a_teams_server(
    tmp_path, data_dir, monkeypatch, has_tokens
):
    laptop = ("--data-dir", tmp_path / "laptop")
    with monkeypatch.context() as patch:
        patch.setenv("LOGNAME", "alee")
        run("add", "Mine", "--private", "--project", "shop", *laptop)
        run("add", "Bob's", "--private", "--project", "shop", "--author", "bob", *laptop)
        run("export", tmp_path / "all", "--private", *laptop)
    if has_tokens:
        new_token(data_dir, "carol")
    said = run("import", tmp_path / "all").stderr
    assert f"bob ({local_author_id('bob')})" in said
    assert ("alee" in said) == has_tokens
    assert [each["content"] for each in run_json("list", "--all")] == ([] if has_tokens else ["Mine"])


def test_only_the_owners_names_are_replaced(app, store):
    for author in ("local", store.authors.owner().login, "bob"):
        add(app, "shop", f"By {author}", Caller(local=True, author=author))
    for kind in ("record", "snapshot", "revision"):
        assert [line["author"] for line in exported("--as", "ann") if line["type"] == kind] == [
            "ann",
            "ann",
            "bob",
        ]
    assert "one line" in run("export", "-", "--as", " ", status=1).stderr


@pytest.fixture
def graph(tmp_path):
    line = {"type": "entity", "name": "Uses pnpm", "entityType": "", "observations": []}
    return write(tmp_path, {"memory.jsonl": json.dumps(line)}) / "memory.jsonl"


def added_to(app, project, path):
    return app.transfer.import_(app.resolve(OWNER, project), path).records


def test_another_products_item_is_here_already_only_in_the_same_project(app, call, other, graph, tmp_path):
    assert [added_to(app, project, graph) for project in ("shop", "blog", "shop", "blog")] == [1, 1, 0, 0]
    run("purge", 1, "--yes")
    app.projects.rename(call, "shop", "store")
    assert added_to(app, "store", graph) == 0
    # It is the same record in another store's project of that name, and no other project's.
    assert [added_to(other, project, graph) for project in ("blog", "wiki")] == [1, 1]
    other.transfer.export(call, tmp_path / "all")
    assert app.transfer.import_(call, tmp_path / "all").records == 1


def test_what_a_release_has_imported_does_not_double(app, graph, monkeypatch):
    released = hashlib.sha256(b'["the reference memory server","Uses pnpm"]').hexdigest()[:24]
    with monkeypatch.context() as patch:
        patch.setattr(importer.ForeignImporter, "_find", lambda *_: (released, None))
        added_to(app, "shop", graph)
    run("rollback", 1, "--yes")  # So that only its uid says that it has been here.
    assert [added_to(app, project, graph) for project in ("shop", "blog")] == [0, 1]
