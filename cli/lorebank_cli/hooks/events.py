"""Each client's hook input as one kind of event, and its form of output."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lorebank_core.conversations.transcripts.events import text_at, value_at

START, FILE, PROMPT, COMPACT = "start", "file", "prompt", "compact"

_KINDS = {
    "sessionstart": START,
    **dict.fromkeys(("posttooluse", "aftertool", "tool_result"), FILE),
    **dict.fromkeys(("userpromptsubmit", "beforeagent"), PROMPT),
    **dict.fromkeys(("precompact", "precompress"), COMPACT),
}
_READING_TOOL = re.compile("read|view", re.IGNORECASE)
# Cline's and Gemini's. Their paths come in a dozen shapes, so each text in their input is tried as one.
_READING_SEVERAL = ("read_files", "read_many_files")
_READING_COMMAND = re.compile(
    r"(?:^|[;&|\n])[ \t]*(?:cat|sed|head|tail|nl|less|bat|type|Get-Content) ([^;&|<>\n]*)"
)
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|((?:\\ |[^\s'"])+)""")
_MOST_FILES = 10


@dataclass(frozen=True)
class Event:
    name: str
    given: dict[str, Any]
    working_directory: str

    @classmethod
    def parse(cls, data: bytes, working_directory: str) -> "Event":
        """Parses a hook's input. Anything but a JSON object counts as the start of a session."""
        try:
            given = json.loads(data)
        except (ValueError, RecursionError):
            given = None
        given = given if isinstance(given, dict) else {}
        name = _first(given, "hook_event_name", "hookEventName", "hookName") or "SessionStart"
        return cls(name, given, working_directory)

    def may_get_answer(self) -> bool:
        return bool(self.files_read) if self.kind == FILE else self.kind is not None

    @property
    def kind(self) -> str | None:
        kind = _KINDS.get(self.name.lower())
        if kind == PROMPT and "hookName" in self.given:
            return None  # Cline drops the answer.
        if self.name == "PreCompress" and text_at(self.given, "trigger") != "manual":
            return None  # Gemini sends it before every turn, whether it compresses or not.
        return kind

    @property
    def folder(self) -> str:
        roots = self.given.get("workspace_roots") or self.given.get("workspaceRoots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        return text_at(self.given, "cwd") or root or self.working_directory

    @property
    def conversation(self) -> str:
        return _first(self.given, "session_id", "sessionId", "conversation_id", "taskId")

    @property
    def transcript(self) -> str:
        return text_at(self.given, "transcript_path")

    @property
    def prompt(self) -> str:
        return text_at(self.given, "prompt")

    @cached_property
    def files_read(self) -> list[str]:
        """The files that were read by a tool for reading or, as Codex does it, by a command."""
        from lorebank_core.conversations.transcripts.tool_uses import touched

        call = self.given.get("postToolUse") or self.given
        name = _first(call, "tool_name", "toolName")
        arguments = next(
            filter(None, (value_at(call, key) for key in ("tool_input", "toolArgs", "parameters"))), None
        )
        if "postToolUse" in self.given:
            arguments = _from_strings(arguments)
        files, commands = touched(name, arguments)
        named = files if _READING_TOOL.search(name) else []
        named += _texts_in(arguments) if name in _READING_SEVERAL else []
        named += [
            "".join(parts).replace("\\ ", " ")
            for command in commands
            for words in _READING_COMMAND.findall(command)
            for parts in _WORD.findall(words)
        ]
        paths = (os.path.normpath(os.path.join(self.folder, each)) for each in named)
        return list(dict.fromkeys(filter(os.path.isfile, paths)))[:_MOST_FILES]

    def output(self, client: str, text: str) -> str:
        """Wraps text in the JSON that a client expects. All that a hook says passes through here."""
        from lorebank_core.conversations.transcripts.tags import without_live_tags

        text = without_live_tags(text)
        nested = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}
        forms = {
            "cursor": {"additional_context": text},
            "cline": {"cancel": False, "contextModification": text},
            # Copilot CLI and VS Code share a file, and each reads one of these.
            "copilot": {**nested, "additionalContext": text},
        }
        return json.dumps(forms.get(client, nested))


def _from_strings(parameters: object) -> object:
    """Cline gives each parameter that is a list or an object as a string of JSON."""
    from lorebank_core.conversations.transcripts.json_files import decoded

    if not isinstance(parameters, dict):
        return parameters
    return {
        key: inner if isinstance(value, str) and isinstance(inner := decoded(value), list | dict) else value
        for key, value in parameters.items()
    }


def _texts_in(value: object, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part, depth - 1)


def _first(given: object, *keys: str) -> str:
    return next(filter(None, (text_at(given, key) for key in keys)), "")
