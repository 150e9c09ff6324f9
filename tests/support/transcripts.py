"""Made-up transcripts in each client's format, with all that must be dropped from them."""

import json
import re
import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass

import zstandard

from tests.support import write

NOISE = "zqnoise"
"""In every tool result, thought and injected text."""
TIME, MILLISECONDS = "2026-03-04T10:00:00Z", 1772618400000


@dataclass
class Turn:
    prompt: str
    reply: str
    file: str = "src/pay.py"
    command: str = "make check"


def jsonl(records):
    return "".join(f"{json.dumps(each)}\n" for each in records)


def appended(path, text):
    with path.open("a") as file:
        file.write(text)


def claude_lines(folder, turn, id_, branch="main", time=TIME):
    def line(kind, content, **more):
        about = {"sessionId": id_, "cwd": str(folder), "gitBranch": branch, "timestamp": time}
        return {"type": kind, **about, "message": {"role": kind, "content": content}, **more}

    return [
        line("user", f"Caveat: {NOISE}", isMeta=True),
        line("user", f"<system-reminder>{NOISE}</system-reminder>{turn.prompt}"),
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [NOISE]}},
        line("assistant", [{"type": "thinking", "thinking": NOISE}]),
        line(
            "assistant",
            [tool_use("Read", file_path=f"{folder}/{turn.file}"), tool_use("Bash", command=turn.command)],
        ),
        line("assistant", [tool_use("mcp__lorebank__get_memory_file", filePath=NOISE)]),
        line("user", [{"type": "tool_result", "content": NOISE}], toolUseResult=NOISE),
        line("assistant", [text(turn.reply)]),
    ]


def text(words, kind="text"):
    return {"type": kind, "text": words}


def tool_use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def claude_code(home, folder, turns, id_=None, **options):
    id_ = id_ or str(uuid.uuid4())
    lines = [line for turn in turns for line in claude_lines(folder, turn, id_, **options)]
    return _written(home / f".claude/projects/lossy-name/{id_}.jsonl", jsonl(lines))


def codex(home, folder, turns, id_="c1", remote=None):
    def item(kind, **payload):
        return {"timestamp": TIME, "type": "response_item", "payload": {"type": kind, **payload}}

    meta = {"id": id_, "cwd": str(folder), "git": {"branch": "main", "repository_url": remote}}
    lines = [
        {"timestamp": TIME, "type": "session_meta", "payload": meta},
        item("message", role="developer", content=[text(NOISE, "input_text")]),
        item(
            "message",
            role="user",
            content=[
                text(f"# AGENTS.md {NOISE}"),
                text(f"<environment_context>{NOISE}</environment_context>"),
            ],
        ),
    ]
    for turn in turns:
        lines += [
            item("message", role="user", content=[text(turn.prompt, "input_text")]),
            {"type": "event_msg", "payload": {"type": "user_message", "message": turn.prompt}},
            item("reasoning", summary=[text(NOISE)]),
            item(
                "function_call",
                name="shell",
                arguments=json.dumps({"command": ["bash", "-lc", turn.command]}),
            ),
            item(
                "custom_tool_call",
                name="apply_patch",
                input=f"*** Begin Patch\n*** Update File: {turn.file}\n+{NOISE}",
            ),
            item("function_call_output", output=NOISE),
            item("message", role="assistant", content=[text(turn.reply, "output_text")]),
        ]
    return _written(home / f".codex/sessions/2026/03/04/rollout-2026-{id_}.jsonl", jsonl(lines))


def codex_compressed(home, folder, turns):
    plain = codex(home, folder, turns)
    packed = _written(plain.with_suffix(".jsonl.zst"), zstandard.compress(plain.read_bytes()))
    plain.unlink()
    return packed


def _gemini_messages(folder, turns):
    for at, turn in enumerate(turns):
        calls = [
            {"name": "read_file", "args": {"file_path": f"{folder}/{turn.file}"}, "result": NOISE},
            {"name": "run_shell_command", "args": {"command": turn.command}, "result": NOISE},
        ]
        yield {
            "id": f"u{at}",
            "timestamp": TIME,
            "type": "user",
            "content": [{"text": f"{turn.prompt}<hook_context>{NOISE}</hook_context>"}],
        }
        yield {"id": f"t{at}", "type": "gemini", "content": "", "thoughts": [NOISE], "toolCalls": calls}
        yield {"id": f"g{at}", "type": "gemini", "content": turn.reply}


def gemini(home, folder, turns):
    write(home, {".gemini/tmp/shop/.project_root": str(folder)})
    lines = [
        {"sessionId": "g1", "projectHash": "ab", "kind": "main"},
        {"id": "u0", "type": "user", "content": NOISE},
        *_gemini_messages(folder, turns),
        {"$set": {"lastUpdated": TIME}},
    ]
    return _written(home / ".gemini/tmp/shop/chats/session-1.jsonl", jsonl(lines))


def gemini_older(home, folder, turns):
    write(home, {".gemini/projects.json": json.dumps({"projects": {str(folder): "shop"}})})
    whole = {"sessionId": "g2", "projectHash": "ab", "messages": list(_gemini_messages(folder, turns))}
    return _written(home / ".gemini/tmp/shop/chats/session-2.json", json.dumps(whole))


def copilot_cli(home, folder, turns):
    def event(kind, **data):
        return {"type": kind, "timestamp": TIME, "data": data}

    lines = [event("session.start", sessionId="p1", context={"cwd": str(folder), "branch": "main"})]
    for turn in turns:
        lines += [
            event("user.message", content=turn.prompt, transformedContent=NOISE),
            event("assistant.reasoning", content=NOISE),
            event("tool.execution_start", toolName="view", arguments={"path": f"{folder}/{turn.file}"}),
            event("tool.execution_start", toolName="bash", arguments={"command": turn.command}),
            event("tool.execution_complete", result={"content": NOISE}),
            event("assistant.message", content=turn.reply),
        ]
    return _written(home / ".copilot/session-state/p1/events.jsonl", jsonl(lines))


def _vscode_request(folder, turn):
    terminal = {"commandLine": {"original": turn.command}, "output": NOISE}
    response = [
        {"kind": "thinking", "value": NOISE},
        {"kind": "textEditGroup", "uri": {"path": f"{folder}/{turn.file}"}, "edits": [NOISE]},
        {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": terminal},
        {"value": turn.reply},
    ]
    return {
        "timestamp": MILLISECONDS,
        "message": {"text": turn.prompt},
        "response": response,
        "result": NOISE,
    }


def _vscode_file(home, folder, name, content):
    storage = write(
        home / ".config/Code/User/workspaceStorage/ab",
        {"workspace.json": json.dumps({"folder": folder.as_uri()})},
    )
    return _written(storage / "chatSessions" / name, content)


def vscode(home, folder, turns):
    lines = [{"kind": 0, "v": {"sessionId": "v1", "requests": []}}]
    for at, turn in enumerate(turns):
        request = _vscode_request(folder, turn)
        lines += [
            {"kind": 2, "k": ["requests"], "v": [request | {"response": [{"value": NOISE}]}]},
            {"kind": 2, "k": ["requests", at, "response"], "v": request["response"], "i": 0},
            {"kind": 1, "k": ["requests", at, "result"], "v": NOISE},
        ]
    return _vscode_file(home, folder, "v1.jsonl", jsonl(lines))


def vscode_older(home, folder, turns):
    whole = {
        "responderUsername": "Copilot",
        "requests": [_vscode_request(folder, each) for each in turns],
        "sessionId": "v2",
    }
    return _vscode_file(home, folder, "v2.json", json.dumps(whole))


def cline(home, folder, turns):
    messages = []
    for turn in turns:
        tools = [
            tool_use("read_files", files=[{"path": f"{folder}/{turn.file}"}]),
            tool_use("run_commands", commands=[turn.command]),
        ]
        messages += [
            {"role": "user", "content": [text(f'<user_input mode="act">{turn.prompt}</user_input>')]},
            {
                "role": "assistant",
                "ts": MILLISECONDS,
                "content": [{"type": "thinking", "thinking": NOISE}, *tools],
            },
            {"role": "user", "content": [{"type": "tool_result", "content": NOISE}]},
            {"role": "assistant", "content": [text(turn.reply)]},
        ]
    session = write(
        home / ".cline/data/sessions/l1", {"l1.json": json.dumps({"session_id": "l1", "cwd": str(folder)})}
    )
    return _written(
        session / "l1.messages.json",
        json.dumps({"version": 1, "agent": "lead", "sessionId": "l1", "messages": messages}),
    )


def cline_older(home, folder, turns):
    messages = []
    for turn in turns:
        calls = f"<read_file><path>{turn.file}</path></read_file>"
        calls += f"<execute_command><command>{turn.command}</command></execute_command>"
        messages += [
            {
                "role": "user",
                "content": [
                    text(f"<task>{turn.prompt}</task>"),
                    text(f"<environment_details>{NOISE}</environment_details>"),
                ],
            },
            {"role": "assistant", "content": [text(f"<thinking>{NOISE}</thinking>{calls}")]},
            {"role": "user", "content": [text("[read_file] Result:"), text(NOISE)]},
            {
                "role": "assistant",
                "content": [text(f"<attempt_completion><result>{turn.reply}</result></attempt_completion>")],
            },
        ]
    history = [{"id": "17", "ts": MILLISECONDS, "cwdOnTaskInitialization": str(folder)}]
    storage = write(
        home / ".config/Code/User/globalStorage/saoudrizwan.claude-dev",
        {"state/taskHistory.json": json.dumps(history)},
    )
    return _written(storage / "tasks/17/api_conversation_history.json", json.dumps(messages))


def cursor(home, folder, turns):
    lines = []
    for turn in turns:
        tools = [tool_use("Read", path=f"{folder}/{turn.file}"), tool_use("Shell", command=turn.command)]
        lines += [
            {
                "role": "user",
                "message": {
                    "content": [
                        text(f"<open_files>{NOISE}</open_files><user_query>\n{turn.prompt}\n</user_query>")
                    ]
                },
            },
            {"role": "assistant", "message": {"content": [text("[REDACTED]"), *tools]}},
            {"role": "assistant", "message": {"content": [text(turn.reply)]}},
        ]
    name = re.sub("[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    return _written(home / f".cursor/projects/{name}/agent-transcripts/r1/r1.jsonl", jsonl(lines))


def cursor_text(home, folder, turns):
    path = cursor(home, folder, turns)
    path.unlink()
    messages = (
        f"user:\n<attached_files>{NOISE}</attached_files>\n<user_query>\n{turn.prompt}\n</user_query>\n\n"
        f"assistant:\n[Thinking] {NOISE}\n  {NOISE}\n[Tool call] Read\n  path: {folder}/{turn.file}\n\n"
        f"[Tool result] Read\n  {NOISE}\n[Tool call] Shell\n  command={turn.command}\n{turn.reply}\n\n"
        for turn in turns
    )
    return _written(path.parent.with_suffix(".txt"), "".join(messages))


def cursor_editor(home, folder, turns):
    bubbles = []
    for turn in turns:
        tools = [("read_file", {"target_file": turn.file}), ("run_terminal_cmd", {"command": turn.command})]
        bubbles.append({"type": 1, "text": turn.prompt, "workspaceProjectDir": str(folder)})
        bubbles += [
            {"type": 2, "toolFormerData": {"name": name, "rawArgs": json.dumps(given), "result": NOISE}}
            for name, given in tools
        ]
        bubbles.append({"type": 2, "text": turn.reply, "thinking": {"text": NOISE}})
    headers = [{"bubbleId": str(at)} for at in range(len(bubbles))]
    rows = {"composerData:e1": {"createdAt": MILLISECONDS, "fullConversationHeadersOnly": headers}}
    rows |= {f"bubbleId:e1:{at}": each for at, each in enumerate(bubbles)}
    path = _written(home / ".config/Cursor/User/globalStorage/state.vscdb", "")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        database.executemany(
            "INSERT INTO cursorDiskKV VALUES (?, ?)", [(key, json.dumps(each)) for key, each in rows.items()]
        )
    return path


WRITERS = [
    claude_code,
    codex,
    codex_compressed,
    gemini,
    gemini_older,
    copilot_cli,
    vscode,
    vscode_older,
    cline,
    cline_older,
    cursor,
    cursor_text,
    cursor_editor,
]


def _written(path, content):
    return write(path.parent, {path.name: content}) / path.name
