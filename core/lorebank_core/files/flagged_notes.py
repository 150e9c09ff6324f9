"""Whole notes with their flags, for a briefing or a check rather than a search."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.flagging import Flagger
from lorebank_core.embedding.protocol import Vector
from lorebank_core.errors import IndexUnavailableError, UnreadableFileError
from lorebank_core.files.access import sees_format_of
from lorebank_core.files.historical import history_at
from lorebank_core.files.indexed_files import TYPED, IndexedFiles, entry_scope
from lorebank_core.files.notes import (
    Note,
    read_note,
    status_flag,
    successor_among,
    superseded_flag,
    superseding_notes,
)
from lorebank_core.files.record_links import RecordLinks
from lorebank_core.files.typed_notes import may_be_typed
from lorebank_core.index.protocol import CandidateQuery, Filter, Index
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.system.giving_way import give_way
from lorebank_core.values.caller import Caller
from lorebank_core.values.flags import Flag
from lorebank_core.values.times import day_of
from lorebank_core.values.typed_notes import TypedNote
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import FileFilter
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.workspace import Workspace

_MOST_TYPED = 300
_MOST_NEAR = 4


@dataclass(frozen=True)
class NoteFlagger:
    """Dates and flags whole notes for one call."""

    workspace: Workspace
    index: Index
    timelines: Timelines
    links: RecordLinks
    caller: Caller

    @property
    def flagger(self) -> Flagger:
        return self.links.flagger

    def hidden_ids(self, scopes: Sequence[str]) -> list[int]:
        """The ids of the records that hold on other branches only, or for which a note stands."""
        return [*self.flagger.ids_elsewhere(scopes), *self.links.ids_with_notes(scopes)]

    def ids_among(self, scopes: Sequence[str], notes: Sequence[TypedNote]) -> list[int]:
        """The ids of the records that these notes stand for."""
        keys = {each.key for each in notes if each.key}
        standing = self.links.ids_with_notes(scopes) if keys else {}
        return [id_ for id_, note in standing.items() if note.published and note.published.origin.key in keys]

    def of_lines(self, note: Note, start: int, end: int) -> tuple[float, tuple[Flag, ...]]:
        """When some lines last changed, and their flags."""
        changed, _, flags, _ = note.assess(self.timelines.judge(note.source, self.caller), start, end)
        return changed, self._undismissed(note, [*self.links.flags_of(note, start, end, changed), *flags])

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
        living = (
            each
            for each in reversed(note.statuses)
            if not history_at(note.profile.past, each.line, each.line)
        )
        retired = {each.start_line: status_flag(note, each) for each in living}
        linked = [] if status else self.links.flags_of(note, 1, len(note.lines), changed)
        return changed, self._undismissed(note, [*linked, *flags[bool(status) :], *retired.values()])

    def typed(self, sources: Iterable[Source]) -> list[TypedNote]:
        """The typed notes of these sources, the newest first. ADRs are found before they are indexed."""
        found: list[TypedNote] = []
        for source in sources:
            paths = set(filter(may_be_typed, self._on_disk(source)))
            with suppress(IndexUnavailableError):  # Those in the usual places are still found.
                paths.update(IndexedFiles(self.index, source.id).typed_paths())
            found += self._typed_at(source, sorted(paths, reverse=True)[:_MOST_TYPED])
        return sorted(found, key=lambda each: (each.day, each.source), reverse=True)

    def typed_near(self, sources: Sequence[Source], vector: Vector) -> list[TypedNote]:
        """The few typed notes that are nearest in meaning to a text. Raises IndexUnavailableError."""
        by_scope = {entry_scope(source.id): source for source in sources}
        query = CandidateQuery(list(by_scope), vector, [], _MOST_NEAR, Filter({"labels": [TYPED]}))
        found = self.index.query([query]).searches[0].found if sources else []
        return [
            note
            for each in found
            for note in self._typed_at(by_scope[each.payload["scope"]], [each.payload["path"]])
        ]

    def _typed_at(self, source: Source, paths: list[str]) -> Iterator[TypedNote]:
        judge, superseding_in = self.timelines.judge(source, self.caller), cache(superseding_notes)
        for path in self._visible(source, paths):
            raise_if_cancelled()
            try:
                note = read_note(source, path)
            except (FileNotFoundError, UnreadableFileError):
                continue  # `status` reports it.
            typed, past = note.profile.typed, note.profile.past
            if typed and not history_at(past, 1, len(note.lines)):
                changed, created, flags, status = note.assess(judge, *typed.lines)
                if not status:
                    flags = [*self.links.flags_of(note, *typed.lines, changed), *flags]
                if not status and (
                    successor := successor_among(note, superseding_in(source, posixpath.dirname(path)))
                ):
                    flags = [superseded_flag(successor)]
                for_client = self.workspace.client_path(self.caller, source, path)
                day = typed.day or day_of(created)
                yield replace(typed, day=day, source=for_client, flags=self._undismissed(note, flags))

    def paths(self, source: Source) -> list[str]:
        """Lists a source's notes from both the index, which may lag, and git, which omits ignored files."""
        paths = {*IndexedFiles(self.index, source.id).entries(), *self._on_disk(source)}
        return sorted(self._visible(source, paths), key=_bank_first)

    def _on_disk(self, source: Source) -> list[str]:
        judge = self.timelines.judge(source, self.caller)
        if judge is None:
            return []
        prefix = judge.in_checkout("")
        return [path.removeprefix(prefix) for path in judge.timeline.notes if path.startswith(prefix)]

    def _visible(self, source: Source, paths: Iterable[str]) -> Iterator[str]:
        files = FileFilter(source, for_owner=self.caller.is_owner)
        return (path for path in paths if sees_format_of(self.caller, path) and files.includes(path))

    def _undismissed(self, note: Note, flags: list[Flag]) -> tuple[Flag, ...]:
        project = self.workspace.project_of(note.source) if flags else None
        return self.flagger.undismissed(project.id if project else None, note.path, flags)


def _bank_first(path: str) -> tuple[bool, int, list[str]]:
    steps = path.split("/")
    return not any(map(names.is_bank_name, steps)), len(steps), steps
