"""Cursor's older transcripts: plain text, in which a line such as `user:` begins each message."""

import re
from collections.abc import Iterator
from pathlib import Path

from lorebank_core.conversations.transcripts.events import (
    Events,
    NextRecord,
    Prompt,
    Reply,
    ToolUse,
    Unreadable,
)
from lorebank_core.conversations.transcripts.json_files import LONGEST_LINE_BYTES, decoded, raw_lines_in

_ROLES = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_MOST_LINES = 100_000
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n(?:[ \t].*|$))*+)", re.MULTILINE)
_ARGUMENT = re.compile(r"^[ \t]{1,4}(\w+)(?:=|: )(.*)", re.MULTILINE)


def read(path: Path) -> Events:
    for role, text in _messages(path):
        yield NextRecord()
        if role == "user":
            yield Prompt(text)
        elif role == "assistant":
            yield from _reply_events(text)
        else:
            yield Unreadable()


def _messages(path: Path) -> Iterator[tuple[str, str]]:
    """Yields each message's role and text. Text before the first has an empty role. A huge message is cut."""
    role, size, is_in_query = "", 0, False
    lines: list[str] = []
    for _, raw in raw_lines_in(path):
        line = (raw or b"").decode(errors="replace").rstrip()
        if line in _ROLES and not is_in_query:
            yield from [(role, "\n".join(lines))] if any(lines) else []
            role, lines, size = _ROLES[line], [], 0
            continue
        # The user may have pasted another transcript.
        is_in_query = (
            is_in_query or (role == "user" and "<user_query>" in line)
        ) and "</user_query>" not in line
        if (size := size + len(line)) < LONGEST_LINE_BYTES and len(lines) < _MOST_LINES:
            lines.append(line)
    yield from [(role, "\n".join(lines))] if any(lines) else []


def _reply_events(text: str) -> Events:
    """Yields a reply's prose and tool calls. A block's body is indented, and text between blocks is prose."""
    position = 0
    for block in _BLOCK.finditer(text):
        yield Reply(text[position : block.start()])
        position = block.end()
        if block[1] == "Tool call":
            arguments = dict(reversed(_ARGUMENT.findall(block[3])))
            patch = re.sub(r"(?m)^[ \t]+", "", block[3]) if "*** Begin Patch" in block[3] else ""
            yield ToolUse(block[2], decoded(block[3]) or arguments | {"patch": patch})
    yield Reply(text[position:])
