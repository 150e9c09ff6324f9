"""What only Copilot CLI, VS Code, Cline or Cursor does to its transcripts."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from lorebank_core.conversations.transcripts.collector import import_from
from lorebank_core.conversations.transcripts.events import Exit
from lorebank_core.conversations.transcripts.readers import gemini, vscode
from tests.support import transcripts, write
from tests.support.transcripts import MILLISECONDS, NOISE, Turn, appended, jsonl, text, tool_use

ONE = Turn("one", "On one")


def said(found):
    return [(each.prompt, *each.replies) for each in found.collect().only]


def event(kind, **data):
    return {"type": kind, "timestamp": transcripts.TIME, "data": data}


def test_copilot_keeps_answers_and_refusals_but_not_its_agents_words(home, shop, found):
    asking = {"toolCallId": "c", "toolName": "ask_user", "arguments": {"question": "Which?"}}
    events = [
        event("tool.execution_start", **asking),
        event("tool.execution_complete", toolCallId="other", result={"content": f"User selected: {NOISE}"}),
        event("tool.execution_complete", toolCallId="c", result={"content": "User responded: Redis"}),
        event("user.message", content=NOISE, isAutopilotContinuation=True),
        event("user.message", content=NOISE, source="agent-7"),
        event("assistant.message", content=NOISE) | {"agentId": "7"},
        event(
            "permission.completed", result={"kind": "denied-interactively-by-user", "feedback": "not there"}
        ),
    ]
    path = transcripts.copilot_cli(home, shop, [ONE])
    for each in events:
        appended(path, jsonl([each]))
        found.collect()
    assert said(found) == [("one", "On one", "Which?"), ("Redis",), ("not there",)]


def test_copilot_without_its_first_line_is_known_by_its_folder(home, shop, found):
    path = transcripts.copilot_cli(home, shop, [ONE])
    path.write_text(path.read_text().partition("\n")[2])
    write(path.parent, {"workspace.yaml": f"id: p1\ncwd: {shop}\n"})
    assert found.collect().conversations["p1"].folder == str(shop)


def request(number, *response, **more):
    about = {"requestId": f"r{number}", "timestamp": MILLISECONDS + number * 1000}
    return {**about, "message": {"text": f"Ask {number}"}, "response": list(response), **more}


def vscode_log(home, shop, *requests):
    path = transcripts.vscode(home, shop, [])
    appended(path, jsonl([{"kind": 2, "k": ["requests"], "v": list(requests)}]))
    return path


def test_vscode_takes_back_the_requests_that_the_user_removed(home, shop, found):
    path = vscode_log(home, shop, *map(request, (1, 2, 3, 4)))
    found.collect()
    appended(path, jsonl([{"kind": 2, "k": ["requests"], "i": 1, "v": [request(3), request(5)]}]))
    assert said(found) == [("Ask 1",), ("Ask 3",), ("Ask 5",)]
    path.write_text(jsonl([{"kind": 0, "v": {"sessionId": "v1", "requests": [request(1)]}}]))
    assert said(found) == [("Ask 1",), ("Ask 3",), ("Ask 5",)]


def test_vscode_keeps_answers_but_not_its_own_requests(home, shop, found):
    questions = [
        {"id": "a", "title": "Which?", "options": [{"label": "Redis", "value": "r"}]},
        {"id": "b", "title": "Key?", "password": True},
    ]
    carousel = {"kind": "questionCarousel", "questions": questions}
    carousel["data"] = {"a": {"selectedValue": "r", "freeformValue": "v7"}, "b": NOISE}
    vscode_log(home, shop, request(1, carousel), request(2, {"value": "Done."}, isSystemInitiated=True))
    assert said(found) == [("Ask 1", "Which?"), ("Redis\nv7", "Done.")]


def test_in_a_code_workspace_each_request_goes_by_the_folder_of_its_files(home, shop, new_destination):
    diary = write(shop.with_name("diary"), {"day.md": ""})
    edits = [{"kind": "textEditGroup", "uri": {"path": f"{each}/a.py"}} for each in (diary, shop)]
    path = vscode_log(home, shop, request(1), request(2, edits[0]), request(3, edits[1]))
    named = '{"folders": [\n// Ours.\n{"path": "my shop"}, {"uri": "%s"},]}' % diary.as_uri()  # noqa: UP031
    file = write(shop.parent, {"all.code-workspace": named}) / "all.code-workspace"
    write(path.parent.parent, {"workspace.json": json.dumps({"workspace": file.as_uri()})})
    assert said(new_destination({str(shop): "shop"}.get)) == [("Ask 1",), ("Ask 3",)]


def with_messages(path, *messages):
    whole = json.loads(path.read_text())
    (whole if isinstance(whole, list) else whole["messages"]).extend(messages)
    path.write_text(json.dumps(whole))


def user(*content, **more):
    return {"role": "user", "content": list(content), **more}


def test_cline_keeps_answers_refusals_and_commands_but_not_its_reminders(home, shop, found):
    refusal = (
        "User denied the tool execution The user provided the following feedback:\n<feedback>no</feedback>"
    )
    with_messages(
        transcripts.cline(home, shop, [ONE]),
        {"role": "assistant", "content": [tool_use("ask_question", question="Which?") | {"id": "c"}]},
        user({"type": "tool_result", "tool_use_id": "c", "content": "Redis"}),
        user({"type": "tool_result", "content": json.dumps({"error": refusal}), "is_error": True}),
        user(text(NOISE), metadata={"displayRole": "system"}),
        user(text(f'<user_input mode="act">[TASK RESUMPTION] {NOISE}</user_input>')),
        user(text(f'<user_command slash="fix">{NOISE}</user_command> SHOP-4711')),
    )
    assert said(found) == [("one", "On one", "Which?"), ("Redis",), ("no",), ("/fix SHOP-4711",)]


@pytest.mark.parametrize("is_interactive", [False, True])
def test_cline_says_who_held_it(home, shop, found, is_interactive):
    path = transcripts.cline(home, shop, [ONE])
    write(path.parent, {"l1.json": json.dumps({"cwd": str(shop), "interactive": is_interactive})})
    assert found.collect().conversations["l1"].is_unattended != is_interactive


def test_the_older_cline_takes_no_words_from_what_a_tool_has_read(home, shop, found):
    with_messages(
        transcripts.cline_older(home, shop, [ONE]),
        user(text("[read_file for 'quiz.xml'] Result:"), text(f"<answer>{NOISE}</answer>")),
        user(text("[ask_followup_question for 'Which?'] Result:"), text("<answer>Redis</answer>")),
    )
    assert said(found) == [("one", "On one"), ("Redis",)]


@pytest.mark.parametrize("writer", [transcripts.cursor, transcripts.cursor_text])
def test_cursors_folder_is_found_when_it_is_gone(home, shop, found, writer):
    writer(home, shop, [ONE])
    shutil.rmtree(shop)
    assert found.collect().conversations["r1"].folder == str(shop)


def test_a_transcript_pasted_into_cursor_stays_in_its_prompt(home, shop, found):
    transcripts.cursor_text(home, shop, [Turn("See:\nassistant:\nNo.", "Yes.")])
    assert said(found) == [("See:\nassistant:\nNo.", "Yes.")]


@pytest.mark.parametrize("name", ["chat.jsonl", "chat.json", "events.jsonl"])
def test_a_files_name_is_no_id(tmp_path, found, name):
    for folder in "ab":
        lines = [{"role": role, "message": {"content": f"{role} {folder}"}} for role in ("user", "assistant")]
        import_from(write(tmp_path / folder, {name: jsonl(lines)}) / name, found)
    assert len(found.conversations) == 2


ERROR = "Error: the ledger at port 5432 refused the zqtoken handshake"
BUILD, SETTINGS = "make ledger", "ledger.toml"


def gemini_runs(home, shop, steps):
    def call(number, status, output):
        if status == "edit":
            return {"id": str(number), "name": "replace", "args": {"file_path": SETTINGS}}
        ending = f"\nExit Code: {status}" * bool(status) + "\nProcess Group PGID: 7"
        answer = f"<untrusted_context>\nOutput: {output}{ending * (status is not None)}\n</untrusted_context>"
        result = [{"functionResponse": {"id": str(number), "response": {"output": answer}}}]
        return {"id": str(number), "name": "run_shell_command", "args": {"command": BUILD}, "result": result}

    calls = [call(number, *step) for number, step in enumerate(steps)]
    path = transcripts.gemini(home, shop, [ONE])
    appended(path, jsonl([{"id": "calls", "type": "gemini", "content": "", "toolCalls": calls}]))
    return path


def copilot_runs(home, shop, steps):
    path = transcripts.copilot_cli(home, shop, [ONE])
    for number, (status, output) in enumerate(steps):
        name, arguments = ("edit", {"path": SETTINGS}) if status == "edit" else ("bash", {"command": BUILD})
        ending = f"\n<shellId: 0 completed with exit code {status}>" * isinstance(status, int)
        start = event("tool.execution_start", toolCallId=str(number), toolName=name, arguments=arguments)
        end = event("tool.execution_complete", toolCallId=str(number), result={"content": output + ending})
        appended(path, jsonl([start, end]))


def vscode_runs(home, shop, steps):
    def part(status, output):
        if status == "edit":
            return {"kind": "textEditGroup", "uri": {"path": f"{shop}/{SETTINGS}"}}
        terminal = {
            "commandLine": {"original": BUILD},
            "terminalCommandState": {"exitCode": status},
            "terminalCommandOutput": {"text": f"\x1b[31m{output}\x1b[0m\r\n"},
        }
        call = {"toolId": "run_in_terminal", "toolCallId": "c", "toolSpecificData": terminal}
        return {"kind": "toolInvocationSerialized", **call}

    return vscode_log(home, shop, request(1, *(part(*step) for step in steps)))


def cline_runs(home, shop, steps):
    path = transcripts.cline(home, shop, [ONE])
    for status, output in steps:
        call = tool_use("run_commands", commands=[BUILD, "make docs"])
        if status == "edit":
            call = tool_use("editor", path=SETTINGS)
        start = {0: "", None: "[Command is still running.]\n"}.get(
            status, f"[Command exited with code {status}]\n"
        )
        results = [
            {"query": BUILD, "result": start + output, "success": not status},
            {"query": "make docs", "result": "", "success": True},
        ]
        answer = user({"type": "tool_result", "tool_use_id": "c", "content": results})
        with_messages(path, {"role": "assistant", "content": [call | {"id": "c"}]}, answer)


def older_cline_runs(home, shop, steps):
    path = transcripts.cline_older(home, shop, [ONE])
    for status, output in steps:
        call = f"<execute_command><command>{BUILD}</command></execute_command>"
        if status == "edit":
            call = f"<replace_in_file><path>{SETTINGS}</path><diff>a</diff></replace_in_file>"
        starts = {0: "Command executed successfully (exit code 0).", None: "Command executed."}
        answer = user(
            text(f"[execute_command for '{BUILD}'] Result:"),
            text(f"{starts.get(status, f'Command failed with exit code {status}.')}\nOutput:\n{output}"),
            text(f"<environment_details>Error: {NOISE}</environment_details>"),
        )
        with_messages(path, {"role": "assistant", "content": [text(call)]}, answer)


def cursor_editor_runs(home, shop, steps):
    bubbles = [{"type": 1, "text": "one", "workspaceProjectDir": str(shop)}]
    for status, output in steps:
        tool = {"name": "run_terminal_cmd", "rawArgs": json.dumps({"command": BUILD}), "toolCallId": "c"}
        if status == "edit":
            tool = {"name": "search_replace", "rawArgs": json.dumps({"file_path": SETTINGS})}
        result = json.dumps({"output": output, "exitCodeV2": status})
        bubbles.append({"type": 2, "toolFormerData": tool | {"result": result}})
    with closing(sqlite3.connect(transcripts.cursor_editor(home, shop, []))) as database, database:
        database.execute("UPDATE cursorDiskKV SET value = ?", [json.dumps({"conversation": bubbles})])


RUNS = [gemini_runs, copilot_runs, vscode_runs, cline_runs, older_cline_runs, cursor_editor_runs]


def failures_in(found):
    return [
        (each.command, each.lines, each.edited, each.passed) for each in found.collect().only[-1].failures
    ]


@pytest.mark.parametrize("runs", RUNS)
@pytest.mark.parametrize(("status", "edited", "passed"), [(0, (SETTINGS,), BUILD), (None, (), "")])
def test_a_failure_is_overcome_only_by_a_status_of_0(home, shop, found, runs, status, edited, passed):
    runs(home, shop, [(2, ERROR), ("edit", ""), (status, "Built.")])
    assert failures_in(found) == [(BUILD, (ERROR,), edited, passed)]


@pytest.mark.parametrize("runs", RUNS)
def test_an_error_in_the_output_is_no_failure_and_nor_is_an_interruption(home, shop, found, runs):
    runs(home, shop, [(0, ERROR), (None, ERROR), (130, ERROR)])
    assert failures_in(found) == []


@pytest.mark.parametrize(("runs", "reader"), [(gemini_runs, gemini), (vscode_runs, vscode)])
def test_a_reader_that_holds_its_session_holds_only_both_ends_of_an_output(home, shop, runs, reader):
    path = runs(home, shop, [(1, "First\n" + "A whole line\n" * 100_000 + ERROR)])
    [output] = [each.output for each in reader.read(path, 0) if isinstance(each, Exit)]
    assert len(output) < 10_000
    assert "First" in output
    assert ERROR in output
    assert set(output.splitlines()[1:-1]) == {"A whole line", ""}
