"""Copilot CLI: JSON Lines of events."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import yaml

from lorebank_core.conversations.transcripts.events import (
    UUID,
    About,
    Events,
    Mark,
    Prompt,
    Reply,
    Rewind,
    Summary,
    ToolUse,
    Unreadable,
    answer_events,
)
from lorebank_core.conversations.transcripts.json_files import first_record, line_events, opened
from lorebank_core.conversations.transcripts.json_values import Record, text_at, time_at, value_at
from lorebank_core.conversations.transcripts.shell_results import copilot_exit
from lorebank_core.conversations.transcripts.tool_uses import folder_of
from lorebank_core.errors import UnreadableFileError

_FAMILIES = (
    *("session", "assistant", "tool", "hook", "system", "subagent", "skill", "permission", "abort", "model"),
    *(
        "user_input",
        "exit_plan_mode",
        "external_tool",
        "elicitation",
        "command",
        "tool_search",
        "factory",
        "mcp",
    ),
)
_ANSWER = re.compile(r"User (?:selected|responded|answered): (.*)", re.DOTALL)
_MOST_WORKSPACE_BYTES = 1 << 16


def recognises(record: Record) -> bool:
    return record.get("type") in ("session.start", "user.message", "assistant.message")


def read(path: Path, start: int) -> Events:
    if not start and first_record(path).get("type") != "session.start":
        yield _about_file(path)
    yield from line_events(path, start, partial(_events_of, {}))


def _about_file(path: Path) -> About:
    """Returns the facts of a transcript that has lost its first line, from its path and `workspace.yaml`."""
    is_flat = path.parent.name == "session-state"
    name = path.name.partition(".")[0] if is_flat else path.parent.name
    is_id = is_flat or path.parent.parent.name == "session-state" or UUID.fullmatch(name)
    workspace = None
    with (
        suppress(OSError, UnreadableFileError, yaml.YAMLError, RecursionError),
        opened(path.with_name("workspace.yaml")) as file,
    ):
        workspace = yaml.load(file.read(_MOST_WORKSPACE_BYTES), Loader=yaml.BaseLoader)
    return About(name if is_id else "", folder=text_at(workspace, "cwd"), branch=text_at(workspace, "branch"))


def _events_of(questions: dict[str, str], offset: int, record: Record) -> Events:
    """Yields a record's events. `questions` holds the unanswered questions, keyed by tool call id."""
    kind, data, at = text_at(record, "type"), record.get("data"), time_at(record, "timestamp")
    is_own = not (record.get("agentId") or text_at(data, "parentToolCallId"))
    if kind in ("session.start", "session.resume", "session.context_changed"):
        context = value_at(data, "context") or data
        yield About(
            text_at(data, "sessionId"),
            folder=text_at(context, "cwd"),
            branch=text_at(context, "branch"),
            # Copilot starts such a session by itself, to go over one that has just ended.
            is_discarded=bool(text_at(data, "detachedFromSpawningParentSessionId")),
        )
    elif kind == "user.message":
        yield from _prompt_events(record, at) if is_own else ()
    elif kind in ("assistant.message", "session.task_complete"):
        yield from [Reply(text_at(data, "content") or text_at(data, "summary"), at)] if is_own else []
    elif kind.startswith(("tool.", "permission.", "exit_plan_mode.")):
        yield from _tool_events(questions, kind, data, at)
    elif kind == "session.compaction_complete":
        yield from [Summary(text_at(data, "summaryContent"), at)] if is_own else []
    elif kind == "session.snapshot_rewind":
        yield Rewind(f"event {text_at(data, 'upToEventId')}")
    elif kind.partition(".")[0] not in _FAMILIES:
        yield Unreadable()


def _prompt_events(record: Record, at: float) -> Events:
    data, source = record.get("data"), text_at(record, "data", "source")
    if id_ := text_at(record, "id"):
        yield Mark(f"event {id_}")
    if source.startswith("schedule"):
        yield About(held_by="program")
    # The other sources are skills and agents.
    elif source in ("", "user") and not value_at(data, "isAutopilotContinuation"):
        yield About(held_by="person")
        yield Prompt(text_at(data, "content"), at)


def _tool_events(questions: dict[str, str], kind: str, data: object, at: float) -> Events:
    call, arguments = text_at(data, "toolCallId"), value_at(data, "arguments")
    if kind == "tool.execution_start":
        if text_at(data, "toolName") == "ask_user":
            questions[call] = text_at(arguments, "question") or text_at(arguments, "message")
        yield ToolUse(text_at(data, "toolName"), arguments, at, folder_of(arguments), call)
    elif kind == "tool.execution_complete" and call in questions:
        answer = _ANSWER.match(text_at(data, "result", "content"))
        yield from answer_events([(questions.pop(call), [answer[1] if answer else ""])], at)
    elif kind == "tool.execution_complete":
        yield from copilot_exit(call, text_at(data, "result", "content"))
    elif text_at(data, "result", "kind") == "denied-interactively-by-user":
        yield Prompt(text_at(data, "result", "feedback"), at)
    elif kind == "exit_plan_mode.completed":
        yield Prompt(text_at(data, "feedback"), at)
