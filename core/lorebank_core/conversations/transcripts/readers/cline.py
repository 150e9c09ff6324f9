"""Cline: one JSON file for each session, or in the older extension for each task."""

import re
from functools import partial
from pathlib import Path

from lorebank_core.conversations.transcripts.events import (
    About,
    Events,
    Prompt,
    Reply,
    Summary,
    ToolUse,
    answer_events,
    message_events,
)
from lorebank_core.conversations.transcripts.json_files import decoded, fields_in, item_events, small_json
from lorebank_core.conversations.transcripts.json_values import (
    Record,
    records_at,
    text_at,
    texts_in,
    time_at,
    value_at,
)
from lorebank_core.conversations.transcripts.shell_results import cline_exit, older_cline_exit
from lorebank_core.conversations.transcripts.tags import inside, own_words, without
from lorebank_core.conversations.transcripts.tool_uses import touched

SUFFIX = ".messages.json"
TASK_FILE = "api_conversation_history.json"

_USERS_OWN = ("task", "feedback", "user_message", "answer")
_TOOLS = (
    *("read_file", "write_to_file", "replace_in_file", "execute_command", "search_files", "list_files"),
    *("list_code_definition_names", "use_mcp_tool", "access_mcp_resource", "browser_action", "task_progress"),
)
_SPEAKING_TOOLS = {
    "attempt_completion": "result",
    "plan_mode_respond": "response",
    "ask_followup_question": "question",
}
_SPEAKING_TAG = re.compile(f"</?(?:{'|'.join([*_SPEAKING_TOOLS, *_SPEAKING_TOOLS.values()])})>")
_QUESTIONS = ("ask_question", "ask_followup_question")
_COMMAND = re.compile(r'<user_command slash="([^"<>\n]+)">')
_NOT_THE_USERS = re.compile(r"\[(?:TASK RESUMPTION|SYSTEM)\]|The user approved switching to act mode")
_REFUSAL = re.compile(r"(?:The user|User) (?:denied|provided|has provided)")
_RESULT_HEADING = re.compile(r"\[(\w+)[^\n]{0,2000}?\] Result:\s*")
_TIME_AS_ID = re.compile("[12][0-9]{12}")
_CALL_IN_TEXT = "call in text"
"""The id of a call that is written in a reply. Only a reply's first is run."""


def recognises(path: Path) -> bool:
    return _is_task(path) or SUFFIX in path.name.lower()


def _is_task(path: Path) -> bool:
    return path.name.lower().startswith(TASK_FILE)


def read(path: Path, start: int) -> Events:
    return _read_task(path) if _is_task(path) else _read_session(path)


def _read_session(path: Path) -> Events:
    name, fields = path.name.rpartition(".messages.")[0], fields_in(path)
    session = small_json(path.with_name(f"{path.parent.name}.json")) or small_json(
        path.with_name(f"{name}.json")
    )
    lead, is_interactive = text_at(session, "session_id"), value_at(session, "interactive")
    if text_at(fields, "agent") in ("", "lead"):
        yield About(
            text_at(fields, "sessionId") or lead or (name if name == path.parent.name else ""),
            title=text_at(session, "metadata", "title"),
            held_by="" if is_interactive is None else "person" if is_interactive else "program",
        )
    else:
        yield About(f"{lead}.{name}".lstrip("."), lead, held_by="program")
    yield About(folder=text_at(session, "cwd") or text_at(session, "workspace_root"))
    yield from item_events(path, "messages", partial(_message_events, {}))


def _message_events(questions: dict[str, str], message: Record) -> Events:
    """Yields a message's events. `questions` holds the unanswered questions, keyed by tool call id."""
    content, at, about = message.get("content"), time_at(message, "ts"), message.get("metadata")
    if text_at(about, "kind") in ("compaction_summary", "compaction"):
        yield Summary("\n".join(texts_in(content)), at)
        return
    if text_at(about, "displayRole") in ("system", "status"):
        return
    for event in message_events(text_at(message, "role"), content, at):
        if isinstance(event, ToolUse) and event.name == "run_commands":
            yield from _each_command(event)
        elif not isinstance(event, Prompt):
            yield event
        elif value_at(about, "userRunSpan") != 0 and not _NOT_THE_USERS.match(text := _typed(event.text)):
            yield Prompt(text, at)
    for block in records_at(content):
        if block.get("name") in _QUESTIONS:
            questions[text_at(block, "id")] = text_at(block, "input", "question")
        elif block.get("type") == "tool_result":
            yield from _result_events(questions.pop(text_at(block, "tool_use_id"), None), block, at)


def _each_command(call: ToolUse) -> Events:
    """A call's commands run side by side, and each has its own exit status."""
    files, commands = touched(call.name, call.arguments)
    yield ToolUse("apply_patch", {"files": files}, call.at)
    for number, command in enumerate(commands):
        yield ToolUse(call.name, {"command": command}, call.at, id=_command_id(call.id, number, command))


def _command_id(call: str, number: int, command: str) -> str:
    # Cline joins some commands before it runs them, so the number alone may mean another.
    return f"{call} {number} {command[:50]}"


def _typed(text: str) -> str:
    """Returns what the user typed. Cline stores a slash command as its instructions, then its arguments."""
    if command := _COMMAND.search(text):
        text = f"/{command[1]} {own_words(without(text, ('user_command',)))}"
    return own_words(text)


def _result_events(question: str | None, result: Record, at: float) -> Events:
    for number, each in enumerate(records_at(result, "content")):
        yield from cline_exit(
            _command_id(text_at(result, "tool_use_id"), number, text_at(each, "query")), each
        )
    text = "\n".join(texts_in(result.get("content")))
    if question is not None and not result.get("is_error"):
        yield from answer_events([(question, inside(text, ("answer",)) or [text])], at)
    elif result.get("is_error"):
        text = text_at(decoded(text), "error") or text
        yield Prompt("\n".join(inside(text, ("feedback",))) if _REFUSAL.match(text) else "", at)


def _read_task(path: Path) -> Events:
    tasks, name = (
        records_at(small_json(path.parent.parent.parent / "state/taskHistory.json")),
        path.parent.name,
    )
    task = next((each for each in tasks if each.get("id") == name), None)
    # The id is the time at which the task began. Its `ts` changes with every message.
    begun = int(name) / 1000 if _TIME_AS_ID.fullmatch(name) else 0
    is_named = begun or task or path.parent.parent.name == "tasks"
    yield About(name if is_named else "", folder=text_at(task, "cwdOnTaskInitialization"))
    yield from item_events(path, "", lambda message: _task_events(message, begun or time_at(task, "ts")))


def _task_prompt(content: object) -> str:
    """Returns the user's words in a task's message. A tool's output may have the same tags, but follows a
    line that names the tool."""
    results = [text for block in records_at(content) for text in texts_in(block.get("content"))]
    said, is_output = [], False
    for text in texts_in(content) + results:
        if heading := _RESULT_HEADING.match(text):
            is_output, text = heading[1] not in _SPEAKING_TOOLS, text[heading.end() :]
        if text and (not is_output or _REFUSAL.match(text)):
            said += inside(without(text, ("file_content", "environment_details")), _USERS_OWN)
        is_output &= not text
    return "\n".join(said)


def _task_exits(content: object) -> Events:
    for result in [each for each in records_at(content) if "tool_use_id" in each] or [{"content": content}]:
        text = "\n".join(texts_in(result.get("content"))).partition("<environment_details>")[0]
        heading = _RESULT_HEADING.match(text)
        call = text_at(result, "tool_use_id") or _CALL_IN_TEXT
        yield from older_cline_exit(call, text[heading.end() if heading else 0 :])


def _task_events(message: Record, task_time: float) -> Events:
    """Yields the events of a task's message. Tools are called in assistant text, and answer in user text."""
    role, content, at = text_at(message, "role"), message.get("content"), time_at(message, "ts") or task_time
    if role == "user":
        yield from _task_exits(content)
        yield Prompt(_task_prompt(content), at)
        return
    for event in message_events(role, content, at):
        if isinstance(event, Reply):
            yield Reply(_SPEAKING_TAG.sub("", without(event.text, _TOOLS)), at)
            for number, call in enumerate(inside(event.text, _TOOLS)):
                name = "edit" if "<diff>" in call or "<content>" in call else ""
                arguments = {"files": inside(call, ("path",))[:1], "commands": inside(call, ("command",))[:1]}
                yield ToolUse(name, arguments, at, id="" if number else _CALL_IN_TEXT)
        elif isinstance(event, ToolUse) and event.name in _SPEAKING_TOOLS:
            yield Reply(text_at(event.arguments, _SPEAKING_TOOLS[event.name]), at)
        else:
            yield event
