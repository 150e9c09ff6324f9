"""`project split`, and finding a memory that is under another name."""

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from lorebank_core.values.writes import Draft
from tests.support import write
from tests.support.clients import stdio
from tests.support.git import repository, worktree
from tests.support.processes import run, run_json

STARTER = "git@example.com:tools/starter"


def folders_by_project():
    return {each["name"]: sorted(each["sources"]) for each in run_json("project", "list")}


@pytest.fixture
def joined(serve, code):
    """Two sites that are one project, since both still have their starter's remote."""
    repository(code / "acme", STARTER)
    worktree(repository(code / "globex", STARTER), code / "globex-fix")
    assert serve(code).names == ["acme"]


def test_an_alias_can_be_split_off_with_its_records(data_dir):
    with command_call(Settings(data_dir=data_dir)) as (app, call):
        records = {name: app.memories.add(app.resolve(call.caller, name), Draft(name)) for name in ("a", "b")}
        app.projects.merge(call, "b", "a")
        app.projects.split(call, "a", "b", record_ids=[records["b"].id])
        assert [(each.name, each.aliases) for each in app.projects.visible(call)] == [("a", ()), ("b", ())]
        assert app.projects.name_of(app.memories.get(call, records["b"].id).scope) == "b"


def test_a_split_takes_worktrees_and_chosen_records_along_and_merge_undoes_it(joined, code):
    before = folders_by_project()
    with stdio(code, cwd=code / "globex") as agent:
        agent.call("memory_write", content="Acme's logo is red")
        moved = agent.call("memory_write", content="Globex's logo is blue").json["id"]
        assert (
            "lorebank project merge globex acme"
            in run("project", "split", "acme", "globex", "--record", moved).stdout
        )
        assert folders_by_project() == {
            "acme": [str(code / "acme")],
            "globex": [str(code / "globex"), str(code / "globex-fix")],
        }
        context = agent.call("get_context").text
        assert "is blue" in context
        assert "is red" not in context
        run("project", "merge", "globex", "acme")
        assert folders_by_project() == before
        context = agent.call("get_context").text
        assert "is blue" in context
        assert "is red" in context


def test_a_split_outlasts_a_restart_and_leaves_tokens_with_the_old_project(joined, serve, code):
    run("project", "split", "acme", code / "globex", "--as", "Globex site")
    served = serve(code)
    assert served.project_at(code / "globex-fix") == "Globex site"
    assert [source.folder for source in served.workspace.sources(served.limited_to("acme"))] == [
        code / "acme"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "is no folder or alias of acme"),
        (["globex", "--record", 99], "99"),
        (["globex", "--as", "acme"], "is taken"),
    ],
)
def test_a_split_that_is_refused_changes_nothing(joined, arguments, message):
    before = folders_by_project()
    assert message in run("project", "split", "acme", *arguments, status=1).stderr
    assert folders_by_project() == before


def test_a_renamed_folder_without_git_is_pointed_to_its_memory(code, shop):
    notes = write(code / "notes", {"a.md": "x"})
    with stdio(code, cwd=notes) as agent:
        agent.call("memory_write", content="Minutes are in French")
    with stdio(code, cwd=notes.rename(code / "journal")) as agent:
        assert "The folder of notes is gone" in agent.call("get_context").notices
        run("project", "merge", "notes", "journal")
        assert "French" in agent.call("get_context").text
