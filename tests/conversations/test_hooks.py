"""What hooks say on a prompt and on a file, and how `configure` installs them."""

import json
import os
import pty
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import LOREBANK, eventually, write
from tests.support.clients import stdio
from tests.support.git import commit
from tests.support.processes import run
from tests.support.transcripts import Turn, codex

PROMPT = "Customers are billed twice when the payment request times out"
SOLVED = Turn("Why are customers billed twice after a payment timeout?", "The retry had no idempotency key.")
RULE = '---\napplyTo: "{}"\n---\n{}\n'


@pytest.fixture
def agent(home, shop, monkeypatch):
    """The client's own server, which the hooks share."""
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    codex(home, shop, [SOLVED])
    rules = {
        "rules/pay.md": RULE.format("src/pay*.py", "Amounts are whole cents, and never floats."),
        "rules/all.md": RULE.format("**", "Be kind."),
    }
    commit(shop, {**rules, "src/tax.py": "", "src/index.py": "", "docs/pay.py": ""})
    with stdio(shop, "--conversations") as agent:
        eventually(lambda: agent.finds("idempotency") and agent.is_settled())
        yield agent


def told(shop, event, *flags, client=()):
    output = run(
        "hook", *client, shop, "--conversations", *flags, input=json.dumps({"cwd": str(shop), **event})
    ).stdout
    return (
        json.loads(output)
        if client and output
        else output and json.loads(output)["hookSpecificOutput"]["additionalContext"]
    )


def prompt(text=PROMPT, session="s1"):
    return {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}


def reading(path, session="s1", tool="Read"):
    return {
        "hook_event_name": "PostToolUse",
        "session_id": session,
        "tool_name": tool,
        "tool_input": {"file_path": str(path)},
    }


def test_a_prompt_brings_a_strong_hit_once_and_otherwise_nothing(shop, agent):
    with ThreadPoolExecutor(2) as threads:
        silent, text = sorted(threads.map(lambda _: told(shop, prompt()), range(2)))
    assert not silent
    assert "lorebank://conversations/c1/1" in text
    assert "no idempotency key" in text
    assert told(shop, prompt(session="s2")) == text
    for quiet in (prompt(), prompt("Rename the logo file", "s3"), prompt("yes", "s3"), prompt(session="c1")):
        assert told(shop, quiet) == ""
    assert told(shop, prompt(session="s4"), "--hooks", "start,file") == ""


def test_it_says_at_most_three_things_in_1200_characters_and_nothing_of_the_briefing(shop, agent):
    for number in range(5):
        agent.call("memory_write", content=f"Cause {number} of it is this. {PROMPT}. " * 12)
    text = told(shop, prompt())
    assert len(text) <= 1200
    assert 1 <= text.count("\n\n") <= 3
    assert "Cause 4" in told(shop, {"hook_event_name": "SessionStart", "session_id": "s2"})
    assert told(shop, prompt(session="s2")) == ""


def test_reading_a_file_brings_its_rules_and_records_once(shop, agent):
    agent.call("log_bug", description="Rounding loses a cent", file="src/pay.py")
    for content in ("docs/pay.py is generated", "Every index.py has a banner", "tax.py is frozen"):
        agent.call("memory_write", content=content)
    text = told(shop, reading(shop / "src/pay.py"))
    assert "whole cents" in text
    assert "Rounding loses" in text
    assert not [each for each in ("Be kind", "generated", "frozen") if each in text]
    assert "frozen" in told(shop, reading(shop / "src/tax.py"))
    for quiet in (
        reading(shop / "src/pay.py"),
        reading(shop / "src/index.py"),
        reading(shop / "src/pay.py", "s2", "Grep"),
    ):
        assert told(shop, quiet) == ""
    by_command = reading("", "s3", "Bash") | {"tool_input": {"command": "cd . && sed -n '1,9p' src/pay.py"}}
    assert "whole cents" in told(shop, by_command)


def test_the_briefing_comes_once_and_again_after_compaction(shop, agent):
    starts = [
        {"session_id": "s1", "source": source}
        for source in ("startup", "startup", "resume", "compact", "compact")
    ]
    assert [bool(told(shop, each)) for each in starts] == [True, False, False, True, False]


def test_each_client_is_answered_in_its_own_form(shop, agent):
    file = str(shop / "src/pay.py")
    events = {
        "gemini": {
            "hook_event_name": "AfterTool",
            "tool_name": "read_file",
            "tool_input": {"file_path": file},
        },
        "copilot": {
            "hookEventName": "PostToolUse",
            "toolName": "view",
            "toolArgs": json.dumps({"path": file}),
        },
        "cursor": {"hook_event_name": "postToolUse", "tool_name": "Read", "tool_input": {"file_path": file}},
        "cline": {
            "hookName": "tool_result",
            "postToolUse": {"toolName": "read_file", "parameters": {"path": file}},
        },
    }
    gemini, copilot, cursor, cline = (
        told(shop, event, client=("--client", name)) for name, event in events.items()
    )
    text = cursor["additional_context"]
    assert "whole cents" in text
    assert gemini == {"hookSpecificOutput": {"hookEventName": "AfterTool", "additionalContext": text}}
    assert copilot["additionalContext"] == copilot["hookSpecificOutput"]["additionalContext"] == text
    assert cline == {"cancel": False, "contextModification": text}


@pytest.mark.parametrize(
    "event",
    [
        prompt(),
        prompt(["odd"]),
        prompt("\ud83d cut short here"),
        {"hook_event_name": "PreToolUse"},
        reading(__file__),
    ],
)
def test_it_gives_up_in_silence_on_a_server_that_hangs(event):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = run("hook", "--url", f"http://127.0.0.1:{silent.getsockname()[1]}", input=json.dumps(event))
    assert (done.stdout, done.stderr) == ("", "")


USUAL_EVENTS = {"SessionStart", "PostToolUse", "UserPromptSubmit", "PreCompact"}
HOOK_FILES = {
    "claude-code": (".claude/settings.json", {*USUAL_EVENTS, "PreToolUse", "PostToolUseFailure"}),
    "codex": (".codex/hooks.json", {*USUAL_EVENTS, "PreToolUse"}),
    "gemini": (
        ".gemini/settings.json",
        {"SessionStart", "BeforeTool", "AfterTool", "BeforeAgent", "PreCompress"},
    ),
    "vscode": (".copilot/hooks/lorebank.json", {*USUAL_EVENTS, "PreToolUse"}),
    "copilot-cli": (".copilot/hooks/lorebank.json", {*USUAL_EVENTS, "PreToolUse"}),
    "cursor": (
        ".cursor/hooks.json",
        {"sessionStart", "preToolUse", "postToolUse", "postToolUseFailure", "preCompact"},
    ),
}


@pytest.mark.parametrize("client", HOOK_FILES)
def test_configure_installs_the_kinds_asked_for_and_takes_them_out(home, shop, client):
    path, events = home / HOOK_FILES[client][0], HOOK_FILES[client][1]
    run("configure", shop, "--client", client, "--yes")
    assert json.loads(path.read_text())["hooks"].keys() == events
    assert "nothing to change" in run("configure", shop, "--client", client, "--yes").stdout
    run("configure", shop, "--client", client, "--hooks", "start", "--yes")
    assert [each.lower() for each in json.loads(path.read_text())["hooks"]] == ["sessionstart"]
    run("configure", "--client", client, "--remove", "--yes")
    assert not path.exists() or "hook" not in path.read_text()


def test_clines_hook_is_a_script_and_the_users_own_stay(home, shop, agent):
    own, unheard = "#!/bin/sh\ndate\n", "#!/bin/sh\nexec /bin/lorebank hook --client cline\n"
    hooks = write(home / "Documents/Cline/Hooks", {"TaskStart": unheard, "UserPromptSubmit": own})
    run("configure", shop, "--client", "cline", "--conversations", "--yes")
    assert {each.name for each in hooks.iterdir()} == {"PostToolUse", "UserPromptSubmit"}
    call = {"toolName": "read_files", "parameters": {"files": json.dumps([{"path": f"{shop}/src/pay.py"}])}}
    event = {"hookName": "PostToolUse", "taskId": "1", "workspaceRoots": [str(shop)], "postToolUse": call}
    output = subprocess.check_output(hooks / "PostToolUse", input=json.dumps(event), text=True)
    assert "whole cents" in json.loads(output)["contextModification"]
    run("configure", "--client", "cline", "--remove", "--yes")
    assert [each.read_text() for each in hooks.iterdir()] == [own]
    write(hooks, {"PostToolUse": own})
    run("configure", shop, "--client", "cline", "--yes")
    assert (hooks / "PostToolUse").read_text() == own


@pytest.mark.parametrize(
    ("flags", "typed", "is_on"), [([], b"y\ny\n", True), ([], b"\ny\n", False), (["--yes"], b"y\n", False)]
)
def test_configure_asks_about_conversations_and_yes_alone_is_no(home, shop, flags, typed, is_on):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    subprocess.run(
        [LOREBANK, "configure", shop, "--client", "claude-code", *flags], stdin=terminal, check=True
    )
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert ("--conversations" in (home / ".claude.json").read_text()) == is_on


def test_a_container_gets_the_transcripts_read_only_and_only_the_start_hook(home, shop):
    codex(home, shop, [SOLVED])
    run("configure", shop, "--client", "claude-code", "--docker", "--conversations", "--yes")
    args = json.loads((home / ".claude.json").read_text())["mcpServers"]["lorebank"]["args"]
    inside = args[args.index("--conversation-path") + 1]
    assert f"type=bind,src={home}/.codex/sessions,dst={inside},ro" in args
    assert list(json.loads((home / ".claude/settings.json").read_text())["hooks"]) == ["SessionStart"]
