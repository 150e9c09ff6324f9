"""A record belongs to its branch until that is merged."""

import pytest

from tests.support.clients import stdio
from tests.support.git import commit, git, repository, worktree
from tests.support.hits import best, hits
from tests.support.processes import gateway, run
from tests.support.team import new_token

DECISION = "The API in api.py is GraphQL, with one endpoint"
CODE = "".join(f"line_{number} = {number}\n" for number in range(8))


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", files={"api.py": "STYLE = 'rest'\n", "README.md": "# Shop\n"})


@pytest.fixture
def agent(shop):
    with stdio(shop, cwd=shop) as agent:
        yield agent


def begin(agent):
    """What an agent saves at the start of a task, before it has committed anything."""
    progress = {"current_task": "Try a schema", "blockers": ["Waiting for the schema review"]}
    agent.call("update_context", decisions=[{"decision": DECISION}], progress=progress)
    agent.call("handoff_write", content="Next: the resolvers")


def work(folder):
    commit(folder, {"schema.py": CODE}, "Add a schema")
    return commit(folder, {"resolvers.py": CODE.replace("line", "field")}, "Add resolvers")


def unasked(agent):
    prompt = agent.call("lorebank/recall", prompt=DECISION).text
    return [agent.call("get_context", task_hint=DECISION).text, prompt]


def standing(agent):
    """The decision's flags, whether it is told unasked, and whether its branch's work is still open."""
    hit = best(agent, "GraphQL endpoint")
    [is_told] = {"GraphQL" in each for each in unasked(agent)}
    context = agent.call("get_context").text
    [is_open] = {"Try a schema" in context, "the resolvers" in context}
    return hit.get("Branch"), "deleted" in hit.get("Outdated", ""), is_told, is_open


OWN = (None, False, True, True)
ELSEWHERE = ("spike (not merged)", False, False, True)
MERGED = (None, False, True, False)
DELETED = ("spike (not merged)", True, False, False)


def merge(shop):
    git(shop, "merge", "--no-ff", "spike", "-m", "Take the new API")


def rebase(shop):
    git(shop, "cherry-pick", "main..spike")


def squash(shop):
    git(shop, "merge", "--squash", "spike")
    commit(shop, {"schema.py": CODE.replace("line_3", "third")}, "Take the new API")


def fast_forward(shop):
    git(shop, "rebase", "main", "spike")
    git(shop, "switch", "main")
    git(shop, "merge", "--ff-only", "spike")


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("way", [merge, rebase, squash, fast_forward])
def test_a_merge_of_any_sort_shares_its_records_and_closes_its_work(shop, agent, way, is_deleted):
    git(shop, "switch", "--create", "spike")
    begin(agent)
    assert standing(agent) == OWN
    git(shop, "switch", "main")
    assert standing(agent) == ELSEWHERE  # A branch without commits is contained in main, and is not merged.
    git(shop, "switch", "spike")
    work(shop)
    git(shop, "switch", "main")
    commit(shop, {"other.py": "pass\n"})
    way(shop)
    if is_deleted:
        git(shop, "branch", "-D", "spike")
    assert standing(agent) == MERGED


@pytest.mark.parametrize(("way", "expected"), [(squash, MERGED), (merge, MERGED), (None, DELETED)])
def test_a_worktree_may_come_and_go_while_no_server_runs(shop, tmp_path, way, expected):
    spike = worktree(shop, tmp_path / "spike")
    with stdio(shop, cwd=spike) as agent:
        begin(agent)
    work(spike)
    commit(shop, {"other.py": "pass\n"})
    if way:
        way(shop)
    git(shop, "worktree", "remove", spike)
    git(shop, "branch", "-D", "spike")
    with stdio(shop, cwd=shop) as agent:
        assert standing(agent) == expected


def test_a_deleted_branch_is_flagged_until_it_is_restored_or_merged(shop, agent):
    git(shop, "switch", "--create", "spike")
    tip = work(shop)
    begin(agent)
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "spike")
    assert standing(agent) == DELETED
    git(shop, "switch", "--create", "spike")
    assert standing(agent) == DELETED  # It is another branch of the same name.
    git(shop, "reset", "--hard", tip)
    assert standing(agent)[:3] == OWN[:3]
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "spike")
    assert standing(agent) == DELETED
    git(shop, "merge", "--squash", tip)
    commit(shop, message="Take the new API after all")
    assert standing(agent) == MERGED


def test_a_small_spike_on_a_large_merged_branch_is_not_merged(shop, agent):
    git(shop, "switch", "--create", "large")
    work(shop)
    git(shop, "switch", "--create", "spike")
    commit(shop, {"api.py": "STYLE = 'graphql'\n"})
    begin(agent)
    git(shop, "switch", "main")
    git(shop, "merge", "--squash", "large")
    commit(shop, message="Add the schema")
    assert standing(agent) == ELSEWHERE


@pytest.mark.parametrize("has_commits", [False, True])
def test_a_rename_is_followed(shop, agent, has_commits):
    git(shop, "switch", "--create", "first-try")
    begin(agent)
    if has_commits:
        work(shop)
    git(shop, "branch", "-m", "spike")
    assert standing(agent) == OWN
    assert "Other branches" not in agent.call("get_context").text
    git(shop, "switch", "main")
    assert standing(agent) == ELSEWHERE


def test_a_task_on_the_trunk_follows_its_rename_and_never_closes_by_itself(shop, agent):
    begin(agent)
    work(shop)
    git(shop, "branch", "-m", "trunk")
    assert standing(agent) == OWN
    assert "Other branches" not in agent.call("get_context").text


def test_what_is_written_after_a_merge_is_about_the_branchs_next_work(shop, tmp_path):
    spike = worktree(shop, tmp_path / "spike")
    work(spike)
    merge(shop)
    with stdio(shop, cwd=spike) as agent:
        begin(agent)
        git(shop, "branch", "unrelated")
        assert standing(agent) == OWN
        commit(spike, {"more.py": "pass\n"})
        merge(shop)
        assert standing(agent) == MERGED


def test_preferences_global_records_and_a_detached_heads_hold_everywhere(shop, agent):
    git(shop, "switch", "--create", "spike")
    agent.call("memory_write", content="Ann likes tabs", tags=["type:preference"])
    agent.call("memory_write", content="The office closes at six", project="global")
    git(shop, "switch", "--detach")
    agent.call("memory_write", content="Prices are in cents")
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "spike")
    context = agent.call("get_context").text
    assert all(word in context for word in ("tabs", "office", "cents"))
    assert "Branch: spike" not in context


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_correction_on_a_branch_retires_nothing_elsewhere_until_it_is_merged(shop, agent, is_merged):
    old = agent.call("add_decision", decision="The API is REST").json["id"]
    git(shop, "switch", "--create", "spike")
    written = agent.call("add_decision", decision=DECISION, supersedes=[old])
    assert "everywhere once it is merged" in written.notices
    assert "is REST" not in agent.call("get_context").text
    assert "superseded on this branch" in agent.search("The API is REST").text
    work(shop)
    git(shop, "switch", "main")
    if is_merged:
        squash(shop)
    git(shop, "branch", "-D", "spike")
    context = agent.call("get_context").text
    assert ("is REST" in context, "GraphQL" in context) == (not is_merged, is_merged)


def test_a_bug_that_is_closed_on_a_branch_says_so_until_the_merge(shop, agent):
    bug = agent.call("log_bug", description="Totals drift by a cent").json["id"]
    git(shop, "switch", "--create", "spike")
    work(shop)
    agent.call("memory_update", id=bug, solution="Round once")
    git(shop, "switch", "main")
    assert "(Branch: spike (not merged), for its latest edit) Totals" in agent.call("get_context").text
    merge(shop)
    assert "Branch" not in best(agent, "totals drift")


def test_following_can_be_undone_and_is_then_not_done_again(shop, agent):
    git(shop, "switch", "--create", "spike")
    begin(agent)
    work(shop)
    git(shop, "switch", "main")
    written_at = agent.call("memory_list", type="decision").json["items"][0]["updated_at"]
    merge(shop)
    assert standing(agent) == MERGED
    assert agent.call("memory_list", type="decision").json["items"][0]["updated_at"] == written_at
    latest = agent.call("get_project_status").json["recent_sessions"][0]
    assert (latest["author"], latest["summary"]) == ("git", "Branch spike was merged")
    run("rollback", latest["snapshot"], "--yes")
    commit(shop)
    assert standing(agent) == ELSEWHERE


@pytest.mark.parametrize("way", ["confirm", "repeat"])
def test_what_was_only_tried_can_be_made_the_rule(shop, agent, way):
    git(shop, "switch", "--create", "spike")
    begin(agent)
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "spike")
    assert standing(agent) == DELETED
    assert agent.call("lorebank/recall", file=str(shop / "api.py")).json == []
    if way == "confirm":
        agent.call("memory_update", id=1, confirm=True)
    else:
        agent.call("add_decision", decision=DECISION)
    assert standing(agent) == MERGED
    assert "GraphQL" in agent.call("lorebank/recall", file=str(shop / "api.py")).text


def test_a_default_branch_of_any_name_is_a_trunk(tmp_path):
    git(shop := tmp_path / "shop", "init", "--initial-branch", "production")
    commit(shop, {"api.py": "pass\n"})
    with stdio(shop, cwd=shop) as agent:
        agent.call("memory_write", content="Prices are in cents")
        git(shop, "switch", "--create", "spike")
        assert "cents" in agent.call("get_context").text
        begin(agent)
        git(shop, "switch", "production")
        assert standing(agent) == ELSEWHERE


@pytest.mark.parametrize(("way", "expected"), [(squash, MERGED), (None, DELETED)])
def test_a_server_hears_of_a_laptops_branch_only_from_that_laptop(shop, tmp_path, data_dir, way, expected):
    git(shop, "remote", "add", "origin", "https://example.com/acme/shop.git")
    laptop = tmp_path / "laptop/shop"
    git(tmp_path, "clone", shop, laptop)
    git(laptop, "remote", "set-url", "origin", "https://example.com/acme/shop.git")
    git(laptop, "switch", "--create", "spike")
    run("index", shop)
    # A token that is limited to a project keeps the server from looking at the laptop's folder.
    token = new_token(data_dir, "ann", project="shop")
    with gateway(shop) as url:
        with stdio("--url", url, "--token", token, cwd=laptop) as ann:
            begin(ann)
            work(laptop)
        # The server's clone has once had a branch of the same name.
        git(shop, "switch", "--create", "spike")
        git(shop, "switch", "main")
        git(shop, "branch", "-D", "spike")
        with stdio("--url", url, "--token", token, cwd=shop) as on_server:
            assert standing(on_server) == ELSEWHERE
            git(laptop, "switch", "main")
            if way:
                way(laptop)
            git(laptop, "branch", "-D", "spike")
            with stdio("--url", url, "--token", token, cwd=laptop) as ann:
                assert hits(ann.search("GraphQL"))
            assert standing(on_server) == expected
