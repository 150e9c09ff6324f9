"""Gemini CLI: a log of messages and corrections, or in older versions one JSON object."""

import hashlib
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from lorebank_core.conversations.transcripts.events import (
    About,
    Events,
    NextRecord,
    Prompt,
    Reply,
    Said,
    Summary,
    ToolUse,
    Unreadable,
    answer_events,
)
from lorebank_core.conversations.transcripts.folders import folder_among
from lorebank_core.conversations.transcripts.json_files import (
    decoded,
    fields_in,
    is_one_document,
    item_events,
    lines_in,
    small_json,
)
from lorebank_core.conversations.transcripts.json_values import (
    Record,
    records_at,
    strings_at,
    text_at,
    texts_in,
    time_at,
    value_at,
)
from lorebank_core.conversations.transcripts.readers.gemini_history import History, Message
from lorebank_core.conversations.transcripts.shell_results import gemini_exit, shortened
from lorebank_core.conversations.transcripts.tags import inside, own_words
from lorebank_core.conversations.transcripts.tool_uses import folder_of, touched
from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.reading import read_text
from lorebank_core.values.conversations import HASHED_FOLDER

_KINDS = ("user", "gemini", "info", "error", "warning")
_ATTACHED = re.compile("--- Content from referenced (?:files|context) ---")
_NOT_THE_USERS = re.compile(
    r"Please continue\.\Z|System: (?:Please continue|Potential loop)|This is the Gemini CLI\. We are setting"
    r"|Here is (?:a summary of changes in )?the user's editor context|I ran the following shell command:\n```"
)
_NOT_THE_MODELS = re.compile(
    r"Got it\. Thanks for the (?:additional )?context!|\[The previous response was interrupted[^\]]*\]"
)
_STEERING = "User steering update:"
_PLAN_REFUSAL = re.compile(r"Plan rejected\. User feedback: (.*)\nRevise the plan", re.DOTALL)
_HASH = re.compile("[0-9a-f]{64}")
_PATH_IN_TEXT = re.compile(r"(?<![\w:/])(?:[A-Za-z]:\\|/)[^\s\"'`<>|;]+")
_MOST_PATHS = 1000


def recognises(record: Record) -> bool:
    return "projectHash" in record or "$set" in record or record.get("type") == "gemini"


def read(path: Path, start: int) -> Events:
    """Yields a session's events only after reading all of it, since any line may correct an earlier one."""
    session = _Session()
    if is_one_document(path):
        session.learn(fields_in(path))
        yield from item_events(path, "messages", session.take)
    else:
        for _, record in lines_in(path):
            yield NextRecord()
            yield from [Unreadable()] if record is None else session.take(record)
    chats = next((each for each in path.parents if each.name == "chats"), path.parent)
    parent = "" if path.parent == chats else path.parent.name
    name = path.name.partition(".")[0]
    yield About(
        session.facts.get("sessionId") or (name if parent else _id_in_log(name, chats.parent)),
        parent,
        _folder_of(chats.parent, session),
        title=session.facts.get("summary", ""),
        held_by="program" if session.facts.get("kind") == "subagent" else "",
    )
    yield from session.history.events()


class _Session:
    def __init__(self) -> None:
        self.history = History()
        self.facts: dict[str, str] = {}
        self.paths: dict[str, None] = {}
        """The paths that the session names. Its folder may be among their parents."""
        self._numbers = count()

    def learn(self, facts: object) -> None:
        for key in ("sessionId", "projectHash", "kind"):
            self.facts[key] = self.facts.get(key) or text_at(facts, key)
        self.facts["summary"] = text_at(facts, "summary") or self.facts.get("summary", "")
        self._note(strings_at(facts, "directories"))

    def take(self, record: Record) -> Events:
        """Adds a record to the session. Yields an event only if the record is unreadable."""
        if "$rewindTo" in record:
            self.history.rewind(text_at(record, "$rewindTo"))
        elif record.get("type") in _KINDS:
            self.history.append(self._message(record))
        elif "$set" in record or "sessionId" in record:
            self.learn(changes := record.get("$set") or record)
            if isinstance(value_at(changes, "messages"), list):
                listed = (each for each in records_at(changes, "messages") if each.get("type") in _KINDS)
                self.history.replace(list(map(self._message, listed)))
        else:
            yield Unreadable()

    def _message(self, record: Record) -> Message:
        at, content = time_at(record, "timestamp"), record.get("content")
        if record["type"] == "user":
            parts = _users_parts(content)
            # A custom command's `content` is what it expands to, and a copy has nothing else.
            events = tuple(_prompt_events(_users_parts(record.get("displayContent")) or parts, at))
            words = "".join(parts[:1])
        else:
            events = tuple(_reply_events(record, at)) if record["type"] == "gemini" else ()
            said = [each.text for each in events[:1] if isinstance(each, Said)]
            words = "".join(said or [repr(each.arguments) for each in events if isinstance(each, ToolUse)])
        for call in records_at(record, "toolCalls"):
            self._note([folder_of(call.get("args")), *touched("", call.get("args"))[0]])
            self._note(_PATH_IN_TEXT.findall(text_at(call, "args", "command")[:10_000]))
        for text in texts_in(content):
            self._note(_PATH_IN_TEXT.findall(text[:10_000]))
        return Message(
            text_at(record, "id") or f"unnamed {next(self._numbers)}",
            events,
            hash((record["type"], "".join(words.split()))) if words else 0,
            record["type"] == "gemini" and isinstance(content, list) and "model" not in record,
        )

    def _note(self, paths: list[str]) -> None:
        self.paths |= dict.fromkeys(paths[: _MOST_PATHS - len(self.paths)])


def _users_parts(content: object) -> list[str]:
    texts = texts_in([content] if isinstance(content, dict) else content)
    if any("functionResponse" in part for part in records_at(content)):
        # Other text beside a tool's result belongs to that result.
        texts = [each for each in texts if each.startswith(_STEERING)]
    parts = []
    for text in texts:
        typed, *attached = _ATTACHED.split(text, maxsplit=1)
        typed = own_words("\n".join(inside(typed, ("user_input",))) if typed.startswith(_STEERING) else typed)
        if _NOT_THE_USERS.match(typed):
            continue
        parts += [typed] if typed else []
        if attached:
            break
    return parts


def _prompt_events(parts: list[str], at: float) -> Events:
    if text := "\n".join(parts):
        is_summary = text.startswith(("<state_snapshot>", "<scratchpad>")) or text.endswith(
            "</state_snapshot>"
        )
        yield Summary(text, at) if is_summary else Prompt(text, at)


def _reply_events(message: Record, at: float) -> Events:
    if (text := "".join(texts_in(message.get("content"))).strip()) and not _NOT_THE_MODELS.fullmatch(text):
        yield Reply(text, at)
    for call in filter(None, records_at(message, "toolCalls")):
        name, arguments, id_ = text_at(call, "name"), call.get("args"), text_at(call, "id")
        files, commands = touched(name, arguments)  # Not the rest of them, since all wait in memory.
        if name:
            yield ToolUse(name, {"files": files, "commands": commands}, at, folder_of(arguments), id_)
        for part in records_at(call, "result"):
            # After masking, a call has the results of all that were made with it.
            if text_at(part, "functionResponse", "name") in ("", name):
                output = text_at(part, "functionResponse", "response", "output")
                yield from _answer_events(name, arguments, output, time_at(call, "timestamp") or at)
                if commands and text_at(part, "functionResponse", "id") in ("", id_):
                    yield from map(shortened, gemini_exit(id_, output))


def _answer_events(tool: str, arguments: object, output: str, at: float) -> Events:
    if tool == "ask_user":
        answers, questions = value_at(decoded(output), "answers"), records_at(arguments, "questions")
        pairs = ((text_at(each, "question"), strings_at(answers, str(n))) for n, each in enumerate(questions))
        yield from answer_events(pairs, at)
    elif tool == "exit_plan_mode" and (refusal := _PLAN_REFUSAL.match(output)):
        yield Prompt(refusal[1], at)


def _id_in_log(name: str, project: Path) -> str:
    """Finds the id of a file that has lost its first line. The name ends in the id's first 8 characters."""
    start = name.rpartition("-")[2]
    ids = (text_at(each, "sessionId") for each in records_at(small_json(project / "logs.json")))
    return next((each for each in ids if each[:8] == start), "") if name.startswith("session-") else ""


def _folder_of(project: Path, session: _Session) -> str:
    with suppress(OSError, UnreadableFileError):
        return read_text(project / ".project_root").strip()
    known = value_at(small_json(project.parent.parent / "projects.json"), "projects")
    names = known if isinstance(known, dict) else {}
    if folder := next((folder for folder, name in names.items() if name == project.name), ""):
        return folder
    if not (
        digest := next(filter(_HASH.fullmatch, (project.name, session.facts.get("projectHash", ""))), "")
    ):
        return ""
    paths = [*names, *session.paths]
    found = folder_among(
        paths, lambda each: hashlib.sha256(each.encode(errors="replace")).hexdigest() == digest
    )
    return found or HASHED_FOLDER + digest
