"""HEAD moves, or git is slow, and a call comes at once."""

import os
import re
import threading
import time

import pytest

from lorebank_core.git.program import GitError, stream_git
from lorebank_core.values.call import STILL_READING
from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.git import commit, git, held_git, repository, worktree
from tests.support.hits import best, working_in
from tests.support.processes import gateway, processes_with, run, run_json

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(tmp_path):
    """Only `spike` has removed what the note names."""
    folder = repository(tmp_path / "shop")
    commit(folder, {"a.md": "The quokka uses `round_price`.", "a.py": "round_price"}, on="2020-01-01")
    git(folder, "switch", "--create", "spike")
    commit(folder, {"a.py": "pass"}, "Feed the wombat on spike")
    git(folder, "switch", "main")
    commit(folder, {"b.py": "pass"}, "Feed the wombat on main")
    return folder


def told(agent):
    """Whose commits a search shows, and whether it flags the note. Only a notice may excuse a gap."""

    def whole_answer(query, kind):
        answer = agent.search(query, kinds=[kind])
        return "pending" not in answer.notices and answer.text

    commits = eventually(lambda: whole_answer("wombat", "commit"))
    note = eventually(lambda: whole_answer("quokka", "file"))
    return set(re.findall(r"wombat on (\w+)", commits)), "Outdated:" in note


MAIN, SPIKE = ({"main"}, False), ({"spike"}, True)


def test_every_way_back_to_a_commit_answers_for_it(shop):
    main = git(shop, "rev-parse", "main")
    # No poll or rescan comes to the rescue, so each call has to notice the move itself.
    with stdio(shop, "--no-watch", cwd=shop) as agent:
        for command, expected in (
            *[("switch spike", SPIKE), ("switch main", MAIN)] * 2,
            ("switch --detach spike", SPIKE),
            ("switch -", MAIN),
            ("reset --hard spike", SPIKE),
            (f"reset --hard {main}", MAIN),
            ("rebase spike", ({"main", "spike"}, True)),
            ("reset --hard ORIG_HEAD", MAIN),
        ):
            git(shop, *command.split())
            assert told(agent) == expected, command
        write(shop, {"a.py": "pass"})
        assert "round_price" in agent.call("validate_context").text
        git(shop, "stash")
        assert told(agent) == MAIN


def test_a_client_that_names_no_folder_is_answered_for_the_branch_of_a_worktree_too(shop, tmp_path):
    folder = worktree(shop, tmp_path / "tax")
    with gateway(folder, "--no-watch") as url, connect(f"{url}/mcp") as agent:
        for branch, expected in (("tax", MAIN), ("spike", SPIKE), ("tax", MAIN)):
            git(folder, "switch", branch)
            assert told(agent) == expected


def test_while_git_is_stuck_nothing_of_the_other_branch_is_said(shop, tmp_path):
    git(shop, "switch", "spike")
    spike = git(shop, "rev-parse", "HEAD")
    with held_git(tmp_path / "bin", "ls-tree") as (env, hold), working_in(shop, env=env) as agent:
        agent.call("add_decision", decision="Prices go through `round_price`")
        assert told(agent) == SPIKE
        hold.touch()
        git(shop, "switch", "main")
        for answer in (agent.search("quokka"), agent.search("wombat"), agent.call("get_context")):
            assert STILL_READING in answer.notices
            assert "on spike" not in answer.text
            assert "was removed" not in answer.text
        agent.refusal("get_memory_file", filePath=f"lorebank://commits/{spike}")
        hold.unlink()
        assert told(agent) == MAIN


def test_a_command_outwaits_a_history_that_is_slow_to_come(shop, tmp_path):
    run("index", shop)
    with held_git(tmp_path / "bin", "ls-tree") as (env, hold):
        hold.touch()

        def release():
            eventually(lambda: processes_with(shop, "ls-tree"))
            time.sleep(5)  # Longer than one call waits.
            hold.unlink()

        (releasing := threading.Thread(target=release)).start()
        found = run_json("search", "quokka", shop, cwd=shop, env=os.environ | env)
        releasing.join()
    assert (found["hits"][0]["changed"], STILL_READING in found["notices"]) == ("2020-01-01", False)


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), "wide\u3000", "line\u2028break"])
def test_a_branch_with_an_odd_name_has_its_history(shop, name):
    git(shop, "switch", "--create", name, "spike")
    with working_in(shop) as agent:
        assert (best(agent, "quokka")["Changed"], told(agent)) == ("2020-01-01", SPIKE)
        git(shop, "pack-refs", "--all")
        assert told(agent) == SPIKE
        agent.call("handoff_write", content="Next: run the tests")
        shown = os.fsencode(name).decode(errors="backslashreplace")
        assert [each["branch"] for each in agent.call("handoff_list").json] == [shown]


def test_a_git_whose_child_holds_the_pipe_is_given_up_on(shop, tmp_path, monkeypatch):
    (write(tmp_path / "bin", {"git": "#!/bin/sh\nsleep 1000\n"}) / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    with (
        pytest.raises(GitError, match="took too long"),
        stream_git(shop / ".git", shop, "ls-files", seconds=0.2) as output,
    ):
        output.read()
