"""Tasks, blockers, snapshots and handoffs belong to one branch."""

from contextlib import ExitStack

import pytest

from lorebank_core.git.checkout import checkout_at
from tests.support.clients import stdio
from tests.support.git import commit, git, repository, worktree


def section(context, title):
    return context.partition(f"## {title}\n")[2].partition("\n\n## ")[0]


def report(agent, task, **more):
    progress = {"current_task": task, "blockers": [f"Waiting for the {task} review"]}
    agent.call("update_context", summary=f"Worked on {task}", progress=progress, **more)


@pytest.fixture
def agents(code, shop):
    with ExitStack() as stack:
        yield [stack.enter_context(stdio(code, cwd=worktree(shop, code / name))) for name in ("tax", "cart")]


def test_two_worktrees_keep_their_work_apart(agents):
    tax, cart = agents
    report(tax, "rates", decisions=[{"decision": "Prices are integers"}])
    tax.call("handoff_write", content="Next: rounding")
    report(cart, "coupons")
    for agent, mine, other in ((tax, "rates", "coupons"), (cart, "coupons", "rates")):
        context = agent.call("get_context").text
        own = section(context, "Current task and blockers")
        assert f"the {mine} review" in own
        assert other not in own
        [line] = section(context, "Other branches").splitlines()
        assert other in line
        assert ("Prices are integers" in context) == (agent is tax)
    assert "rounding" in section(tax.call("get_context").text, "Open handoffs")
    assert "rounding" in section(cart.call("get_context").text, "Other branches")


def test_each_branch_compares_its_own_snapshots(agents):
    tax, cart = agents
    report(tax, "rates")
    report(cart, "coupons")
    compared = tax.call("compare_sessions").text
    assert "Worked on rates" in compared
    assert "Worked on coupons" not in compared


def test_a_switch_of_branch_is_followed_and_a_handoff_has_its_commit(code, shop):
    with stdio(code, cwd=shop) as agent:
        report(agent, "rates")
        git(shop, "switch", "--create", "cart")
        head = commit(shop)
        agent.call("handoff_write", content="Next: coupons")
        [written] = agent.call("handoff_list").json
        assert (written["branch"], written["commit"]) == ("cart", head)
        assert "rates" in section(agent.call("get_context").text, "Other branches")


@pytest.mark.slow
def test_work_that_has_no_branch_shows_on_every_one(code, shop):
    with stdio(code, "--project", "shop", cwd="/") as agent:
        report(agent, "rates")
        agent.call("handoff_write", content="Next: rounding")
    with stdio(code, cwd=worktree(shop, code / "cart")) as agent:
        context = agent.call("get_context").text
    assert "rates" in section(context, "Current task and blockers")
    assert "rounding" in section(context, "Open handoffs")


def test_on_one_branch_mine_comes_first_and_a_colleagues_stays(code, shop):
    with stdio(code, "--author", "ann", cwd=shop) as ann, stdio(code, "--author", "bob", cwd=shop) as bob:
        report(ann, "rates")
        report(bob, "coupons")
        tasks = section(ann.call("get_context").text, "Current task and blockers")
    assert tasks.index("rates") < tasks.index("coupons")


def test_branch_and_commit_are_read_as_git_reads_them(tmp_path):
    folder = repository(tmp_path / "shop", files={"a.md": "one"})
    checkout = checkout_at(folder)
    git(folder, "switch", "--create", "feature/größe")
    head = commit(folder, {"a.md": "two"})
    git(folder, "pack-refs", "--all")
    assert (checkout.branch(), checkout.commit()) == ("feature/größe", head)
    git(folder, "-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "--interactive", "HEAD~")
    assert checkout.branch() == "feature/größe"
    git(folder, "rebase", "--abort")
    git(folder, "switch", "--detach")
    assert (checkout.branch(), checkout.commit()) == ("(detached in shop)", head)
    git(tmp_path / "new", "init", "--initial-branch", "main")
    assert (checkout_at(tmp_path / "new").branch(), checkout_at(tmp_path / "new").commit()) == ("main", None)


def test_the_same_words_on_two_branches_are_two_handoffs(agents):
    for agent in agents:
        agent.call("handoff_write", content="Next: run the tests")
    assert [each["branch"] for each in agents[0].call("handoff_list").json] == ["cart", "tax"]
