"""Whole notes with their flags, for a briefing or a check rather than a search."""

from collections.abc import Iterator
from dataclasses import dataclass

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.access import sees_format_of
from lorebank_core.files.indexed_files import IndexedFiles
from lorebank_core.files.notes import Note, read_note, status_flag
from lorebank_core.index.protocol import Index
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.system.giving_way import give_way
from lorebank_core.values.caller import Caller
from lorebank_core.values.flags import Flag
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace


@dataclass(frozen=True)
class NoteFlagger:
    """Dates and flags whole notes for one call."""

    workspace: Workspace
    index: Index
    timelines: Timelines
    flagger: Flagger
    caller: Caller

    def of_lines(self, note: Note, start: int, end: int) -> tuple[float, tuple[Flag, ...]]:
        """When some lines last changed, and their flags."""
        changed, _, flags, _ = note.assess(self.timelines.judge(note.source, self.caller), start, end)
        return changed, self._undismissed(note, flags)

    def of_source(self, source: Source) -> Iterator[tuple[str, tuple[Flag, ...]]]:
        """Yields each note's path and flags, a bank's first. Raises IndexUnavailableError."""
        for path in self.paths(source):
            try:
                yield path, self.of_note(source, path)[1]
            except (FileNotFoundError, UnreadableFileError):
                continue  # `status` reports it.

    def of_note(self, source: Source, path: str) -> tuple[float, tuple[Flag, ...]]:
        """Returns a whole note's time of change and flags. Raises FileNotFoundError, UnreadableFileError."""
        raise_if_cancelled()
        give_way()
        note = read_note(source, path)
        changed, _, flags, status = note.assess(self.timelines.judge(source, self.caller), 1, len(note.lines))
        retired = {each.start_line: status_flag(note, each) for each in reversed(note.statuses)}
        return changed, self._undismissed(note, [*flags[bool(status) :], *retired.values()])

    def paths(self, source: Source) -> list[str]:
        """Lists a source's notes from both the index, which may lag, and git, which omits ignored files."""
        paths = set(IndexedFiles(self.index, source.id).entries())
        if judge := self.timelines.judge(source, self.caller):
            prefix = judge.in_checkout("")
            inside = (path for path in judge.timeline.tree.files if path.startswith(prefix))
            paths.update(path.removeprefix(prefix) for path in inside if names.is_note(path))
        files = FileFilter(source, for_owner=self.caller.is_owner)
        seen = (path for path in paths if sees_format_of(self.caller, path) and files.includes(path))
        return sorted(seen, key=_bank_first)

    def _undismissed(self, note: Note, flags: list[Flag]) -> tuple[Flag, ...]:
        project = self.workspace.project_of(note.source) if flags else None
        return self.flagger.undismissed(project.id if project else None, note.path, flags)


def _bank_first(path: str) -> tuple[bool, int, list[str]]:
    steps = path.split("/")
    return not any(map(names.is_bank_name, steps)), len(steps), steps
