"""Each client's hook input as one kind of event, and its form of output."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lorebank_core.conversations.transcripts.json_values import text_at, value_at
from lorebank_core.values.hooks import HookKind

if TYPE_CHECKING:
    from lorebank_cli.hooks.messages import HookMessage
    from lorebank_cli.hooks.tool_calls import ToolCall

START, PROMPT, COMPACT, BEFORE_TOOL, AFTER_TOOL = "start", "prompt", "compact", "before", "after"

_MOMENTS = {
    "sessionstart": START,
    **dict.fromkeys(("pretooluse", "beforetool"), BEFORE_TOOL),
    **dict.fromkeys(("posttooluse", "posttoolusefailure", "aftertool", "tool_result"), AFTER_TOOL),
    **dict.fromkeys(("userpromptsubmit", "beforeagent"), PROMPT),
    **dict.fromkeys(("precompact", "precompress"), COMPACT),
}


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
        return self.moment == COMPACT or bool(self.kinds)

    @property
    def moment(self) -> str | None:
        moment = _MOMENTS.get(self.name.lower())
        if moment in (PROMPT, BEFORE_TOOL) and "hookName" in self.given:
            return None  # Cline drops the answer to a prompt, and ends the task if a call is denied.
        if self.name == "PreCompress" and text_at(self.given, "trigger") != "manual":
            return None  # Gemini sends it before every turn, whether it compresses or not.
        return moment

    @cached_property
    def kinds(self) -> list[HookKind]:
        """The kinds of hook that may have something to say, the most pressing first."""
        if self.moment == BEFORE_TOOL:
            return ["action"] if self.call.commands or self.call.files_edited else []
        if self.moment == AFTER_TOOL:
            causes: dict[HookKind, object] = {
                "failure": self.error_lines,
                "file": self.call.files_read,
                # Some clients let a hook speak of an edit only afterwards.
                "action": self.call.files_edited,
            }
            return [kind for kind, cause in causes.items() if cause]
        return ["start"] if self.moment == START else ["prompt"] if self.moment == PROMPT else []

    @property
    def is_from_cursor(self) -> bool:
        # Only Cursor has this key, and it also sends it to the hooks that it takes from Claude Code.
        return "conversation_id" in self.given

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
    def call(self) -> "ToolCall":
        from lorebank_cli.hooks.tool_calls import ToolCall

        call = self.given.get("postToolUse") or self.given
        arguments = next(
            filter(None, (value_at(call, key) for key in ("tool_input", "toolArgs", "parameters"))), None
        )
        if "postToolUse" in self.given:
            arguments = _from_strings(arguments)
        return ToolCall(_first(call, "tool_name", "toolName"), arguments, self.folder)

    @cached_property
    def failed_output(self) -> str:
        from lorebank_cli.hooks.exits import failed_output

        return failed_output(self.given) if self.call.line else ""

    @cached_property
    def error_lines(self) -> list[str]:
        from lorebank_core.analysis.error_lines import telling_lines

        return telling_lines(self.failed_output, self.call.line) if self.failed_output else []

    def output(self, client: str, message: "HookMessage") -> str:
        """Wraps a message in the JSON that a client expects. All that a hook says passes through here."""
        from lorebank_core.conversations.transcripts.tags import without_live_tags

        text = without_live_tags(message.text)
        # The only decision is ever to deny. To allow would spare the agent the user's approval.
        said = (
            {"permissionDecision": "deny", "permissionDecisionReason": text}
            if message.holds
            else {"additionalContext": text}
        )
        nested = {"hookSpecificOutput": {"hookEventName": self.name, **said}}
        forms: dict[str, object] = {
            "cursor": {"additional_context": text},
            "cline": {"cancel": False, "contextModification": text},
            # Copilot CLI and VS Code share a file, and each reads one of these.
            "copilot": nested | said,
        }
        if message.holds:
            forms["cursor"] = {"permission": "deny", "agent_message": text, "user_message": text}
            forms["gemini"] = {"decision": "deny", "reason": text}
        return json.dumps(forms.get("cursor" if self.is_from_cursor else client, nested))


def _from_strings(parameters: object) -> object:
    """Cline gives each parameter that is a list or an object as a string of JSON."""
    from lorebank_core.conversations.transcripts.json_files import decoded

    if not isinstance(parameters, dict):
        return parameters
    return {
        key: inner if isinstance(value, str) and isinstance(inner := decoded(value), list | dict) else value
        for key, value in parameters.items()
    }


def _first(given: object, *keys: str) -> str:
    return next(filter(None, (text_at(given, key) for key in keys)), "")
