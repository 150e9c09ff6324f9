"""Editing Lorebank's block, between two marker comments, in a client's instructions file."""

import re
from collections.abc import Collection
from pathlib import Path

from lorebank_cli.setup.text_files import Edit
from lorebank_server.instructions import instructions_for

_BEGIN, _END = "<!-- lorebank:begin -->", "<!-- lorebank:end -->"
_BLOCK = re.compile(rf"(\r?\n)?{_BEGIN}.*?{_END}(?:\r?\n)?", re.DOTALL)
_ESSENTIAL = {"get_context", "search_memory_bank", "memory_write", "update_context", "handoff_write"}
_ESSENTIAL_IF_OFFERED = {"add_decision", "log_bug"}
# These are known to give their agent the server's own instructions, so their block repeats little of them.
_PASSING_ON_INSTRUCTIONS = ("claude-code", "codex")
_BRIEFED = "A hook gives you the project's context at the start, and is silent when there is none."


def block_for(tools: Collection[str], client: str = "", hooks: Collection[str] = ()) -> str:
    if not _ESSENTIAL.issubset(tools):
        text = instructions_for(tools)
    elif client not in _PASSING_ON_INSTRUCTIONS:
        text = instructions_for((_ESSENTIAL | _ESSENTIAL_IF_OFFERED).intersection(tools))
    elif client == "claude-code" and "start" in hooks:
        text = f"{instructions_for(['search_memory_bank'])}\n- {_BRIEFED}"
    else:
        # Codex runs a hook only once the user has trusted it, so there its silence says nothing.
        text = instructions_for(["get_context", "search_memory_bank"])
    return f"{_BEGIN}\n## Lorebank\n\n{text}\n{_END}\n"


def guidance_edit(path: Path, header: str, block: str | None) -> Edit:
    """Returns the edit that writes our block. Without a block, it removes ours."""

    def rewrite(text: str) -> str:
        if not text.count(_BEGIN) == text.count(_END) == len(_BLOCK.findall(text)):
            raise ValueError(f"{_BEGIN} and {_END} are not in pairs")
        newline = "\r\n" if "\r\n" in f"{text}\n" else "\n"
        if block is None:
            rest = _BLOCK.sub(lambda match: _separator(text, match), text)
            held_only_ours = rest != text and rest.strip() in ("", header.strip())
            return "" if held_only_ours else rest
        ours = block.replace("\n", newline)
        if _BEGIN in text:
            return _BLOCK.sub(lambda match: (match[1] or "") + ours, text)
        text = text or header
        return f"{text}{newline}{ours}" if text else ours

    # Some clients would read a backup beside a file of our own as one more rule.
    return Edit(path, rewrite, needs_backup=not path.name.startswith("lorebank."))


def _separator(text: str, match: re.Match[str]) -> str:
    """Returns what takes a removed block's place: a line end, if the lines on either side would be joined."""
    is_between_lines = match.end() < len(text) and not text[: match.start()].endswith("\n")
    return (match[1] or "") if is_between_lines else ""
