"""What a tool call in a hook's event reads, edits and runs."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lorebank_core.analysis.shell import Command, commands_in
from lorebank_core.conversations.transcripts.tool_uses import folder_of, is_editing, touched

_READING_TOOL = re.compile("read|view", re.IGNORECASE)
# Cline's and Gemini's. Their paths come in a dozen shapes, so each text in their input is tried as one.
_READING_SEVERAL = ("read_files", "read_many_files")
_READING_PROGRAMS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "type", "Get-Content")
_MOST_FILES = 10


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: object
    folder: str

    @cached_property
    def line(self) -> str:
        """The command line, if the tool is a shell."""
        return "\n".join(touched(self.name, self.arguments)[1])

    @cached_property
    def commands(self) -> list[Command]:
        return commands_in(self.line)

    @cached_property
    def files_read(self) -> list[str]:
        """The files that were read by a tool for reading or, as Codex does it, by a command."""
        named = touched(self.name, self.arguments)[0] if _READING_TOOL.search(self.name) else []
        named += _texts_in(self.arguments) if self.name in _READING_SEVERAL else []
        for folder, command in self._in_folders():
            if command.program in _READING_PROGRAMS:
                named += (os.path.join(folder, word) for word in command.bare[1:])
        return list(filter(os.path.isfile, self._paths(named)))[:_MOST_FILES]

    @cached_property
    def files_edited(self) -> list[str]:
        """The files that a tool for editing or a command writes. They need not exist yet."""
        named = touched(self.name, self.arguments)[0] if is_editing(self.name, self.arguments) else []
        for folder, command in self._in_folders():
            named += (os.path.join(folder, each) for each in command.files_written)
        return self._paths(named)[:_MOST_FILES]

    def _in_folders(self) -> Iterator[tuple[str, Command]]:
        folder = os.path.join(self.folder, folder_of(self.arguments))
        for command in self.commands:
            yield folder, command
            if command.program == "cd" and command.bare[1:]:
                moved = os.path.join(folder, command.bare[-1])
                # After the call, a client that keeps its shell's folder has moved there already.
                folder = moved if os.path.isdir(moved) else folder

    def _paths(self, named: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(os.path.normpath(os.path.join(self.folder, each)) for each in named))


def _texts_in(value: object, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part, depth - 1)
