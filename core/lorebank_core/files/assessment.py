"""When notes' lines changed, and why they may be outdated."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lorebank_core.code_history.current import Timelines
from lorebank_core.code_history.dating import LineDates, committed_times, history_of
from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.indexed_files import FileEntry
from lorebank_core.markup.formats.choice import format_of
from lorebank_core.markup.statuses import Status, retired_parts
from lorebank_core.system.cache import SizedCache
from lorebank_core.values.flags import Flag
from lorebank_core.values.search import Subject
from lorebank_core.workspace import names
from lorebank_core.workspace.sources import Source

_KEPT_BYTES = 4 << 20
_NUMBERED = re.compile(r"[A-Za-z_-]{0,10}(\d{3,8})")
_CODE_SPAN = re.compile(r"(?<!\\)`[^`]+`")
_NAMES = {
    Subject.ANYTHING: re.compile(""),
    Subject.DECISIONS: re.compile(
        r"(?!.*(?:readme|index|template)[^/]*$).*?(?:decision|\badrs?(?![a-z]))", re.I
    ),
    Subject.BUGS: re.compile(
        r".*?(?:\bbugs?\b|bug.?(?:log|fix)|known.?issues|troubleshooting|incident)", re.I
    ),
}


class Note(NamedTuple):
    """One version of a file."""

    source: Source
    path: str
    digest: str
    lines: Sequence[str]


class Assessment(NamedTuple):
    changed: float
    created: float
    flags: list[Flag]
    status: Status | None
    """It is the first of the flags too."""


class Assessor:
    """Keeps what it has found for later calls."""

    def __init__(self, timelines: Timelines) -> None:
        self._timelines = timelines
        self._dates: SizedCache[tuple[object, ...], LineDates] = SizedCache(_KEPT_BYTES)
        self._assessed: SizedCache[tuple[object, ...], Assessment] = SizedCache(_KEPT_BYTES)
        self._statuses: SizedCache[tuple[str, str], list[Status]] = SizedCache(_KEPT_BYTES)

    def assess(self, note: Note, start: int, end: int) -> Assessment:
        """For some of a note's lines."""
        judge, file_time = self._timelines.judge(note.source), _file_time(note.source, note.path)
        timeline = judge.timeline if judge else None
        version = (
            timeline and timeline.version,
            note.source.id,
            note.path,
            note.digest,
            len(note.lines),
            file_time,
        )
        if known := self._assessed.get((*version, start, end)):
            return known
        if (dates := self._dates.get(version)) is None:
            dates = LineDates(
                timeline, judge.in_checkout(note.path) if judge else "", note.digest, note.lines, file_time
            )
            self._dates.put(version, dates, 4 * len(note.lines))
        flags = judge.flags(_naming_lines(note, start, end), start, dates.written, note.path) if judge else []
        status = next((each for each in self.statuses(note) if _covers(each, start, end)), None)
        if status:
            flags.insert(0, status_flag(note, status))
        times = dates.times(start, end)
        assessment = Assessment(
            max(times),
            min(dates.times(1, len(note.lines)) if is_one_entry(note.path) else times),
            flags,
            status,
        )
        self._assessed.put((*version, start, end), assessment, 400 * len(flags))
        return assessment

    def statuses(self, note: Note) -> list[Status]:
        if (found := self._statuses.get(key := (note.path, note.digest))) is None:
            found = []
            with suppress(UnreadableFileError):  # Such a note is not indexed.
                found = retired_parts(note.lines, note.path)
            if note.lines:
                self._statuses.put(key, found, 400 * len(found))
        return found

    def times_of(self, source: Source, entry: FileEntry) -> set[float]:
        """All at which some line of a file may have last changed."""
        judge = self._timelines.judge(source)
        history = history_of(judge.timeline, judge.in_checkout(entry.path)) if judge else None
        if not (judge and history):
            return {_file_time(source, entry.path)}
        # Git may have changed its line ends, in which case this time proves to be no line's.
        edited = set() if history.digest == entry.digest else {_file_time(source, entry.path)}
        return committed_times(judge.timeline, history) | edited


def _naming_lines(note: Note, start: int, end: int) -> Sequence[str]:
    """Each line with the names that its format sets as code, in the backticks by which those are known."""
    lines = note.lines[start - 1 : end]
    if names.is_markdown(note.path):
        return lines
    translate = format_of(note.path, list(note.lines)).translate_line
    return [" ".join([line, *_CODE_SPAN.findall(translate(line))]) for line in lines]


def status_flag(note: Note, status: Status) -> Flag:
    return Flag(note.lines[status.start_line - 1], f"marked {status.text}", status.line, is_status=True)


def successor_of(note: Note, status: Status) -> str:
    """The name to search for. Among numbered files, an id stands for the one that has its number."""
    wanted = re.fullmatch(r"\D*(\d+)", status.successor)
    if wanted and is_one_entry(note.path):
        for name in names.names_in((note.source.folder / note.path).parent).values():
            if (number := _NUMBERED.match(name)) and int(number[1]) == int(wanted[1]) and names.is_note(name):
                return name
    return status.successor


def is_one_entry(path: str) -> bool:
    """Whether a file is one decision or report, as its number or date in the name tells."""
    return _NUMBERED.match(path.rpartition("/")[2]) is not None


def is_about(subject: Subject, path: str) -> bool:
    return subject in _NAMES and _NAMES[subject].match(path) is not None


def _covers(status: Status, start: int, end: int) -> bool:
    """A retired part within a long section does not retire the section."""
    is_one_line = status.start_line == status.end_line
    overlap = min(end, status.end_line) - max(start, status.start_line) + 1
    return overlap > 0 and (is_one_line or 2 * overlap > end - start)


def _file_time(source: Source, path: str) -> float:
    try:
        return os.stat(os.path.join(source.path, path)).st_mtime
    except OSError:
        return time.time()
