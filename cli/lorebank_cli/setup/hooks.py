"""Editing Lorebank's hook in Claude Code's settings."""

import platform
import re
import shlex
from pathlib import Path
from typing import Any

from lorebank_cli.setup import jsonc
from lorebank_cli.setup.text_files import Edit

EVENT = "SessionStart"
TIMEOUT_SECONDS = 10

_PATH = ["hooks", EVENT]
_OUR_COMMAND = re.compile(r"""(^|[/\\])lorebank(\.exe)?['"]? hook\b""", re.IGNORECASE)


def hook_edit(path: Path, program: str | None) -> Edit:
    """Returns the edit that writes our hook. Without a program, it removes ours."""

    def rewrite(text: str) -> str:
        positions = _our_positions(text)
        if program and positions:
            group, at = positions[0]
            for key, value in _command(program).items():
                text = jsonc.put(text, [*_PATH, group, "hooks", at, key], value)
            return text
        if program:
            hook = {"type": "command", **_command(program), "timeout": TIMEOUT_SECONDS}
            entry = {"matcher": "startup|resume|clear|compact", "hooks": [hook]}
            return jsonc.put(text, [*_PATH, len(_groups(text))], entry)
        for group, at in reversed(positions):
            is_alone = len(_groups(text)[group]["hooks"]) == 1
            text = jsonc.remove(text, [*_PATH, group] if is_alone else [*_PATH, group, "hooks", at])
        if positions and not _groups(text):
            has_other_events = len(jsonc.loads(text)["hooks"]) > 1
            text = jsonc.remove(text, _PATH if has_other_events else ["hooks"])
        return text

    return Edit(path, rewrite)


def _command(program: str) -> dict[str, Any]:
    """Returns the keys that make a hook run `lorebank hook`.

    `args` needs Claude Code 2.1.139, but on Windows no quoting suits both Git Bash and PowerShell.
    """
    if platform.system() == "Windows":
        return {"command": program, "args": ["hook"]}
    return {"command": shlex.join([program, "hook"])}


def _groups(text: str) -> list[Any]:
    try:
        return list((jsonc.loads(text).get("hooks") or {}).get(EVENT) or [])
    except (AttributeError, TypeError) as error:
        raise ValueError("hooks is not an object of lists") from error


def _our_positions(text: str) -> list[tuple[int, int]]:
    """Returns where our hooks are: for each, its group's index and its index in that group."""
    try:
        return [
            (number, at)
            for number, group in enumerate(_groups(text))
            for at, hook in enumerate(group.get("hooks", []))
            if _OUR_COMMAND.search(" ".join([hook.get("command", ""), *hook.get("args", [])]))
        ]
    except (AttributeError, TypeError) as error:
        raise ValueError(f"hooks.{EVENT} is not a list of hooks") from error
