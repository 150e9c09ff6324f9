"""Editing Lorebank's hooks in the clients' files."""

import platform
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.text_files import Edit
from lorebank_core import jsonc

_TIMEOUT_SECONDS, _LONG_TIMEOUT_SECONDS = 3, 10
_OUR_COMMAND = re.compile(r"""(^|[/\\])lorebank(\.exe)?['"]? hook\b""", re.IGNORECASE)
_PLAIN_WINDOWS_PATH = re.compile(r"[\w:\\/.~-]+")
# PowerShell takes the typographic ones for quotes too.
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")


@dataclass(frozen=True)
class _Form:
    """How a client's file declares hooks."""

    client: str
    """The client's name, as `lorebank hook --client` takes it."""
    events: dict[str, tuple[str, str | None]]
    """Each kind of hook's event and matcher. Kinds that share an event share one hook."""
    later_events: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    """A second event for some kinds, such as the one after an edit, where a rule is not heard before it."""
    fails_closed: bool = False
    """Whether the client denies what a hook was asked about if the hook cannot be run."""
    is_flat: bool = False
    """An event's list holds the hooks themselves, and not groups of them."""
    timeout_key: str = "timeout"
    timeout_unit: int = 1
    has_own_file: bool = True
    """Whether the file holds only hooks, and so is removed with the last hook."""


_START = ("SessionStart", None)
_PROMPT = ("UserPromptSubmit", None)
_COMPACT = ("PreCompact", None)
_AFTER_ANY_TOOL = ("PostToolUse", None)
_COPILOT = _Form(
    "copilot",
    {
        "start": _START,
        "file": _AFTER_ANY_TOOL,
        "prompt": _PROMPT,
        "failure": _AFTER_ANY_TOOL,
        "action": ("PreToolUse", "bash|powershell|run_in_terminal"),
        "compact": _COMPACT,
    },
    {"action": _AFTER_ANY_TOOL},
    fails_closed=True,
    is_flat=True,
    timeout_key="timeoutSec",
)
_FORMS = {
    "claude-code": _Form(
        "claude-code",
        {
            "start": _START,
            "file": ("PostToolUse", "Read"),
            "prompt": _PROMPT,
            "failure": ("PostToolUseFailure", "Bash|PowerShell"),
            "action": ("PreToolUse", "Bash|PowerShell|Edit|Write|NotebookEdit"),
            "compact": _COMPACT,
        },
        has_own_file=False,
    ),
    "codex": _Form(
        "codex",
        {
            "start": _START,
            "file": ("PostToolUse", "Bash"),
            "prompt": _PROMPT,
            "failure": ("PostToolUse", "Bash"),
            "action": ("PreToolUse", "Bash|apply_patch"),
            "compact": _COMPACT,
        },
    ),
    "gemini": _Form(
        "gemini",
        {
            "start": _START,
            "file": ("AfterTool", "read_file|read_many_files"),
            "prompt": ("BeforeAgent", None),
            "failure": ("AfterTool", "run_shell_command"),
            "action": ("BeforeTool", "run_shell_command"),
            "compact": ("PreCompress", "manual"),
        },
        {"action": ("AfterTool", "run_shell_command|write_file|replace")},
        fails_closed=True,
        timeout_unit=1000,
        has_own_file=False,
    ),
    "copilot-cli": _COPILOT,
    "vscode": _COPILOT,
    "cursor": _Form(
        "cursor",
        {
            "start": ("sessionStart", None),
            "file": ("postToolUse", "Read"),
            "failure": ("postToolUseFailure", "Shell"),
            "action": ("preToolUse", "Shell"),
            "compact": ("preCompact", None),
        },
        {"failure": ("postToolUse", "Shell"), "action": ("postToolUse", "Shell|Write")},
        is_flat=True,
    ),
}
# Cline drops what a hook answers to these, so none of ours may stay there.
_UNHEARD_CLINE_SCRIPTS = ("TaskStart", "UserPromptSubmit")


def hook_edits(client: Client, program: str, kinds: Collection[str]) -> Iterator[Edit]:
    """The edits that leave exactly these kinds of our hooks."""
    if client.hooks and client.name in _FORMS:
        # The others say nothing twice, so they must learn when the agent forgets.
        kinds = {*kinds, "compact"} if set(kinds) - {"start", "none"} else kinds
        yield Edit(client.hooks, partial(_rewrite, _FORMS[client.name], program, kinds))
    elif client.hooks and platform.system() != "Windows":
        is_wanted = not {"file", "failure", "action"}.isdisjoint(kinds)
        yield _script_edit(client.hooks / "PostToolUse", program if is_wanted else None)
        yield from (_script_edit(client.hooks / name, None) for name in _UNHEARD_CLINE_SCRIPTS)


def _script_edit(path: Path, program: str | None) -> Edit:
    def rewrite(text: str) -> str:
        # There is one script for an event, and the user's own stays.
        if text and not (text.count("\n") == 2 and _OUR_COMMAND.search(text)):
            return text
        return f"#!/bin/sh\nexec {shlex.join([program, 'hook', '--client', 'cline'])}\n" if program else ""

    return Edit(path, rewrite, needs_backup=False, is_program=True)


def _rewrite(form: _Form, program: str, kinds: Collection[str], text: str) -> str:
    before, hooks = text, [*form.events.items(), *form.later_events.items()]
    for event in dict.fromkeys(event for _, (event, _) in hooks):
        wanted = {kind: matcher for kind, (own, matcher) in hooks if own == event and kind in kinds}
        text = _with_hook(text, form, event, wanted, program) if wanted else _without_hook(text, form, event)
    if not form.has_own_file or text == before:
        return text
    content = jsonc.loads(text)
    if content.keys() <= {"version"}:
        return ""
    return text if "version" in content or not form.is_flat else jsonc.put(text, ["version"], 1)


def _with_hook(text: str, form: _Form, event: str, matchers: dict[str, str | None], program: str) -> str:
    names = (name for each in matchers.values() if each for name in each.split("|"))
    matcher = "|".join(dict.fromkeys(names)) or None
    seconds = _LONG_TIMEOUT_SECONDS if matchers.keys() & {"start", "compact"} else _TIMEOUT_SECONDS
    command = _command(form, program)
    hook = {"type": "command", **command, form.timeout_key: seconds * form.timeout_unit}
    if places := _our_places(text, form, event):
        place = places[0]
        entry = _entries(text, event)[int(place[0])]
        if entry.get("matcher") == matcher:
            for key, value in command.items():
                text = jsonc.put(text, ["hooks", event, *place, key], value)
            return text
        # The user's own hooks may share that matcher, so ours moves out, with what the user gave it.
        old = entry if form.is_flat else entry["hooks"][place[-1]]
        hook |= {key: value for key, value in old.items() if key != "matcher"} | command
        text = _without_hook(text, form, event)
    entry = ({"matcher": matcher} if matcher else {}) | (hook if form.is_flat else {"hooks": [hook]})
    return jsonc.put(text, ["hooks", event, len(_entries(text, event))], entry)


def _without_hook(text: str, form: _Form, event: str) -> str:
    places = _our_places(text, form, event)
    for place in reversed(places):
        is_alone = form.is_flat or len(_entries(text, event)[int(place[0])]["hooks"]) == 1
        text = jsonc.remove(text, ["hooks", event, *(place[:1] if is_alone else place)])
    if places and not _entries(text, event):
        has_other_events = len(jsonc.loads(text)["hooks"]) > 1
        text = jsonc.remove(text, ["hooks", event] if has_other_events else ["hooks"])
    return text


def _command(form: _Form, program: str) -> dict[str, Any]:
    """The keys that make a hook run `lorebank hook`.

    `args` needs Claude Code 2.1.139, but on Windows no quoting suits both Git Bash and PowerShell.
    """
    args = ["hook"] if form.client == "claude-code" else ["hook", "--client", form.client]
    # Without this, a Lorebank that was moved or uninstalled would stop every command.
    ending = "; exit 0" if form.fails_closed else ""
    if platform.system() != "Windows":
        return {"command": shlex.join([program, *args]) + ending}
    if form.client == "claude-code":
        return {"command": program, "args": args}
    # The others use PowerShell. Some fall back on cmd.exe, and a plain path suits that too.
    if not _PLAIN_WINDOWS_PATH.fullmatch(program):
        program = "& '" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", program) + "'"
    return {"command": " ".join([program, *args]) + ending}


def _entries(text: str, event: str) -> list[Any]:
    try:
        return list((jsonc.loads(text).get("hooks") or {}).get(event) or [])
    except (AttributeError, TypeError) as error:
        raise ValueError("hooks is not an object of lists") from error


def _our_places(text: str, form: _Form, event: str) -> list[list[str | int]]:
    """The path of each of our hooks within an event's list."""
    places: list[list[str | int]] = []
    try:
        for number, entry in enumerate(_entries(text, event)):
            for at, hook in enumerate([entry] if form.is_flat else entry.get("hooks", [])):
                if _OUR_COMMAND.search(" ".join([hook.get("command", ""), *hook.get("args", [])])):
                    places.append([number] if form.is_flat else [number, "hooks", at])
    except (AttributeError, TypeError) as error:
        raise ValueError(f"hooks.{event} is not a list of hooks") from error
    return places
