"""An agent that never passes `project`, on each way of connecting."""

import json
import shutil

import anyio
import pytest
from mcp import types

from tests.support import eventually, write
from tests.support.clients import connect, stdio
from tests.support.git import git, repository, worktree
from tests.support.processes import gateway, run

MODES = ["legacy", "auto"]
CLAUDE_CODE = types.Implementation(name="claude-code", version="0")


def offering(*folders):
    """A client's answer to the request for its roots. The list may be changed later."""
    roots = list(folders)

    async def answer(context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in roots])

    return answer, roots


async def never(context):
    await anyio.sleep_forever()


def title_of_context(agent):
    return agent.call("get_context").text.splitlines()[0]


def test_the_working_directory_decides_where_context_and_writes_go(code, shop):
    with stdio(code, cwd=shop / "memory-bank") as agent:
        assert "Orders are kept in Postgres" in agent.call("get_context").text
        agent.call("handoff_write", content="Next: vouchers")
        assert "vouchers" in agent.call("handoff_list", project="shop").text
        assert "vouchers" not in agent.call("get_context", project="blog").text


def test_claude_codes_variable_comes_before_roots_and_working_directory(code, shop):
    answer, _ = offering(code / "blog")
    env = {"CLAUDE_PROJECT_DIR": str(shop)}
    with stdio(code, cwd=code / "blog", env=env, list_roots_callback=answer, mode="legacy") as agent:
        assert title_of_context(agent) == "# Context of shop"


@pytest.mark.parametrize("mode", MODES)
def test_the_first_root_decides_for_a_client_that_starts_us_elsewhere(code, shop, mode):
    answer, _ = offering(shop, code / "blog")
    with stdio(code, cwd="/", list_roots_callback=answer, mode=mode) as agent:
        eventually(lambda: agent.attempt("get_context").text.startswith("# Context of shop"))


def test_a_change_of_roots_is_followed(code, shop):
    answer, roots = offering(shop)
    with stdio(code, cwd=shop, list_roots_callback=answer, mode="legacy") as agent:
        assert title_of_context(agent) == "# Context of shop"
        roots[:] = [code / "blog"]
        agent.run(agent.client.session.send_notification, types.RootsListChangedNotification())
        eventually(lambda: title_of_context(agent) == "# Context of blog")


def test_a_stand_in_for_claude_code_is_followed_into_a_worktree(code, shop):
    answer, roots = offering(shop)
    env = {"CLAUDE_PROJECT_DIR": str(shop)}
    with stdio(code, cwd=shop, env=env, list_roots_callback=answer, client_info=CLAUDE_CODE) as agent:
        assert "Branch: main" in agent.call("get_context").text
        roots[:] = [write(worktree(shop, shop / ".claude/worktrees/tax"), {"plan.md": "Round half up."})]
        assert "Branch: tax" in agent.call("get_context").text
        assert "half up" in agent.call("get_memory_file", filePath="plan.md").text


@pytest.mark.parametrize("mode", MODES)
def test_a_client_that_never_gives_its_roots_is_answered_all_the_same(code, shop, mode):
    with stdio(code, cwd=shop, list_roots_callback=never, mode=mode) as agent:
        assert title_of_context(agent) == "# Context of shop"


def test_a_repository_that_is_not_served_gets_a_project_and_the_reply_says_so(code, shop, tmp_path):
    with stdio(code, cwd=repository(tmp_path / "client/shop", "git@example.com:client/shop")) as agent:
        assert "Postgres" not in agent.call("get_context").text
        assert (
            "Made the new project 'shop-2'" in agent.call("handoff_write", content="Next: invoices").notices
        )
        assert "invoices" in agent.call("get_context").text
        assert "invoices" not in agent.call("get_context", project="shop").text


def test_the_bridge_and_the_hook_send_remote_branch_and_commit(code, shop, tmp_path, monkeypatch):
    laptop = worktree(shutil.copytree(shop, tmp_path / "laptop/blog"), tmp_path / "laptop/tax")
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    with gateway(code) as url:
        with stdio("--url", url, cwd=laptop) as agent:
            assert "Pass `project`" not in agent.client.instructions
            agent.call("handoff_write", content="Next: rates")
        event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(laptop)})
        context = json.loads(run("hook", "--url", url, input=event).stdout)["hookSpecificOutput"]
    assert "# Context of shop" in context["additionalContext"]
    assert f"on branch tax at {git(laptop, 'rev-parse', 'HEAD')[:12]}" in context["additionalContext"]


def test_a_client_on_http_is_told_once_how_to_name_its_project(code, shop):
    with gateway(code, cwd=shop) as url:
        with connect(f"{url}/mcp", list_roots_callback=offering(shop)[0], client_info=CLAUDE_CODE) as agent:
            assert title_of_context(agent) == "# Context of shop"
        with connect(f"{url}/mcp", list_roots_callback=never) as agent:
            assert agent.client.instructions.count("Pass `project`") == 1
            assert "Say which project" in agent.refusal("get_context")
            assert agent.call("get_context", project="/Users/ann/src/blog").text.startswith(
                "# Context of blog"
            )
        with connect(f"{url}/mcp?project=blog") as agent:
            assert "Pass `project`" not in agent.client.instructions


def test_the_search_command_knows_the_repository_that_it_is_run_in(code, shop):
    run("index", code)
    for folder in (shop, code / "blog"):
        found = run("search", "where is data kept?", "--json", cwd=folder).stdout
        assert {hit["project"] for hit in json.loads(found)["hits"]} == {folder.name}


def test_the_search_command_serves_a_repository_that_the_store_has_not_seen(tmp_path):
    for name in ("first", "second"):
        folder = repository(tmp_path / name, files={"README.md": f"# Plans\n\nThe zq{name} plan.\n"})
        assert f"zq{name}" in run("search", "plan", cwd=folder).stdout
