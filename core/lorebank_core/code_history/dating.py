"""When a note's lines were written."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from lorebank_core.code_history.alignment import origins
from lorebank_core.code_history.hashes import line_hashes
from lorebank_core.code_history.timeline import NO_POSITION, NoteHistory, Timeline
from lorebank_core.credentials.detector import REDACTED

COMMITTED_WITHIN_SECONDS = 86400
"""How long before its commit a text may mention code. People write of code before they commit it."""

_UNCOMMITTED = -2


@dataclass(frozen=True)
class Written:
    at: float
    position: int | None = None
    """The position of the commit that holds the text, or that was HEAD when it was written."""
    is_committed: bool = False


def history_of(timeline: Timeline, path: str) -> NoteHistory | None:
    """Returns a note's history. If the note's move is not committed, that is the history of its old path."""
    notes = timeline.past.notes
    if path not in notes:
        path = next((old for old, removal in timeline.tree.gone_paths.items() if removal.now == path), path)
    return notes.get(path)


def committed_times(timeline: Timeline, history: NoteHistory) -> set[float]:
    """Returns the author times of all the commits that a note has lines from."""
    positions = set(memoryview(history.positions).cast("i")) - {NO_POSITION}
    return {timeline.past.commits[each].authored_at for each in positions}


class LineDates:
    """When each line of one version of a note was written. An uncommitted line has the file's time."""

    def __init__(
        self, timeline: Timeline | None, path: str, digest: str, lines: Sequence[str], file_time: float
    ) -> None:
        self._commits = timeline.past.commits if timeline else []
        self._file_time = file_time
        history = history_of(timeline, path) if timeline else None
        self._positions: Sequence[int] = _positions(history, digest, lines) if history else ()

    def written(self, number: int) -> Written:
        position = self._positions[number - 1] if number <= len(self._positions) else _UNCOMMITTED
        if position < 0:
            return Written(self._file_time)
        return Written(self._commits[position].authored_at, position, is_committed=True)

    def last_author(self, start: int, end: int) -> str:
        positions = set(self._positions[start - 1 : end]) - {NO_POSITION}
        return self._commits[max(positions)].author if positions and _UNCOMMITTED not in positions else ""

    def times(self, start: int, end: int) -> set[float]:
        """When each of these lines last changed."""
        positions = set(self._positions[start - 1 : end]) - {NO_POSITION}
        # Such as a rule alone, which is as old as its note.
        positions = positions or set(self._positions) - {NO_POSITION} or {_UNCOMMITTED}
        return {
            self._file_time if each == _UNCOMMITTED else self._commits[each].authored_at for each in positions
        }


def _positions(history: NoteHistory, digest: str, lines: Sequence[str]) -> Sequence[int]:
    committed = array("i", history.positions)
    if digest == history.digest and len(lines) - len(committed) in (0, 1):
        return committed
    hashes = line_hashes(lines)
    found = origins(array("I", history.hashes), hashes)
    # History knows a line with its secret, so one with a marker is not found there, and need not be new.
    unknown = (NO_POSITION if REDACTED in line else _UNCOMMITTED for line in lines)
    return array(
        "i",
        (
            NO_POSITION if not line else otherwise if at is None else committed[at]
            for line, at, otherwise in zip(hashes, found, unknown, strict=True)
        ),
    )
