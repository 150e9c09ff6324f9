"""One version of a note: its lines, when they changed, and why they may be outdated."""

import os
import posixpath
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from lorebank_core.code_history.dating import LineDates, Written, committed_times, history_of
from lorebank_core.code_history.judge import Judge
from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.historical import history_at
from lorebank_core.files.indexed_files import FileEntry
from lorebank_core.files.living import LivingText, Profile
from lorebank_core.files.published import PublishedNote
from lorebank_core.files.typed_notes import is_named_by
from lorebank_core.git.objects import blob_ids
from lorebank_core.markup.blocks import lines_of
from lorebank_core.markup.formats.choice import format_of
from lorebank_core.markup.statuses import Status, retired_parts
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.reading import decode, digest_of, is_settled, read_bytes, signature_of
from lorebank_core.text import one_line
from lorebank_core.values.flags import Flag
from lorebank_core.values.publishing import Published
from lorebank_core.values.search import Subject
from lorebank_core.values.typed_notes import is_undecided
from lorebank_core.workspace import names
from lorebank_core.workspace.note_text import decode_note
from lorebank_core.workspace.rules import is_included
from lorebank_core.workspace.sources import Source

_KEPT_BYTES = 12 << 20
_SIZE_FACTOR = 4
_MOST_ASSESSMENTS = 200
MOST_SIBLINGS = 200
T = TypeVar("T")

_NUMBERED = re.compile(r"[A-Za-z_-]{0,10}(\d{3,8})")
_SUPERSEDES = re.compile(rb"[Ss]upersedes|[Rr]eplaces")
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


class Assessment(NamedTuple):
    changed: float
    created: float
    flags: list[Flag]
    status: Status | None
    """The status that retires these lines, if any. It is also the first of `flags`."""


class Note:
    """A file as it was read. What is found out about it is kept with it, for later calls."""

    def __init__(self, source: Source, path: str, data: bytes, modified: float) -> None:
        self.source = source
        self.path = path
        self.digest = digest_of(data)
        self.modified = modified
        self.may_have_secrets = True
        self._data = data
        self._derived: dict[object, Any] = {}
        self._dated: tuple[str | None, LineDates, dict[tuple[int, int], Assessment]] | None = None
        """A timeline's version, and what that timeline says of the note."""

    @cached_property
    def lines(self) -> Sequence[str]:
        """The note's lines. Raises UnreadableFileError."""
        return lines_of((decode_note if self.may_have_secrets else decode)(self._data).text)

    def parsed_by(self, parse: Callable[[Sequence[str], str], T]) -> T:
        """The result of a function of the note's lines and path."""
        if parse not in self._derived:
            self._derived[parse] = parse(self.lines, self.path)
        result: T = self._derived[parse]
        return result

    @cached_property
    def statuses(self) -> list[Status]:
        """The parts that are marked as retired."""
        try:
            return retired_parts(self.lines, self.path)
        except UnreadableFileError:
            return []  # Such a note is not indexed.

    @cached_property
    def profile(self) -> Profile:
        try:
            return Profile.of(self.lines, self.path)
        except UnreadableFileError:
            return Profile()  # Such a note is not indexed.

    @cached_property
    def living(self) -> LivingText:
        return LivingText(self.path, self.lines, self.profile, self.statuses)

    @cached_property
    def published(self) -> PublishedNote | None:
        try:
            return PublishedNote.of(self.lines, self.path) if b"lorebank: " in self._data else None
        except UnreadableFileError:
            return None  # Such a note is not indexed.

    def is_earlier_than(self, published: Published) -> bool:
        """Whether this is a version that has been changed or deleted since."""
        own = blob_ids(self._data, max(published.blobs))
        is_deleted = published.is_retired and not published.blobs[-1]
        return is_deleted or (published.blobs[-1] not in own and not set(own).isdisjoint(published.blobs))

    @cached_property
    def may_supersede(self) -> bool:
        return _SUPERSEDES.search(self._data) is not None

    def assess(self, judge: Judge | None, start: int, end: int) -> Assessment:
        """Dates and flags some of the note's lines."""
        timeline, dated = judge.timeline if judge else None, self._dated
        version = timeline.version if timeline else None
        if dated is None or dated[0] != version or len(dated[2]) > _MOST_ASSESSMENTS:
            path = judge.in_checkout(self.path) if judge else ""
            dated = self._dated = (
                version,
                LineDates(timeline, path, self.digest, self.lines, self.modified),
                {},
            )
        _, dates, known = dated
        if (start, end) not in known:
            flags = self._flags(judge, dates, start, end) if judge else []
            if status := next((each for each in self.statuses if _covers(each, start, end)), None):
                flags.insert(0, status_flag(self, status))
            times = dates.times(start, end)
            created = min(dates.times(1, len(self.lines)) if is_one_entry(self.path) else times)
            if self.published and self.published.written_at:
                published_at, created = min(dates.times(1, len(self.lines))), self.published.written_at
                times = {created if each == published_at else each for each in times}
            known[start, end] = Assessment(max(times), created, flags, status)
        return known[start, end]

    def author_of(self, judge: Judge | None, start: int, end: int) -> str:
        """The author of the last commit that some lines are from. Empty if any is not committed."""
        if not (judge and judge.shows_subjects):
            return ""
        timeline = judge.timeline
        dates = LineDates(timeline, judge.in_checkout(self.path), self.digest, self.lines, self.modified)
        return dates.last_author(start, end)

    def _flags(self, judge: Judge, dates: LineDates, start: int, end: int) -> list[Flag]:
        # Whole notes are compared with each new commit, and in many projects most of them are history.
        if (start, end) == (1, len(self.lines)) and history_at(self.profile.past, start, end):
            return []
        if self.published:
            return list(self._as_record(judge, dates, self.published))
        lines = _naming_lines(self, start, end)
        flag = partial(judge.of_note, first=start, written=dates.written, note=self.path)
        # Most passages have no flag at all, and so the note need not be parsed.
        if not flag(lines):
            return []
        now = max((each.committed_at for each in judge.timeline.past.commits[-1:]), default=0)
        return self.living.flags(lines, start, flag, dates.times(1, len(self.lines)), now)

    def _as_record(self, judge: Judge, dates: LineDates, published: PublishedNote) -> Iterator[Flag]:
        """Flags a published note by the rules for records. Its unedited lines are as old as the record."""
        published_at = min(dates.times(1, len(self.lines)))
        groups: dict[Written, list[int]] = {}
        is_over = self.statuses or history_at(self.profile.past, 1, len(self.lines))
        for at in () if is_over else sorted(set(published.claims) - self.living.silenced):
            written = dates.written(at)
            # A check's base has no time. A line in it is older than all of the change, whatever the dates.
            if published.written_at and 0 < written.at <= published_at:
                written = Written(published.written_at, judge.timeline.position_of(published.origin.commit))
            groups.setdefault(written, []).append(at)
        for written, own in groups.items():
            text = "\n".join(published.claims[at] for at in own)
            for flag in judge.of_record(text, written, published.bug_status):
                yield replace(
                    flag, line=next((at for at in own if flag.subject in published.claims[at]), own[0])
                )


_notes: SizedCache[tuple[Source, str], tuple[object, Note]] = SizedCache(_KEPT_BYTES)
"""Each note with its file's signature, if that can be trusted."""


def read_note(source: Source, path: str) -> Note:
    """A note as the disk has it now. Raises FileNotFoundError and UnreadableFileError."""
    try:
        status = os.stat(os.path.join(source.path, path))
    except OSError:  # Reading names the cause.
        return Note(source, path, read_bytes(source.folder / path), time.time())
    signature, known = _notes.get((source, path)) or (None, None)
    if known and signature == signature_of(status):
        return known
    data = read_bytes(source.folder / path)
    note = Note(source, path, data, status.st_mtime)
    if known and (known.digest, known.modified) == (note.digest, note.modified):
        note = known
    _notes.put(
        (source, path), (signature_of(status) if is_settled(status) else None, note), _SIZE_FACTOR * len(data)
    )
    return note


def times_of(judge: Judge | None, source: Source, entry: FileEntry) -> set[float]:
    """All the times at which some line of a file may have last changed."""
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
    subject = note.lines[status.start_line - 1]
    return Flag(subject, f"marked {status.text}", status.line, is_status=True, is_partial=status.is_partial)


def superseding_notes(source: Source, folder: str) -> list[tuple[str, str]]:
    """Pairs each name or number that a folder's notes say they supersede with the name of its successor."""
    found = []
    for name in islice(filter(names.is_note, names.names_in(source.folder / folder).values()), MOST_SIBLINGS):
        path = posixpath.join(folder, name)
        with suppress(FileNotFoundError, UnreadableFileError):
            note = read_note(source, path)
            typed = note.profile.typed if note.may_supersede and is_included(source, path) else None
            if typed and not is_undecided(typed.status) and not note.statuses:
                found += [(old, name) for old in typed.supersedes]
    return found


def successor_among(note: Note, superseding: list[tuple[str, str]]) -> str:
    """The name of the note that says it supersedes this one, which need not be marked itself."""
    own = note.path.rpartition("/")[2]
    return next((name for old, name in superseding if name != own and is_named_by(note.path, old)), "")


def superseded_flag(successor: str) -> Flag:
    return Flag(successor, f"superseded by {one_line(successor, 150)}", 1, is_status=True)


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
    """Whether a status applies to these lines. A retired part of a long section does not retire all of it."""
    is_one_line = status.start_line == status.end_line
    overlap = min(end, status.end_line) - max(start, status.start_line) + 1
    return overlap > 0 and (is_one_line or 2 * overlap > end - start)


def _file_time(source: Source, path: str) -> float:
    try:
        return os.stat(os.path.join(source.path, path)).st_mtime
    except OSError:
        return time.time()
