"""What Codex's items say: its messages, its calls, and what it reports of the things that ran."""

import re
from collections.abc import Iterator

from lorebank_core.conversations.transcripts.events import Events, Exit, Prompt, ToolUse, answer_events
from lorebank_core.conversations.transcripts.folders import path_of
from lorebank_core.conversations.transcripts.json_files import decoded
from lorebank_core.conversations.transcripts.json_values import (
    records_at,
    strings_at,
    text_at,
    texts_in,
    value_at,
)

_CONTEXT = re.compile(
    r"\s*(?:# AGENTS\.md|Warning: (?:apply_patch was requested|The maximum number of unified exec"
    r"|Your account was flagged)|<(?:environment_context|user_instructions|skill|user_shell_command"
    r"|turn_aborted|subagent_notification|hook_prompt|recommended_plugins|goal_context"
    r"|codex_internal_context)[ >])"
)
_COMMAND_REPORTS = ("CommandExecution", "exec_command_end")
# What Codex puts before a command's output, in its two kinds of shell.
_STATUS = re.compile(
    r"(?:[^\n]*\n){0,2}?(?:Process exited with code|Exit code:) (-?\d+)\n(?:[^\n]*\n){0,3}?Output:\n"
)
_IMAGE_FRAME = re.compile(r"</?image(?: [^\n]*)?>")
_LATE_ANSWERS = re.compile(r"<send_user_message_question_reply>(.*)</send_user_message_question_reply>", re.S)
_LATE_ANSWERS_OPENING = "<send_user_message_question_reply>"


def users_parts(message: object) -> list[str]:
    """The texts that the user sent, with an empty one for an image. Codex adds its own in the same role."""
    content = value_at(message, "content")
    texts = [content] if isinstance(content, str) else [text_at(each, "text") for each in records_at(content)]
    kinds = strings_at(message, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    if len(kinds) != len(texts):
        kinds = ["unknown"] * len(texts)
    return [
        "" if _IMAGE_FRAME.fullmatch(text) else text
        for text, kind in zip(texts, kinds, strict=True)
        if kind.startswith("user.") or (kind == "unknown" and not _CONTEXT.match(text))
    ]


def prompt_events(text: str, at: float) -> Events:
    """Yields a prompt's events. Answers to questions that the agent did not wait for come as JSON in one."""
    late = _LATE_ANSWERS.match(text, max(text.find(_LATE_ANSWERS_OPENING), 0))
    if late and (found := decoded(late[1])):
        answers = records_at(found if isinstance(found, list) else [found])
        yield from answer_events(
            ((text_at(each, "question"), strings_at(each, "answer")) for each in answers), at
        )
    else:
        yield Prompt(text, at)


def answers_to(arguments: object, output: object, at: float) -> Events:
    """Yields the questions and answers of a `request_user_input` call, except the secret ones."""
    asked, given = (decoded(each) if isinstance(each, str) else each for each in (arguments, output))
    for question in records_at(asked, "questions"):
        answers = strings_at(given, "answers", text_at(question, "id"), "answers")
        if not (question.get("isSecret") or question.get("is_secret")):
            typed = [each.removeprefix("user_note: ") for each in answers]
            yield from answer_events([(text_at(question, "question"), typed)], at)


def what_ran(report: object, at: float) -> Events:
    """Yields the tool use in a report. In code mode a call is a script, and only reports tell what it did."""
    kind, changes = text_at(report, "type"), value_at(report, "changes")
    if kind in _COMMAND_REPORTS:
        folder = path_of(text_at(report, "cwd"))
        yield ToolUse("", {"command": value_at(report, "command")}, at, folder, _id_of(report))
    elif kind in ("FileChange", "patch_apply_end") and isinstance(changes, dict):
        moved = [text_at(change, "move_path") for change in changes.values()]
        yield ToolUse("apply_patch", {"files": list(map(path_of, [*changes, *moved]))}, at)
    elif kind == "ImageView":
        yield ToolUse("", {"path": path_of(text_at(report, "path"))}, at)


def exit_in_report(report: object) -> Iterator[Exit]:
    status = value_at(report, "exit_code")
    if text_at(report, "type") in _COMMAND_REPORTS and isinstance(status, int) and status >= 0:
        yield Exit(_id_of(report), status != 0, text_at(report, "aggregated_output"))


def exit_in_output(call: str, output: object) -> Events:
    """Older versions keep no reports, so only what the model was sent has the exit status."""
    text = "\n".join(texts_in(output))
    if heading := _STATUS.match(text):
        yield Exit(call, heading[1] != "0", text[heading.end() :])
    elif text.startswith('{"output":'):
        result = decoded(text)
        if isinstance(status := value_at(result, "metadata", "exit_code"), int):
            yield Exit(call, status != 0, text_at(result, "output"))


def _id_of(report: object) -> str:
    return text_at(report, "id") or text_at(report, "call_id")
