"""Cursor: its agent's transcripts, and the editor's database."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from lorebank_core.conversations.transcripts.events import (
    UUID,
    About,
    Events,
    NextRecord,
    Prompt,
    Reply,
    ToolUse,
    Unreadable,
    message_events,
)
from lorebank_core.conversations.transcripts.folders import folder_among
from lorebank_core.conversations.transcripts.json_files import (
    LONGEST_LINE_BYTES,
    decoded,
    first_record,
    line_events,
    opened,
)
from lorebank_core.conversations.transcripts.json_values import Record, records_at, text_at, time_at, value_at
from lorebank_core.conversations.transcripts.readers import cursor_text
from lorebank_core.conversations.transcripts.shell_results import cursor_exit
from lorebank_core.conversations.transcripts.tags import inside, without
from lorebank_core.conversations.transcripts.tool_uses import folder_of, touched
from lorebank_core.errors import UnreadableFileError

DATABASE = "state.vscdb"
TEXT_START = re.compile(rb"\s*user:[ \t]*[\r\n]")

_USER = 1
_CONTEXT = (
    *(
        "user_info",
        "rules",
        "git_status",
        "project_layout",
        "additional_data",
        "open_and_recently_viewed_files",
    ),
    *("external_links", "image_files", "timestamp", "cursor_commands", "agent_transcripts", "agent_skills"),
)
_NO_LETTER = re.compile("[^A-Za-z0-9]+")


def recognises(record: Record) -> bool:
    return "role" in record and isinstance(record.get("message"), dict)


def is_text(path: Path) -> bool:
    return ".txt" in map(str.lower, path.suffixes) and "agent-transcripts" in path.parts


def read(path: Path, start: int) -> Events:
    with opened(path) as file:
        is_plain = bool(TEXT_START.match(file.read(100))) or (is_text(path) and not first_record(path))

    def events_from(offset: int) -> Events:
        return cursor_text.read(path) if is_plain else line_events(path, offset, _events_of)

    name = path.name.partition(".")[0]
    parent = path.parent.parent.name if path.parent.name == "subagents" else ""
    transcripts = next((each for each in path.parents if each.name == "agent-transcripts"), None)
    folder = _folder_of(transcripts.parent, events_from(0)) if transcripts else ""
    yield About(name if transcripts or parent or UUID.fullmatch(name) else "", parent, folder)
    for event in events_from(start):
        if isinstance(event, Prompt):
            yield Prompt("\n".join(inside(event.text, ("user_query",))) or without(event.text, _CONTEXT))
        elif isinstance(event, ToolUse):
            yield replace(event, folder=folder_of(event.arguments))
        else:
            yield Reply(event.text.replace("[REDACTED]", "")) if isinstance(event, Reply) else event


def _events_of(offset: int, record: Record) -> Events:
    if record.get("type") != "turn_ended":
        yield from message_events(text_at(record, "role"), value_at(record, "message", "content"), 0)


def _folder_of(project: Path, events: Events) -> str:
    """Finds a project's folder. If gone or on another disk, it may be above a path that a call names."""
    calls = (each.arguments for each in events if isinstance(each, ToolUse))
    paths = (path for each in calls for path in (folder_of(each), *touched("", each)[0]))
    return _folder_named(project.name, Path(project.anchor)) or folder_among(
        paths, lambda each: _NO_LETTER.sub("-", each).strip("-").lower() == project.name.lower()
    )


def _folder_named(name: str, top: Path) -> str:
    """Finds the folder behind a name, which is its path with a dash for each run of other characters than
    letters and digits. Only the disk can tell what a dash stands for."""
    if top.drive and not top.name:
        top, name = Path(f"{name[:1]}:/"), name[2:]
    with suppress(OSError):
        for entry in sorted(os.listdir(top)):
            step = _NO_LETTER.sub("-", entry).strip("-")
            if step == name and (top / entry).is_dir():
                return str(top / entry)
            if name.startswith(f"{step}-") and (found := _folder_named(name[len(step) + 1 :], top / entry)):
                return found
    return ""


def read_database(path: Path) -> Iterator[Events]:
    """Yields the events of each conversation in the editor's database."""
    # Without `immutable`, SQLite would make its own files beside a database that nobody has open.
    mode = "mode=ro" if os.path.exists(f"{path}-shm") else "immutable=1"
    with closing(_connect(f"{path.absolute().as_uri()}?{mode}")) as database:
        if not _rows(database, "SELECT 1 FROM sqlite_master WHERE name = 'cursorDiskKV'"):
            return  # VS Code has files of this name too.
        for (key,) in _rows(
            database, "SELECT key FROM cursorDiskKV WHERE key GLOB 'composerData:*' AND value NOT NULL"
        ):
            yield _composer_events(database, str(key).partition(":")[2])


def _composer_events(database: sqlite3.Connection, id_: str) -> Events:
    composer = _value(database, f"composerData:{id_}")
    started = time_at(composer, "createdAt")
    folder = text_at(composer, "workspaceIdentifier", "uri", "fsPath")
    parent, branch = (
        text_at(composer, "subagentInfo", "parentComposerId"),
        text_at(composer, "createdOnBranch"),
    )
    yield About(id_, parent, folder, branch=branch, title=text_at(composer, "name"))
    if composer is None:
        yield from (NextRecord(), Unreadable())
    headers = records_at(composer, "fullConversationHeadersOnly")
    stored = (_value(database, f"bubbleId:{id_}:{text_at(each, 'bubbleId')}") for each in headers)
    for bubble in stored if headers else records_at(composer, "conversation"):
        yield NextRecord()
        at = time_at(bubble, "createdAt") or time_at(bubble, "timestamp") or started
        yield About(folder=text_at(bubble, "workspaceProjectDir"))
        if value_at(bubble, "type") is None:
            yield Unreadable()
        elif value_at(bubble, "type") == _USER:
            yield Prompt(text_at(bubble, "text"), at)
        else:
            yield Reply(text_at(bubble, "text"), at)
            if tool := value_at(bubble, "toolFormerData"):
                arguments, call = value_at(tool, "rawArgs"), text_at(tool, "toolCallId")
                yield ToolUse(text_at(tool, "name"), arguments, at, folder_of(arguments), call)
                yield from cursor_exit(call, decoded(text_at(tool, "result")))


def _value(database: sqlite3.Connection, key: str) -> object:
    query = f"SELECT substr(CAST(value AS BLOB), 1, {LONGEST_LINE_BYTES}) FROM cursorDiskKV WHERE key = ?"
    rows = _rows(database, query, key)
    return decoded(rows[0][0]) if rows and isinstance(rows[0][0], bytes) else None


def _connect(address: str) -> sqlite3.Connection:
    try:
        return sqlite3.connect(address, uri=True, timeout=1)
    except sqlite3.Error as error:
        raise UnreadableFileError(str(error)) from error


def _rows(database: sqlite3.Connection, query: str, *values: str) -> list[tuple[object, ...]]:
    try:
        return database.execute(query, values).fetchall()
    except (sqlite3.Error, UnicodeError) as error:
        raise UnreadableFileError(str(error)) from error
