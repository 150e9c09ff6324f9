"""Commits as memory."""

import pytest

from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.git import commit, git, repository
from tests.support.hits import hits, working_in
from tests.support.processes import gateway, run_json, running

TOKEN = "ghp_" + "a1B2" * 9 + "tail"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    shop = repository(tmp_path_factory.mktemp("code") / "shop")
    note = "# Refunds\n\nA refund is rounded down to the cent, so that we never pay back more than was paid."
    ids = {
        "retry": commit(
            shop,
            {"src/pay.py": "zqindiff = 1", "personal/diary.md": "x", "secret/plan.txt": "x"},
            f"Retry payments with a zqbackoff\n\nThe bank drops calls at night. Tested with {TOKEN}.\n"
            "DB_PASSWORD=Xk29fj3kLm0qPz",
            on="2021-03-04",
            by="Ann",
        ),
        "bot": commit(shop, {"a.lock": "1"}, "Bump zqbump", by="dependabot[bot]"),
        "hidden": commit(shop, {"personal/diary.md": "y"}, "Note my zqillness"),
        "note": commit(shop, {"refunds.md": note}, "Add a page"),
    }
    for name in ("cart", "mail", "tax", "stock", "ship", "bill"):
        ids[name] = commit(shop, {f"src/{name}.py": name}, "Round refunds down to the cent")
    git(shop, "checkout", "-b", "zqbranch")
    commit(shop, {"b.py": "1"})
    git(shop, "checkout", "main")
    git(shop, "merge", "--no-ff", "--no-edit", "zqbranch")
    return shop, ids


@pytest.fixture(scope="module")
def agent(history, shared_store):
    with working_in(history[0], "--data-dir", shared_store, "--exclude", "secret/") as agent:
        yield agent


def test_a_commit_is_found_and_opened_without_secrets_or_hidden_paths(agent, history):
    id_ = history[1]["retry"]
    hit = hits(agent.search("why do we retry payments?"))[0]
    assert (hit["Source"], hit["Changed"]) == (f"lorebank://commits/{id_[:10]}", "2021-03-04")
    assert hit["Section"] == "commit (shop), by Ann"
    assert agent.call("get_memory_file", filePath=f"lorebank://commits/{id_[:9]}").text == (
        "Retry payments with a zqbackoff\n\nThe bank drops calls at night. Tested with [redacted].\n"
        f"DB_PASSWORD=[redacted]\n\nFiles: src/pay.py\n\nCommit {id_} by Ann on 2021-03-04"
    )
    assert agent.search(id_[:8]).sources[0] == hit["Source"]


@pytest.mark.parametrize("word", ["zqindiff", "zqbump", "zqillness", "zqbranch", "diary"])
def test_diffs_bots_hidden_work_and_bare_merges_are_not_kept(agent, word):
    assert agent.misses(word, kinds=["commit"], topK=10)


def test_a_commit_that_is_not_kept_does_not_open(agent, history):
    address = f"lorebank://commits/{history[1]['hidden']}"
    assert "not among those that are kept" in agent.refusal("get_memory_file", filePath=address)


def test_the_note_comes_before_the_commits_that_match_as_well(agent):
    assert agent.search("refunds rounded down to the cent").names[0] == "refunds.md"


@pytest.mark.parametrize("name", ["tax", "ship"])
def test_the_current_file_favours_its_commits(agent, history, name):
    shop, ids = history
    answer = agent.search("round refunds", kinds=["commits"], currentFilePath=str(shop / f"src/{name}.py"))
    assert answer.names[0] == ids[name][:10]


def test_a_question_about_this_file_brings_its_commits(agent, history):
    shop, ids = history
    answer = agent.search("why is this file as it is?", currentFilePath=str(shop / "src/pay.py"))
    assert answer.names[0] == ids["retry"][:10]


def test_commits_do_not_fill_a_reply_that_has_good_notes(tmp_path):
    shop = repository(tmp_path / "shop")
    for number in range(5):
        commit(shop, {f"{number}.md": f"The quokka of pen {number} eats leaves."}, "The quokka eats leaves")
    with working_in(shop) as agent:
        names = agent.search("the quokka eats leaves").names
    assert sum(name.endswith(".md") for name in names) >= 3


def test_a_rebase_converges_and_another_branch_keeps_its_commits(tmp_path):
    shop = repository(tmp_path / "shop", files={"a.md": "Text."})
    with working_in(shop) as agent:
        commit(shop, {"a.py": "1"}, "Add the zqfirst draft")
        assert agent.finds("zqfirst")
        git(shop, "commit", "--amend", "-m", "Add the zqsecond draft")
        assert agent.finds("zqsecond")
        assert agent.misses("zqfirst")
        git(shop, "checkout", "-b", "old", "HEAD~")
        assert agent.misses("zqsecond")
    assert run_json("status", shop)["sources"][0]["commits"] == 2


def test_no_commits_turns_it_off_and_keeps_the_dates(tmp_path):
    shop = repository(tmp_path / "shop")
    commit(shop, {"a.md": "The quokka."}, "Add zqmessage", on="2020-01-01")
    assert run_json("index", shop)["sources"][0]["commits"] == 2
    with working_in(shop, "--no-commits") as agent:
        assert agent.misses("zqmessage")
        assert "zqmessage" not in agent.call("get_context").text
        assert hits(agent.search("quokka"))[0]["Changed"] == "2020-01-01"
    assert run_json("status", shop)["sources"][0]["commits"] == 0


def test_the_originals_toolsets_keep_to_files_and_records(history, shared_store, agent):
    flags = ["--data-dir", shared_store, "--exclude", "secret/", "--toolsets", "memory-exchange,memexa"]
    with stdio(history[0], *flags) as original:
        assert agent.finds("zqbackoff")
        assert original.misses("zqbackoff")
        assert "commit" not in original.call("get_context").text


def test_a_bank_inside_a_repository_has_dates_and_no_commits(tmp_path):
    shop = repository(tmp_path / "shop")
    commit(
        shop,
        {"memory-bank/a.md": "The quokka uses `round_price`.", "a.py": "round_price"},
        "Add zqmessage",
        on="2020-01-01",
    )
    commit(shop, {"a.py": None})
    with working_in(shop / "memory-bank") as agent:
        [hit] = hits(agent.search("quokka zqmessage"))
    assert hit["Changed"] == "2020-01-01"
    assert "`round_price` was removed" in hit["Outdated"]


@pytest.mark.slow
def test_in_the_stack_the_indexer_and_the_workers_read_git(tmp_path, stack_env):
    shop = repository(tmp_path / "shop")
    commit(
        shop,
        {"a.md": "The quokka uses `round_price`.", "a.py": "round_price"},
        "Add zqmessage",
        on="2020-01-01",
    )
    without_git = stack_env | {"PATH": str(write(tmp_path / "bin", {"none": ""}))}
    with (
        gateway(shop, env=without_git) as url,
        running("indexer", shop, env=stack_env),
        running("worker", env=stack_env),
        connect(f"{url}/mcp") as agent,
    ):
        eventually(lambda: agent.finds_despite_errors("zqmessage"))
        assert hits(agent.search("quokka"))[0]["Changed"] == "2020-01-01"
        write(shop, {"a.py": "pass"})
        eventually(lambda: "uncommitted changes" in agent.search("quokka").text)
