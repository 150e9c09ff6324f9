"""The start hook gives only what the agent cannot already know."""

import json
import os

import pytest
from mcp.types import Implementation

from lorebank_server.instructions import instructions_for
from lorebank_server.offer import LISTINGS, lists_for, tool_names
from tests.support import eventually, team_memory, write
from tests.support.clients import stdio
from tests.support.git import commit, repository
from tests.support.processes import gateway, run

README = {"README.md": "# Shop\n\nA shop that sells tea by the gram.\n\n## Roadmap\n\nSell coffee as well.\n"}


def rules(*names):
    return {name: f"# Rules\n\nThis rule stands in <{name}> alone.\n" for name in names}


@pytest.fixture
def shop(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    monkeypatch.setenv("PATH", os.defpath)  # For git.
    repository(tmp_path / "shop", files=README)
    return tmp_path / "shop"


def told(folder, client="claude-code", *flags, **event):
    given = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder), **event})
    output = run("hook", "--client", client, *flags, input=given).stdout
    answer = json.loads(output or "{}")
    return answer.get("additional_context") or answer.get("hookSpecificOutput", {}).get(
        "additionalContext", ""
    )


def test_a_readme_and_commits_are_no_reason_to_speak_but_get_context_has_them(shop):
    commit(shop, {"scale.py": ""}, "Weigh the tea in grams, since ounces confused the customers")
    with stdio(cwd=shop) as agent:
        assert told(shop) == ""
        assert "tea by the gram" in agent.call("get_context").text
        eventually(lambda: "Latest commits" in agent.call("get_context").text)
        assert told(shop) == ""


def test_each_client_is_given_only_the_files_that_it_does_not_load(shop):
    names = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONVENTIONS.md", ".claude/rules/a.md", ".cursorrules"]
    write(shop, rules(*names))

    def withheld(*arguments, **event):
        text = told(shop, *arguments, **event)
        return {name for name in names if f"<{name}>" not in text}

    with stdio(cwd=shop):
        assert withheld("claude-code") == {"CLAUDE.md", ".claude/rules/a.md"}
        assert withheld("codex") == {"AGENTS.md"}
        assert withheld("gemini") == {"GEMINI.md"}
        assert withheld("copilot") == {"AGENTS.md", "CLAUDE.md"}
        assert withheld("claude-code", conversation_id="1") == {"AGENTS.md", "CLAUDE.md", ".cursorrules"}
        write(shop, rules("AGENTS.override.md"))
        assert withheld("codex") == set()


@pytest.mark.parametrize(
    "claude_md",
    [
        None,
        "link",
        "@AGENTS.md\n",
        "See @docs/loop.md\n",
        "# Claude\n\n* This rule stands in <AGENTS.md> alone.\n",
    ],
    ids=["absent", "link", "import", "import of an import", "copy"],
)
def test_what_claude_code_loads_under_another_name_is_not_given(shop, claude_md):
    write(shop, rules("AGENTS.md") | {"docs/loop.md": "@../CLAUDE.md\n@../AGENTS.md\n@gone.md\n"})
    if claude_md == "link":
        (shop / "CLAUDE.md").symlink_to("AGENTS.md")
    elif claude_md:
        write(shop, {"CLAUDE.md": claude_md})
    with stdio(cwd=shop):
        assert told(shop) == ""
        assert "<AGENTS.md>" in told(shop, "gemini")


def test_imports_count_from_an_ignored_file_and_a_subfolder_but_not_from_code(shop):
    bank = {"activeContext.md": "# Focus\n\nGift cards.\n", "projectbrief.md": "# Brief\n\nTea for all.\n"}
    write(shop / "memory-bank", bank)
    write(
        shop,
        {
            ".gitignore": "CLAUDE.local.md\n",
            "CLAUDE.local.md": "@memory-bank/projectbrief.md\n\n` @memory-bank/activeContext.md ` imports.\n",
            "web/CLAUDE.md": "@../memory-bank/activeContext.md\n",
        },
    )
    with stdio(cwd=shop):
        at_top = told(shop)
        assert ("Gift cards" in at_top, "Tea for all" in at_top) == (True, False)
        assert told(shop / "web") == ""


def test_a_gateway_leaves_out_the_same(shop):
    write(shop, rules("AGENTS.md", "GEMINI.md") | {"CLAUDE.md": "@AGENTS.md\n@/elsewhere.md\n"})
    with gateway(shop) as url:
        text = told(shop, "claude-code", "--url", url)
    assert ("<GEMINI.md>" in text, "<AGENTS.md>" in text) == (True, False)


@pytest.mark.parametrize(("toolset", "is_given"), [("default", False), ("memexa", True)])
def test_only_an_originals_get_context_repeats_what_its_client_loads(shop, toolset, is_given):
    write(shop, rules("AGENTS.md"))
    codex = Implementation(name="codex-mcp-client", version="1")
    with stdio("--toolsets", toolset, cwd=shop, client_info=codex) as agent:
        assert ("<AGENTS.md>" in agent.call("get_context").text) == is_given


def test_with_much_to_say_it_keeps_to_the_budget_and_asks_for_no_second_briefing(shop):
    write(shop, {"CONVENTIONS.md": "".join(f"# Rule {n}\n\nKeep to rule number {n}.\n\n" for n in range(99))})
    with stdio(cwd=shop) as agent:
        team_memory.fill(agent)
        text = told(shop)
        assert team_memory.HANDOFF in text
        assert team_memory.TASK in text
        assert list(team_memory.DECISIONS)[-1] in text
        assert "left out" in text
        assert [name for name in [*LISTINGS, "max_tokens"] if name in text] == []
        tools = tool_names(["default"])
        listed = json.dumps(lists_for(tools)["tools/list"])
        assert len(listed + instructions_for(tools) + text) <= 12_000

        long_one = agent.call("handoff_write", content="So much is left to do. " * 200).json["id"]
        assert f"lorebank://records/{long_one}" in told(shop)
