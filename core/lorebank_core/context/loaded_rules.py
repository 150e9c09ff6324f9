"""The files of rules that a client gives its agent by itself, so that a briefing need not."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.code_history.hashes import wording_of
from lorebank_core.errors import LorebankError
from lorebank_core.files.access import check_servable
from lorebank_core.files.notes import read_note
from lorebank_core.values.caller import Caller
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import ResolvedPath

_MOST_FILES = 100
# Code is matched too, so that an import inside it is passed over.
_IMPORT = re.compile(r"```.*?```|`[^`\n]*`|(?<!\S)@((?:\\ |\S)+)", re.DOTALL)


@dataclass(frozen=True)
class _Habit:
    """What a client loads from each folder between the project's and its own."""

    files: tuple[str, ...]
    otherwise: tuple[str, ...] = ()
    """The files that the client loads from a folder that has none of `files`."""
    folders: tuple[str, ...] = ()
    follows_imports: bool = False


_COPILOT = _Habit((".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md"))
_HABITS = {
    "claude-code": _Habit(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        otherwise=("AGENTS.md",),
        folders=(".claude/rules",),
        follows_imports=True,
    ),
    "codex": _Habit(("AGENTS.override.md",), otherwise=("AGENTS.md",)),
    "gemini": _Habit(("GEMINI.md",), follows_imports=True),
    "cursor": _Habit((".cursorrules", "AGENTS.md", "CLAUDE.md"), folders=(".cursor/rules",)),
    "cline": _Habit((".clinerules", "AGENTS.md"), folders=(".clinerules",)),
    "copilot": _COPILOT,
    "vscode": _COPILOT,
}


def loaded_wordings(caller: Caller, client: str | None, source: Source) -> set[str]:
    """The wording of each line that the client loads. Copies and links are thus known by what they say."""
    wordings: set[str] = set()
    if (habit := _HABITS.get(client or "")) is None:
        return wordings
    files = [file for folder in _folders(caller, source) for file in _loaded_from(folder, habit)]
    seen: set[str] = set()
    while files and len(seen) < _MOST_FILES:
        if (real := os.path.realpath(file := files.pop(0))) in seen:
            continue
        seen.add(real)
        lines = _lines_of(caller, source, file)
        wordings.update(map(wording_of, lines))
        if habit.follows_imports:
            imported = (each.replace("\\ ", " ") for each in _IMPORT.findall("\n".join(lines)))
            files += [file.parent / each for each in imported if names.is_markdown(each) and "\0" not in each]
    return wordings


def _folders(caller: Caller, source: Source) -> list[Path]:
    top = source.project_folder
    own = Path(caller.folder.path) if caller.folder else top
    return [top, *(each for each in (own, *own.parents) if top in each.parents)]


def _loaded_from(folder: Path, habit: _Habit) -> Iterator[Path]:
    present = [name for name in habit.files if os.path.isfile(folder / name)]
    yield from (folder / name for name in present or habit.otherwise)
    for inner in habit.folders:
        yield from (
            folder / inner / name
            for name in names.names_in(folder / inner).values()
            if names.is_markdown(name)
        )


def _lines_of(caller: Caller, source: Source, file: Path) -> Sequence[str]:
    """Returns a rules file's lines, or none if it cannot be read. The briefing may then repeat the file."""
    with suppress(FileNotFoundError, LorebankError):
        if not caller.local:
            return read_note(source, check_servable(caller, ResolvedPath(source, file)).relative).lines
        # The client also loads what git ignores, and nothing that is read here is shown.
        if os.path.isfile(file) and Path(os.path.normpath(file)).is_relative_to(source.project_folder):
            return read_note(source, os.path.relpath(file, source.folder)).lines
    return []
