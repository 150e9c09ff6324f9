"""Each client's events, written after its source or its maker's description, and what the hook answers."""

import json
import os
import pty
import subprocess
import sys

import pytest

from lorebank_cli import quick_hook
from lorebank_cli.hooks.events import Event
from lorebank_cli.hooks.hearing import is_own_rule
from lorebank_core.system import local_service
from tests.support import LOREBANK, eventually, write
from tests.support.clients import stdio
from tests.support.git import repository, worktree
from tests.support.processes import free_port, run

RULE = "Amounts are whole cents, and never floats."
DECISION = "Refunds in pay.py always go back to the card that was charged"
START = {"hook_event_name": "SessionStart"}
READ = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "pay.py"}}


def rule(text):
    return f"---\napplyTo: pay.py\n---\n{text}\n"


@pytest.fixture
def code(home, tmp_path):
    files = {"pay.py": "", "rules.md": rule(RULE), ".claude/rules/own.md": rule("Claude has this already.")}
    repository(tmp_path / "code/shop", files=files)
    repository(tmp_path / "code/blog", files={"README.md": "# Blog"})
    return tmp_path / "code"


@pytest.fixture
def agent(code, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    with stdio(code) as agent:
        agent.call("add_decision", decision=DECISION, project="shop")
        eventually(agent.is_settled)
        yield agent


@pytest.fixture
def told(code, agent):
    def told(client, event, *flags, folder=code / "shop", **more):
        given = json.dumps({"cwd": str(folder), "session_id": client, **event, **more})
        done = run("hook", "--client", client, code, *flags, input=given)
        assert done.stderr == ""
        return done.stdout

    return told


def test_a_rule_may_be_in_another_format(code, agent, told):
    write(code / "shop", {"tax.org": "#+applyTo: pay.py\n* Tax\nAlways round zqtax down.\n"})
    eventually(lambda: agent.finds("zqtax", project="shop") and agent.is_settled())
    assert "Always round zqtax down." in told("claude-code", READ)


def test_a_worktree_in_a_clients_folder_gets_its_rules_but_not_the_clients_own(code, told):
    for client, folder in (("claude-code", ".claude/worktrees/tax"), ("cursor", ".cursor/worktrees/vat")):
        inside = worktree(code / "shop", code / "shop" / folder)
        text = told(client, READ, folder=inside)
        assert RULE in text
        assert ("Claude has this" in text) == (client == "cursor")


@pytest.mark.parametrize(
    ("client", "own", "other"),
    [
        ("claude-code", r"C:\shop\.claude\rules\a.md", "/shop/.claude/notes/a.md"),
        ("cursor", "/shop/.cursor/rules/web/a.mdc", "/ann/.cursor/worktrees/shop/x/a.mdc"),
        ("copilot", "/shop/.github/instructions/a.instructions.md", "/acme/.github/docs/a.md"),
        ("cline", "/shop/.clinerules/a.md", "/ann/.cline/worktrees/1/shop/a.md"),
        ("cline", "/shop/.cline/rules/a.md", "/shop/.claude/rules/a.md"),
    ],
)
def test_only_the_rules_that_a_client_loads_are_its_own(client, own, other):
    assert (is_own_rule(client, own), is_own_rule(client, other)) == (True, False)


@pytest.mark.slow
def test_a_rule_is_said_again_once_the_agent_has_forgotten_it(told):
    resume = START | {"source": "resume"}
    for client, keeps, forgets in (
        ("claude-code", resume, START | {"source": "compact"}),
        ("codex", {"hook_event_name": "PreCompact", "agent_id": "helper"}, START | {"source": "clear"}),
        ("cursor", {"hook_event_name": "stop"}, {"hook_event_name": "preCompact"}),
        ("gemini", {"hook_event_name": "PreCompress", "trigger": "auto"}, resume),
    ):
        assert RULE in told(client, READ)
        told(client, keeps)
        assert told(client, READ) == "", keeps
        told(client, forgets)
        assert RULE in told(client, READ), forgets
    # Neither of these brings a briefing.
    for forgets in (resume, {"hook_event_name": "PreCompress", "trigger": "manual"}):
        assert told("gemini", forgets, "--hooks", "file") == ""
        assert RULE in told("gemini", READ), forgets


def test_a_compaction_forgets_the_briefing_and_brings_at_most_one(told):
    compaction = {"hook_event_name": "PreCompact"}
    assert DECISION in told("codex", START)
    assert DECISION not in told("codex", READ)
    assert told("codex", compaction) == ""
    assert DECISION in told("codex", READ)
    for _ in range(2):
        told("codex", compaction)
        assert [bool(told("codex", START, source=each)) for each in ("resume", "compact")] == [True, False]


def test_geminis_own_compression_is_seen_in_its_transcript(told, tmp_path):
    def is_said_after(line):
        with (tmp_path / "session.jsonl").open("a") as transcript:
            transcript.write(json.dumps(line, separators=(",", ":")) + "\n")
        return RULE in told("gemini", READ, hook_event_name="AfterTool", transcript_path=transcript.name)

    def summary(text):
        return {"type": "user", "content": [{"text": f"<state_snapshot>{text}</state_snapshot>"}]}

    assert is_said_after({"sessionId": "gemini"})
    assert not is_said_after(summary("Only quoted"))
    assert is_said_after({"$set": {"messages": [summary("First")]}})
    assert not is_said_after({"$set": {"messages": [summary("First"), {"content": "Masked output"}]}})
    assert is_said_after({"$set": {"messages": [summary("Second")]}})


def test_what_a_client_drops_does_not_count_as_said(told):
    for client, event in (
        ("gemini", START | {"source": "clear"}),
        ("cursor", {"hook_event_name": "sessionStart", "conversation_id": "cursor"}),
        ("copilot", {"hook_event_name": "UserPromptSubmit", "prompt": DECISION}),
    ):
        assert DECISION in told(client, event)
        assert DECISION in told(client, READ)
    assert told("cline", {"hookName": "TaskStart"}) == ""
    assert told("cline", {"hookName": "UserPromptSubmit", "prompt": DECISION}) == ""
    assert DECISION in told("cline", READ)


@pytest.mark.parametrize(
    ("tool", "parameters"),
    [
        ("read_files", {"files": '[{"path": "a b.py", "start_line": 1}, {"path": "gone.py"}]'}),
        ("read_files", {"files": '{"filePath": "a b.py"}'}),
        ("read_files", {"file_paths": '["a b.py"]'}),
        ("read_files", {"paths": "a b.py"}),
        ("read_files", {"0": '{"file_path": "a b.py"}'}),
        ("run_commands", {"commands": json.dumps(["ls", "cat 'a b.py'"])}),
        ("run_commands", {"command": 'head -n 5 "a b.py" | wc'}),
        ("run_commands", {"command": r"cat a\ b.py"}),
    ],
)
def test_clines_parameters_are_strings_of_json(tmp_path, tool, parameters):
    write(tmp_path, {"a b.py": ""})
    given = {"workspaceRoots": [str(tmp_path)], "postToolUse": {"toolName": tool, "parameters": parameters}}
    assert Event.parse(json.dumps(given).encode(), "/").call.files_read == [str(tmp_path / "a b.py")]


def test_gemini_reads_many_files_at_once(tmp_path):
    names = [f"{number}.py" for number in range(5)]
    write(tmp_path, dict.fromkeys(names, ""))
    given = {"cwd": str(tmp_path), "tool_name": "read_many_files", "tool_input": {"include": names}}
    assert Event.parse(json.dumps(given).encode(), "/").call.files_read == [
        str(tmp_path / name) for name in names
    ]


def test_the_start_is_silent_outside_every_project_and_names_those_below(code, agent, told, tmp_path, home):
    taxes = write(tmp_path / "taxes", {"2026.txt": ""})
    assert told("codex", START, folder=taxes) == ""
    with stdio(code, env={"CLAUDE_PROJECT_DIR": str(taxes)}) as outside:
        assert "for you alone" in outside.call("memory_write", content="The return is due in May").notices
    assert told("codex", START, folder=taxes) == ""
    for folder in (code, home):
        output = json.loads(told("codex", START, folder=folder, session_id=folder.name))
        _, line = output["hookSpecificOutput"]["additionalContext"].split("\n\n")
        assert line.endswith("`project` chooses one. The projects are: blog, shop.")


def test_only_a_terminal_is_told_why_there_is_no_answer(home, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    line = ["hook", "--client", "gemini", "--url", f"http://127.0.0.1:{(port := free_port())}"]
    event = json.dumps({"hook_event_name": "BeforeAgent", "prompt": DECISION})
    done = run(*line, input=event)
    assert (done.stdout, done.stderr) == ("", "")
    screen, terminal = pty.openpty()
    subprocess.run([LOREBANK, *line], input=event, text=True, stderr=terminal, check=True)
    os.close(terminal)
    assert str(port) in os.read(screen, 4096).decode()
    os.close(screen)


def modules_imported_by_hook(code, event):
    given = json.dumps({"cwd": str(code / "shop"), "session_id": "quick", **event})
    line = [sys.executable, "-X", "importtime", LOREBANK, "hook", code]
    done = subprocess.run(line, input=given, capture_output=True, text=True, check=True)
    return done.stdout, {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}


def test_after_a_conversations_first_hook_the_resident_answers_and_nothing_is_imported(code, agent):
    assert quick_hook.VERSION == local_service.VERSION
    assert "click" in modules_imported_by_hook(code, START)[1]
    for event, is_told in ((READ, True), (READ, False), ({"hook_event_name": "Stop"}, False)):
        text, modules = modules_imported_by_hook(code, event)
        assert (RULE in text) == is_told
        assert not modules & {"click", "json", "lorebank_core"}
    # The resident does not know another conversation, so that one reads its own settings.
    text, modules = modules_imported_by_hook(code, READ | {"session_id": "other"})
    assert RULE in text
    assert "click" in modules


def test_the_short_way_is_not_taken_through_a_folder_that_others_may_write(
    code, agent, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    modules_imported_by_hook(code, START)
    [folder] = tmp_path.glob("lorebank-hooks-*")
    folder.chmod(0o777)
    text, modules = modules_imported_by_hook(code, READ)
    assert RULE in text
    assert "click" in modules
