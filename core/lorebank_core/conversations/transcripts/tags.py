"""The tags in which clients wrap what they add to a message. It is no XML: nothing is escaped."""

import re
from collections.abc import Iterator
from functools import cache

from lorebank_core.text import split_lines, without_control_characters
from lorebank_core.values.hooks import HOOK_OPENING

_INJECTED = (
    *("system-reminder", "system_reminder", "SYSTEM_NOTICE", "task-notification", "subagent_notification"),
    *("command-name", "command-message", "command-args", "local-command-stdout", "local-command-stderr"),
    *("local-command-caveat", "bash-input", "bash-stdout", "bash-stderr", "ide_opened_file", "ide_selection"),
    *("ide_diagnostics", "environment_context", "environment_details", "session_context", "INSTRUCTIONS"),
    *(
        "user_instructions",
        "skill",
        "turn_aborted",
        "user_shell_command",
        "recommended_plugins",
        "mode_notice",
    ),
    *("hook_context", "hook_prompt", "user-prompt-submit-hook", "session-start-hook", "file_content"),
    *("attached_files", "thinking", "think", "folder_content", "site_content", "explicit_instructions"),
    *("teammate-message", "agent-message", "cross-session-message", "system-note", "mcp-polling-update"),
    *("user_action", "goal_context", "codex_internal_context", "in-app-browser-context", "oai-mem-citation"),
    *("external_codex_apps_open_page", "heartbeat", "system_notification", "workspace_diagnostics"),
)
_SETTINGS = re.compile(
    "add-dir|agents|approvals|auth|bashes|branch|bug|cd|chrome|clear|color|compact|compress|config"
    "|context|copy|cost|cwd|diff|doctor|effort|exit|export|extra-usage|fast|feedback|fork|help|hooks|ide"
    "|install-github-app|keybindings|login|logout|mcp|memory|model|new|output-style|permissions|plugin"
    "|plugins|privacy-settings|quit|release-notes|reload-plugins|remote-control|remote-env|rename|resume"
    "|rewind|sandbox|settings|skills|stats|status|tasks|terminal-setup|theme|todos|tui|upgrade|usage|vim"
    "|voice"
)
"""Slash commands that work the client, and say nothing to the agent."""
_BARE_COMMAND = re.compile(r"/([\w-]+)(?: \S+)?")
# Codex's editors put tabs, selections and attached files first, under headings such as "# Files:".
_PREAMBLE = re.compile(
    r"\s*+(?:(?:[#<].*\n)?## My request for Codex:|(?:# [^\n]*:\r?\n(?:.*\n)?)?## My request:)", re.DOTALL
)
_DIFF_COMMENT = re.compile(r"^Comment:\s*+(.*?)(?=^#|\Z)", re.DOTALL | re.MULTILINE)
_WRAPPER = re.compile(r"</?user_(?:input|command)\b[^<>\n]{0,200}>")
_INTERRUPTION = re.compile(r"^\[Request interrupted by user[^\]\n]{0,50}\]$", re.MULTILINE)

_OF_CLIENTS = {
    *_INJECTED,
    *("system", "developer", "user", "human", "assistant", "instructions", "reminder", "context", "rules"),
    *("task", "feedback", "answer", "attachment", "attachments", "tool", "invoke", "result", "output"),
    *("user_input", "user_command", "user_query", "user_message", "tool_result", "function_results"),
    *("userRequest", "reminderInstructions", "editorContext", "important"),
}
_FOLDED = {name.lower() for name in _OF_CLIENTS}
_NAME = r"([^\W\d][\w:.-]*+)"
# A closing tag, an opening one, one with spaces inside its brackets, and a token such as <|im_end|>.
_TAG_START = re.compile(rf"<(?=\s*+/\s*+{_NAME}|{_NAME}[^<>]{{0,1000}}+>|\s++{_NAME}\s*+>|\|\w++\|>)")


def without_live_tags(text: str) -> str:
    """Text for a client to wrap: it can close no wrapper, forge none, and hide nothing.

    Clients add tags all the time, and nearly all have names of several words. So each such name counts.
    """
    text = without_control_characters("\n".join(split_lines(text)))

    def escaped(start: re.Match[str]) -> str:
        name = start[1] or start[2] or start[3]
        if name is None:
            return "&lt;"
        follows_word = text[start.start() - 1 : start.start()].isalnum()
        if start[2] and follows_word and "-" not in name and name not in _OF_CLIENTS:
            return "<"  # It is a type's argument, as in `List<User>` or `vector<size_t>`.
        return "&lt;" if name.lower() in _FOLDED or re.search("[-_:]", name) else "<"

    return _TAG_START.sub(escaped, text)


def own_words(text: str) -> str:
    """A message without what a client, a hook, another agent or the model's thinking has put in it."""
    words = _request(without(text, _INJECTED))
    words = f"{_slash_command(text)} {words.strip()}".lstrip().partition(HOOK_OPENING)[0]
    words = _INTERRUPTION.sub("", _WRAPPER.sub("", words)).strip()
    return "" if (command := _BARE_COMMAND.fullmatch(words)) and _SETTINGS.fullmatch(command[1]) else words


def _request(text: str) -> str:
    """What follows an editor's preamble, after the comments that the user has written on a diff."""
    if "## My request" not in text or not (preamble := _PREAMBLE.match(text)):
        return text
    comments = _DIFF_COMMENT.findall(preamble[0].partition("# Diff comments:")[2])
    return "\n".join(each.strip() for each in (*comments, text[preamble.end() :]))


def _slash_command(text: str) -> str:
    """Returns a message's slash command as it was typed. Empty if there is none, or it is a setting."""
    if "<command-name>" not in text:
        return ""
    text = without(text, tuple(name for name in _INJECTED if not name.startswith("command-"))).lstrip()
    name = "".join(inside(text, ("command-name",))[:1]).removeprefix("/")
    arguments = "".join(inside(text, ("command-args",))[:1])
    # Claude Code puts the message first if the command is for the agent, and the name if it is for itself.
    is_said = arguments or text.startswith("<command-message>")
    is_setting = _SETTINGS.fullmatch(name) and not (name == "compact" and arguments)
    return f"/{name} {arguments}".strip() if name and is_said and not is_setting else ""


def without(text: str, names: tuple[str, ...]) -> str:
    kept, position = [], 0
    for start, _, _, end in _elements(text, names):
        kept.append(text[position:start])
        position = end
    return "".join(kept) + text[position:]


def inside(text: str, names: tuple[str, ...]) -> list[str]:
    return [text[start:end].strip() for _, start, end, _ in _elements(text, names)]


def _elements(text: str, names: tuple[str, ...]) -> Iterator[tuple[int, int, int, int]]:
    """Yields each element's start, its content's start and end, and its end. An unclosed tag is just text."""
    position, unclosed = 0, set()
    while opening := _opening(names).search(text, position):
        closing, position = f"</{opening[1]}>", opening.end()
        if closing in unclosed or (end := text.find(closing, position)) < 0:
            unclosed.add(closing)
        else:
            yield opening.start(), position, end, end + len(closing)
            position = end + len(closing)


@cache
def _opening(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"<({'|'.join(names)})(?: [^<>\n]{{0,1000}})?>")
