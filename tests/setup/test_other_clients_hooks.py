"""The `failure` and `action` hooks in Gemini CLI, Copilot CLI, VS Code, Cursor and Cline."""

import json
import subprocess
from pathlib import Path

import pytest

from lorebank_cli.hooks.events import Event
from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.hooks import hook_edits
from tests.support import eventually
from tests.support.clients import stdio
from tests.support.git import repository
from tests.support.processes import free_port, run

ERROR = "Error: the ledger at port 5432 refused the zqtoken handshake"
FIX = "Renew the token with make login"
COMMAND_RULE, PATH_RULE = "Never push without the checks", "Migrations are never edited by hand"
BUILD, PUSH = "make ledger", "cd . && git push"
NEW_FILE = "migrations/0002.sql"


def call(event, tool, arguments, **more):
    return {"hook_event_name": event, "tool_name": tool, "tool_input": arguments, **more}


def cursor(event, tool, arguments, **more):
    return call(event, tool, arguments, conversation_id="c", **more)


def cline(tool, parameters, result=""):
    about = {"toolName": tool, "parameters": parameters, "result": result}
    return {"hookName": "tool_result", "postToolUse": about}


def gemini_ran(text):
    return call("AfterTool", "run_shell_command", {"command": BUILD}, tool_response={"llmContent": text})


def older_gemini_ran(status, signal="(none)"):
    start = f"Command: {BUILD}\nDirectory: (root)\nOutput: {ERROR}\nError: (none)\nExit Code: {status}"
    return gemini_ran(f"{start}\nSignal: {signal}\nBackground PIDs: (none)\nProcess Group PGID: 7")


def copilot_ran(text):
    return call("PostToolUse", "Bash", {"command": BUILD}, tool_result={"text_result_for_llm": text})


def vscode_ran(text):
    return call("PostToolUse", "run_in_terminal", {"command": BUILD}, tool_response=text)


def cursor_ran(**result):
    return cursor("postToolUse", "Shell", {"command": BUILD}, tool_output=json.dumps(result))


def cursor_failed(kind, **more):
    about = {"error_message": ERROR, "failure_type": kind, **more}
    return cursor("postToolUseFailure", "Shell", {"command": BUILD}, **about)


def cline_ran(text, success):
    results = [{"result": "Error: an unknown zqflag", "success": True}, {"result": text, "success": success}]
    return cline("run_commands", {"commands": json.dumps(["make docs", BUILD])}, json.dumps(results))


FAILURES = [
    ("gemini", gemini_ran(f"<untrusted_context>\nOutput: {ERROR}\nExit Code: 2\nProcess Group PGID: 7\n</u")),
    ("gemini", older_gemini_ran(2, signal=0)),
    ("copilot", copilot_ran(f"{ERROR}\n<shellId: 0 completed with exit code 2>")),
    ("copilot", copilot_ran(f"{ERROR}\n<exited with exit code 2>\nAnother hook's words")),
    ("copilot", vscode_ran(f"{ERROR}\n\nCommand exited with code 2")),
    ("copilot", vscode_ran(f"{ERROR}\n\nCommand exited with code 2\n\n<PreToolUse-context>\nWords")),
    ("cursor", cursor_failed("error")),
    ("cursor", cursor_ran(exitCode=2, stderr=ERROR)),
    ("cline", cline_ran(f"[Command exited with code 2]\n{ERROR}", False)),
    (
        "cline",
        cline("execute_command", {"command": BUILD}, f"Command failed with exit code 2.\nOutput:\n{ERROR}"),
    ),
]


def error_lines(event):
    return Event.parse(json.dumps(event).encode(), "/").error_lines


@pytest.mark.parametrize("event", [event for _, event in FAILURES])
def test_a_failure_is_its_output_without_the_clients_own_words(event):
    assert error_lines(event) == [ERROR]


@pytest.mark.parametrize(
    "event",
    [
        gemini_ran(f"Output: Exit Code: 1\n{ERROR}\nProcess Group PGID: 7"),
        gemini_ran("Output: (empty)\nExit Code: 1\nProcess Group PGID: 7"),
        gemini_ran(f"Output: {ERROR}\nExit Code: 1\nSignal: 9\nProcess Group PGID: 7"),
        gemini_ran(f"Command was cancelled by user before it could complete.\n{ERROR}"),
        older_gemini_ran(0),
        older_gemini_ran("(none)"),
        older_gemini_ran("9" * 900),
        copilot_ran(f"{ERROR}\n<exited with exit code 1>\n<shellId: 0 completed with exit code 0>"),
        copilot_ran(ERROR),
        vscode_ran(f"Starting\nCommand exited with code 1\n{ERROR}"),
        vscode_ran(f"{ERROR}\n\nCommand exited with code 130"),
        vscode_ran("Command produced no output\n\nCommand exited with code 1"),
        cursor_ran(exitCode=0, output=ERROR),
        cursor_failed("timeout"),
        cursor_failed("permission_denied"),
        cursor_failed("error", is_interrupt=True),
        cursor_failed("error", tool_name="Read", tool_input={"file_path": "a.py"}),
        cline_ran(f"[Command exited with code 1]\n{ERROR}", True),
        cline_ran(f"[Terminal closed while the command was running]\n{ERROR}", False),
        cline("run_commands", {"commands": json.dumps([BUILD])}, "[object Object]"),
    ],
)
def test_without_a_status_of_failure_or_without_output_there_is_no_error(event):
    assert error_lines(event) == []


@pytest.fixture
def told(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LOREBANK_HOOK_SECONDS", "60")
    repository(shop := tmp_path / "shop", files={"README.md": "# Shop"})

    def told(client, event, session):
        given = json.dumps({"cwd": str(shop), "session_id": str(session), **event})
        done = run("hook", "--client", client, shop, input=given)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None

    with stdio(shop) as agent:
        agent.call("log_bug", description="The ledger does not build", error=ERROR, solution=FIX)
        agent.call("memory_write", content=COMMAND_RULE, commands=["git push"])
        agent.call("memory_write", content=PATH_RULE, applies_to=["migrations/**"])
        eventually(agent.is_settled)
        yield told


def context_in(client, answer):
    if client in ("cursor", "cline"):
        return answer["additional_context" if client == "cursor" else "contextModification"]
    return answer["hookSpecificOutput"]["additionalContext"]


def test_each_client_is_told_the_fix(told):
    for session, (client, event) in enumerate(FAILURES):
        assert FIX in context_in(client, told(client, event, session)), event


def test_a_command_is_held_once_in_the_form_of_the_client_that_runs_the_hook(told):
    push = {"command": PUSH}
    gemini = "gemini", call("BeforeTool", "run_shell_command", push)
    reason = told(*gemini, "first")["reason"]
    assert COMMAND_RULE in reason
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    nested = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
    cursors = {"permission": "deny", "agent_message": reason, "user_message": reason}
    holds = [
        (*gemini, {"decision": "deny", "reason": reason}),
        ("copilot", call("PreToolUse", "Bash", push), nested | denial),
        ("claude-code", call("PreToolUse", "run_in_terminal", push), nested),
        ("cursor", cursor("preToolUse", "Shell", push), cursors),
        ("claude-code", cursor("preToolUse", "Shell", push), cursors),
    ]
    for session, (client, event, answer) in enumerate(holds):
        assert [told(client, event, session) for _ in range(2)] == [answer, None]


def test_cline_is_never_told_that_a_command_was_held(told):
    about = {"toolName": "run_commands", "parameters": {"commands": json.dumps([PUSH])}}
    assert told("cline", {"hookName": "PreToolUse", "preToolUse": about, **about}, "s") is None
    assert told("cline", {"hookName": "PostToolUse", "postToolUse": about}, "s") is None


def test_a_rule_that_would_be_lost_before_an_edit_comes_after_it(told):
    patch = f"*** Begin Patch\n*** Add File: {NEW_FILE}\n+a\n*** End Patch"
    edits = [
        ("gemini", "write_file", {"file_path": NEW_FILE}),
        ("gemini", "run_shell_command", {"command": "touch 0002.sql", "dir_path": "migrations"}),
        ("copilot", "Write", {"path": NEW_FILE}),
        ("copilot", "Edit", patch),
        ("copilot", "multi_replace_string_in_file", {"replacements": [{"filePath": NEW_FILE}]}),
        ("cursor", "Write", {"file_path": NEW_FILE}),
    ]
    for session, (client, *edit) in enumerate(edits):
        before, after = ("BeforeTool", "AfterTool") if client == "gemini" else ("PreToolUse", "PostToolUse")
        assert told(client, call(before, *edit), session) is None
        assert PATH_RULE in context_in(client, told(client, call(after, *edit), session)), edit
    edit = "Write", {"file_path": NEW_FILE}
    assert told("claude-code", cursor("preToolUse", *edit), "s") is None
    assert PATH_RULE in context_in("cursor", told("cursor", cursor("postToolUse", *edit), "s"))
    assert PATH_RULE in context_in("cline", told("cline", cline("editor", {"path": NEW_FILE}), "t"))


@pytest.mark.parametrize(
    ("client", "event"), [("gemini", "BeforeTool"), ("copilot", "PreToolUse"), ("cursor", "preToolUse")]
)
def test_a_command_passes_in_silence_while_the_server_is_down(home, client, event):
    given = json.dumps(call(event, "Shell", {"command": PUSH}, session_id="s"))
    done = run("hook", "--client", client, "--url", f"http://127.0.0.1:{free_port()}", input=given)
    assert (done.stdout, done.stderr) == ("", "")


def installed(client, kinds, program="/bin/lorebank"):
    edit = next(hook_edits(Client(client, client, True, [], hooks=Path("hooks")), str(program), kinds))
    return edit.rewrite("")


@pytest.mark.parametrize(
    ("client", "kind", "matchers"),
    [
        ("gemini", "failure", {"AfterTool": "run_shell_command"}),
        (
            "gemini",
            "action",
            {"BeforeTool": "run_shell_command", "AfterTool": "run_shell_command|write_file|replace"},
        ),
        ("vscode", "failure", {"PostToolUse": None}),
        ("vscode", "action", {"PreToolUse": "bash|powershell|run_in_terminal", "PostToolUse": None}),
        ("cursor", "failure", {"postToolUseFailure": "Shell", "postToolUse": "Shell"}),
        ("cursor", "action", {"preToolUse": "Shell", "postToolUse": "Shell|Write"}),
    ],
)
def test_each_kind_brings_its_own_events(client, kind, matchers):
    hooks = json.loads(installed(client, [kind]))["hooks"]
    assert {event: each.get("matcher") for event, [each] in hooks.items() if "Comp" not in event} == matchers


@pytest.mark.parametrize(("kind", "is_wanted"), [("failure", True), ("action", True), ("prompt", False)])
def test_clines_one_script_serves_each_kind_that_it_can(kind, is_wanted):
    assert bool(installed("cline", [kind])) == is_wanted


@pytest.mark.parametrize(("client", "event"), [("gemini", "BeforeTool"), ("copilot-cli", "PreToolUse")])
def test_a_client_that_fails_closed_is_not_stopped_by_a_program_that_is_gone(tmp_path, client, event):
    [entry] = json.loads(installed(client, ["action"], tmp_path / "gone/lorebank"))["hooks"][event]
    done = subprocess.run(["sh", "-c", entry.get("hooks", [entry])[0]["command"]], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
