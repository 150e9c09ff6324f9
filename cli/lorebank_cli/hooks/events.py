"""Each client's hook input as one kind of event, and its form of output."""

import json
import os
import re
from dataclasses import dataclass
from typing import Any

from lorebank_core.conversations.events import text_at, value_at

START, FILE, PROMPT = "start", "file", "prompt"

_KINDS = {
    **dict.fromkeys(("sessionstart", "taskstart", "taskresume"), START),
    **dict.fromkeys(("posttooluse", "aftertool", "tool_result"), FILE),
    **dict.fromkeys(("userpromptsubmit", "beforeagent"), PROMPT),
}
_READING_TOOL = re.compile("read|view", re.IGNORECASE)
_READING_COMMAND = re.compile(
    r"(?:^|[;&|\n])[ \t]*(?:cat|sed|head|tail|nl|less|bat|type|Get-Content) ([^;&|<>\n]*)"
)
_MOST_FILES = 3


@dataclass(frozen=True)
class Event:
    name: str
    given: dict[str, Any]

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Event":
        return cls(_first(given, "hook_event_name", "hookEventName", "hookName") or "SessionStart", given)

    @property
    def kind(self) -> str | None:
        return _KINDS.get(self.name.lower())

    @property
    def folder(self) -> str:
        roots = self.given.get("workspace_roots") or self.given.get("workspaceRoots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        return text_at(self.given, "cwd") or root or os.getcwd()

    @property
    def conversation(self) -> str:
        return _first(self.given, "session_id", "sessionId", "conversation_id", "taskId")

    @property
    def listener(self) -> str:
        """Who hears what is said: a sub-agent has not heard what its parent has."""
        return self.conversation + text_at(self.given, "agent_id")

    @property
    def follows_compaction(self) -> bool:
        return text_at(self.given, "source") in ("compact", "clear")

    @property
    def prompt(self) -> str:
        return text_at(self.given, "prompt") or text_at(self.given, "userPromptSubmit", "prompt")

    def files_read(self) -> list[str]:
        """By a tool for reading or, as Codex does it, by a command."""
        from lorebank_core.conversations.tool_uses import touched

        call = self.given.get("postToolUse") or self.given
        name = _first(call, "tool_name", "toolName")
        arguments = next(
            filter(None, (value_at(call, key) for key in ("tool_input", "toolArgs", "parameters"))), None
        )
        files, commands = touched(name, arguments)
        named = files if _READING_TOOL.search(name) else []
        named += [
            word.strip("'\"")
            for command in commands
            for words in _READING_COMMAND.findall(command)
            for word in words.split()
        ]
        paths = (os.path.normpath(os.path.join(self.folder, each)) for each in named)
        return list(dict.fromkeys(filter(os.path.isfile, paths)))[:_MOST_FILES]

    def output(self, client: str, text: str) -> str:
        """All that a hook says passes through here."""
        from lorebank_core.conversations.tags import without_live_tags

        text = without_live_tags(text)
        nested = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}
        forms = {
            "cursor": {"additional_context": text},
            "cline": {"cancel": False, "contextModification": text},
            # Copilot CLI and VS Code share a file, and each reads one of these.
            "copilot": {**nested, "additionalContext": text},
        }
        return json.dumps(forms.get(client, nested))


def _first(given: object, *keys: str) -> str:
    return next(filter(None, (text_at(given, key) for key in keys)), "")
