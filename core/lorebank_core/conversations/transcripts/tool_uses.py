"""Which files and commands a tool call touches. Every client has its own tools, but names arguments alike."""

import re

from lorebank_core.conversations.transcripts.json_files import decoded
from lorebank_core.conversations.transcripts.json_values import text_at, value_at

_FILE_KEYS = (
    "file_path",
    "filePath",
    "path",
    "absolute_path",
    "target_file",
    "notebook_path",
    "files",
    "file_paths",
    "paths",
)
_COMMAND_KEYS = ("command", "cmd", "commands")
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "workingDirectory", "dir_path", "directory")
_SEARCHES = re.compile("grep|glob|search|list|^ls$|lorebank", re.IGNORECASE)
_EDITS = re.compile("edit|write|create|replace|patch|insert", re.IGNORECASE)
_EDITOR_ACTIONS = ("view", "create", "str_replace", "insert", "undo_edit")
_PATCH = "*** Begin Patch"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


def touched(name: str, arguments: object) -> tuple[list[str], list[str]]:
    """Returns the files and commands of a tool call. A search has none, and nor has a call to Lorebank."""
    if _SEARCHES.search(name) and "replace" not in name.lower():
        return [], []
    if isinstance(arguments, str) and not arguments.startswith(_PATCH):
        arguments = decoded(arguments)
    if not isinstance(arguments, dict):
        return (_PATCHED_FILE.findall(arguments) if isinstance(arguments, str) else []), []
    files = [each for key in _FILE_KEYS for each in _texts(arguments.get(key), "path")]
    files += _texts(arguments.get("replacements"), "filePath")
    commands = []
    for key in _COMMAND_KEYS:
        words = _texts(arguments.get(key), "command")
        if key != "commands" and len(words) > 1:  # One command, word by word.
            words = words[2:] if words[1] in ("-c", "-lc", "-Command") else [" ".join(words)]
        commands += [each for each in words if each not in _EDITOR_ACTIONS]
    for text in [*commands, text_at(arguments, "input"), text_at(arguments, "patch")]:
        files += _PATCHED_FILE.findall(text) if _PATCH in text else []
    return files, [each for each in commands if _PATCH not in each]


def is_editing(name: str, arguments: object) -> bool:
    """Whether a tool call changes the files that it names."""
    action, texts = text_at(arguments, "command"), _texts(value_at(arguments, "command"), "")
    if action in _EDITOR_ACTIONS:
        return action != "view"
    return bool(_EDITS.search(name)) or any(_PATCH in each for each in [*texts, text_at(arguments, "cmd")])


def folder_of(arguments: object) -> str:
    """Returns the folder in which a tool call asks to run, or "" if it names none."""
    if isinstance(arguments, str):
        arguments = decoded(arguments)
    return next((folder for key in _FOLDER_KEYS if (folder := text_at(arguments, key))), "")


def _texts(value: object, key: str) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for each in items if (text := each if isinstance(each, str) else text_at(each, key))]
