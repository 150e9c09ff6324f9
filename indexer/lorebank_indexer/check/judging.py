"""Having the judge of searches look at notes, line by line."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping

from lorebank_core.code_history.dating import LineDates
from lorebank_core.code_history.judge import Judge
from lorebank_core.code_history.timeline import Timeline
from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.checkout import Checkout
from lorebank_core.system.reading import digest_of
from lorebank_core.text import split_lines
from lorebank_core.values.flags import Flag, Label
from lorebank_core.workspace.names import is_markdown
from lorebank_core.workspace.prose import holds_data
from lorebank_indexer.check.certainty import Certainty
from lorebank_indexer.check.change import BASE
from lorebank_indexer.check.generated import is_generated
from lorebank_indexer.check.notes import Notes
from lorebank_indexer.check.report import Finding
from lorebank_indexer.check.upkeep import Upkeep
from lorebank_indexer.code_history.commit_changes import Losses


def findings_in(
    checkout: Checkout,
    timeline: Timeline,
    losses: Losses | None,
    notes: Notes,
    lines: Mapping[str, Collection[int] | None],
) -> list[Finding]:
    """Judges some lines of each note, for a change; or all, where it has None."""
    judging, findings = _Judging(timeline, notes), []
    certainty, upkeep = Certainty(checkout, timeline, losses), Upkeep(notes, timeline.tree.files)
    for path, numbers in lines.items():
        try:
            flags = judging.flags(path, numbers)
        except UnreadableFileError as error:
            notes.skip(path, error)
            continue
        if flags and not is_generated(checkout, path, text := notes.read(path)[1]):
            own = split_lines(text)
            for flag in flags:
                is_sure = certainty.is_sure(path, flag, own[flag.line - 1]) and upkeep.is_kept(path)
                findings.append(_finding(path, flag, is_sure=is_sure))
    return findings


class _Judging:
    def __init__(self, timeline: Timeline, notes: Notes) -> None:
        self._judge = Judge(timeline, notes.source, shows_subjects=False)
        self._notes = notes
        self._superseding: dict[str, list[tuple[str, str]]] = {}

    def flags(self, path: str, numbers: Collection[int] | None) -> list[Flag]:
        data, text = self._notes.read(path)
        if not (text and self._notes.is_served(path)):
            return []
        modified = os.stat(self._notes.source.folder / path).st_mtime
        lines = split_lines(text)
        dates = LineDates(self._judge.timeline, path, digest_of(data), lines, modified)

        def counts(flag: Flag) -> bool:
            # A path that was wrong at the base already is not the change's doing.
            is_old = numbers is not None and dates.written(flag.line).position == BASE
            return not (flag.is_status or (is_old and _is_misplaced(flag)))

        as_named = _naming(path, lines)
        doubtful = [
            at
            for at in (range(1, len(lines) + 1) if numbers is None else numbers)
            if any(map(counts, self._judge.of_note([as_named(lines[at - 1])], at, dates.written, path)))
        ]
        if not doubtful or holds_data(path, text):
            return []
        return list(filter(counts, self._assessed(path, modified, doubtful)))

    def _assessed(self, path: str, modified: float, numbers: list[int]) -> Iterator[Flag]:
        # The parsers are slow to load, and most changes leave no line in doubt.
        from lorebank_core.files.notes import Note, successor_among, superseding_notes

        note, folder = (
            Note(self._notes.source, path, self._notes.read(path)[0], modified),
            posixpath.dirname(path),
        )
        # A passage has one flag for a name, however many lines have it. Each of them must be mended.
        living = (at for at in numbers if not (note.published and note.living.is_past(at)))
        flags = [flag for at in living for flag in note.assess(self._judge, at, at).flags if flag.line == at]
        if flags and folder not in self._superseding:
            self._superseding[folder] = superseding_notes(note.source, folder)
        if flags and not successor_among(note, self._superseding[folder]):
            # A note that has a file's right path somewhere may well give a shorter one elsewhere.
            text = self._notes.read(path)[1]
            yield from (each for each in flags if not (_is_misplaced(each) and each.replacement in text))


def _naming(path: str, lines: list[str]) -> Callable[[str], str]:
    """What gives a line the backticks by which the judge knows a name."""
    if is_markdown(path):
        return str
    from lorebank_core.markup.formats.choice import format_of

    translate = format_of(path, lines).translate_line
    return lambda line: f"{line} {translate(line)}"


def _is_misplaced(flag: Flag) -> bool:
    return flag.label is Label.OUTDATED and flag.since is None


def _finding(path: str, flag: Flag, *, is_sure: bool) -> Finding:
    is_changed = flag.label is Label.CHANGED
    return Finding(
        path,
        flag.line,
        "changed" if is_changed else "outdated",
        flag.subject,
        f"{flag.label}: {flag.reason}" if is_changed else flag.reason,
        flag.commit or None,
        flag.replacement or None,
        is_sure,
    )
