"""Worktrees: each agent reads its own checkout."""

import shutil

import pytest

from lorebank_cli.wiring import command_call, open_app
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.index.protocol import Filter
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.client_folder import ClientFolder
from lorebank_core.values.mode import Mode
from tests.support import eventually, many_notes, write
from tests.support.clients import stdio
from tests.support.git import commit, git, worktree
from tests.support.processes import run_json
from tests.support.rig import parts_of

ACTIVE = "memory-bank/activeContext.md"


def files_in(answer):
    return [source for source in answer.sources if "/shop" in source or "/tax" in source]


@pytest.mark.parametrize("place", ["code/tax", "code/shop/.claude/worktrees/tax", "elsewhere/tax"])
def test_context_search_and_reads_use_my_checkout(code, shop, tmp_path, place):
    mine = write(worktree(shop, tmp_path / place), {ACTIVE: "# Now\n\nOrders are moving to DynamoDB.\n"})
    with stdio(code, cwd=mine) as agent:
        context = agent.call("get_context").text
        assert "DynamoDB" in context
        assert "Postgres" not in context
        assert "DynamoDB" in agent.call("get_memory_file", filePath=ACTIVE).text
        eventually(lambda: agent.finds("DynamoDB") and agent.is_settled())
        assert agent.search("where are orders kept?").sources[0] == ACTIVE
        assert "Postgres" not in agent.search("where are orders kept?", kinds=["file"], topK=10).text


@pytest.mark.parametrize("ignored_by", [".gitignore", ".git/info/exclude", None])
def test_the_main_checkout_sees_none_of_the_worktrees_inside_it(serve, code, shop, ignored_by):
    write(shop, {ignored_by: ".claude/\n"} if ignored_by else {})
    for number in range(5):
        worktree(shop, shop / f".claude/worktrees/w{number}")
    for served in (serve(code), serve(shop), serve(source_path=[shop])):
        assert served.files_of(served.call_from(shop)) == [shop / ACTIVE]
        assert served.files_of(served.resolve(Caller(), "shop")) == [shop / ACTIVE]


def test_a_laptop_gets_the_checkout_that_is_on_its_branch(serve, code, shop, tmp_path):
    laptop = shutil.copytree(shop, tmp_path / "laptop")
    git(laptop, "switch", "--create", "tax")
    tax = worktree(shop, code / "tax")
    served = serve(code)
    assert served.files_of(served.call_from_laptop(laptop)) == [tax / ACTIVE]


@pytest.mark.slow
def test_ten_worktrees_embed_nothing_twice_and_leave_nothing_behind(code, shop, data_dir, monkeypatch):
    commit(shop, many_notes(5))
    embedded, embed = [], MiniLM.embed_passages
    monkeypatch.setattr(
        MiniLM, "embed_passages", lambda self, texts: embedded.extend(texts) or embed(self, texts)
    )

    def index():
        with command_call(Settings(directory=code, data_dir=data_dir), Mode.INDEX) as (app, call):
            app.indexing.catch_up(call)
            return len(list(parts_of(app).index.scan(Filter()))), app.projects.sources(call)

    places = [code / f"w{n}" for n in range(5)] + [shop / f".claude/worktrees/v{n}" for n in range(5)]
    for place in places:
        worktree(shop, place)
    assert len(index()[1]) == 12
    notes = [text for text in embedded if text != "Change"]  # Which is each commit's message.
    assert len(notes) == len(set(notes)) == 7
    assert len(embedded) - len(notes) <= 3
    for place in places:
        git(shop, "worktree", "remove", place)
    points, sources = index()
    assert sorted(source.path for source in sources) == [str(code / "blog"), str(shop)]
    with open_app(Settings(directory=code, data_dir=code.parent / "fresh"), Mode.INDEX) as app:
        app.indexing.catch_up(app.resolve(Caller()))
        assert points == len(list(parts_of(app).index.scan(Filter())))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["code/tax", "code/shop/.claude/worktrees/tax"])
def test_a_running_server_follows_worktrees_as_they_come_and_go(code, shop, tmp_path, place):
    with stdio(code, cwd=shop) as agent:
        eventually(agent.is_settled)
        added = write(worktree(shop, tmp_path / place), {"plan.md": "Round with zqbankers rounding."})
        eventually(lambda: agent.finds("zqbankers", currentFilePath=str(added / "tax.py")))
        assert agent.misses("zqbankers")
        git(shop, "worktree", "remove", "--force", added)
        eventually(lambda: str(added) not in [each["path"] for each in run_json("source", "list")])
        eventually(agent.is_settled)


@pytest.mark.parametrize("place", ["tax", "shop/.claude/worktrees/tax"])
def test_a_checkout_that_is_mounted_at_another_path_is_found_by_its_name(serve, code, shop, place):
    mine = worktree(shop, code / place)
    served, folder = serve(code), ClientFolder(f"/Users/ann/code/{place}")
    call = served.resolve(Caller(local=True, folder=folder))
    assert (call.project.name, call.branch) == ("shop", "tax")
    assert served.files_of(call) == [mine / ACTIVE]
    # A server's checkout says nothing of the branch that another machine is on.
    assert served.resolve(Caller(folder=folder)).branch is None


def test_a_worktree_that_is_seen_half_deleted_is_not_missed_afterwards(serve, code, shop):
    tax = worktree(shop, code / "tax")
    sources = serve(code).workspace.source_set
    (tax / ".git").unlink()
    sources.refresh()
    shutil.rmtree(tax)
    assert str(tax) not in [source.path for source in sources.refresh()]
