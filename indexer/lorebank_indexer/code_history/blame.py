"""Which commit last changed each line of each note, from one pass over the history.

`git blame` would take a process for each note, and count a reformatting as a change.
"""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from lorebank_core.code_history.alignment import origins
from lorebank_core.code_history.hashes import line_hashes
from lorebank_core.code_history.timeline import NO_POSITION, NoteHistory
from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import read_blobs
from lorebank_core.system.giving_way import give_way
from lorebank_core.system.reading import MAX_FILE_BYTES, decode, digest_of
from lorebank_core.text import split_lines
from lorebank_indexer.code_history.commit_changes import CommitChanges, NoteChange


class _Version(NamedTuple):
    hashes: "array[int]"
    positions: "array[int]"


def blame(
    checkout: Checkout,
    history: Sequence[CommitChanges],
    notes: Mapping[str, str],
    at_hand: Mapping[str, bytes] | None = None,
) -> dict[str, NoteHistory]:
    """Finds the commit that wrote each line of each note. `notes` maps the paths at HEAD to their blobs.

    `at_hand` has the contents of blobs that git is not asked for, and need not have.
    """
    changes = [change for commit in history for change in commit.notes]
    produced = {"", *(change.new_blob for change in changes)}
    # No patch makes the result of a merge, nor a version from before the history that was read.
    unproduced = {blob: path for path, blob in notes.items() if blob not in produced}
    unproduced |= {each.old_blob: each.path for each in changes if each.old_blob not in produced}
    digests, texts = {}, {}
    at_hand = at_hand or {}
    stored = read_blobs(checkout, {*unproduced, *notes.values()}.difference(at_hand), MAX_FILE_BYTES)
    for blob, data in chain(at_hand.items(), stored):
        digests[blob] = digest_of(data)
        if blob in unproduced:
            with suppress(UnreadableFileError):  # It is not indexed either.
                texts[blob] = line_hashes(_lines_of(decode(data).text))
    uses = Counter([*(change.old_blob for change in changes), *notes.values()])
    versions = _Versions(texts, uses, set(unproduced.values()))
    for position, commit in enumerate(history):
        give_way()
        versions.apply(position, commit)
    found = ((path, blob, versions.of(path, blob)) for path, blob in notes.items() if blob in digests)
    return {
        path: NoteHistory(digests[blob], version.hashes.tobytes(), version.positions.tobytes())
        for path, blob, version in found
        if version
    }


def _lines_of(text: str) -> list[str]:
    lines = split_lines(text)
    return lines if lines[-1] else lines[:-1]


class _Removed:
    """The lines that one commit removes. One that it only reformats or moves is as old as it was."""

    def __init__(self, edits: Sequence[tuple[NoteChange, _Version]]) -> None:
        self._lines: dict[int, deque[int]] = defaultdict(deque)
        self._paragraphs: dict[int, int] = {}
        for change, old in edits:
            for hunk in change.hunks:
                for at, paragraph in enumerate(array("I", hunk.removed_paragraphs), start=hunk.start):
                    if at < len(old.hashes):
                        self._lines[old.hashes[at]].append(old.positions[at])
                        self._paragraphs[paragraph] = max(
                            old.positions[at], self._paragraphs.get(paragraph, 0)
                        )

    def take(self, line: int, paragraph: int, default: int) -> int:
        """Returns an added line's position in history: that of a matching removed line, or else `default`."""
        if not line:
            return NO_POSITION
        copies = self._lines.get(line)
        return copies.popleft() if copies else self._paragraphs.get(paragraph, default)


class _Versions:
    """The versions of notes that a later commit still starts from, by their blobs."""

    def __init__(self, texts: "dict[str, array[int]]", uses: Counter[str], with_gaps: set[str]) -> None:
        self._texts = texts
        self._uses = uses
        self._with_gaps = with_gaps
        self._known = {"": _Version(array("I"), array("i"))}
        self._holders: dict[str, str] = {}
        self._touched: dict[str, int] = {}
        self._untold = 0
        """The latest commit whose paths are unknown, and which may have touched any."""
        self._latest: dict[str, _Version] = {}
        self._ever_added: dict[str, dict[int, int]] = defaultdict(dict)
        """For a note with gaps in its patches, the lines that any branch has added."""

    def apply(self, position: int, commit: CommitChanges) -> None:
        edits = [(change, old) for change in commit.notes if (old := self.of(change.path, change.old_blob))]
        removed = _Removed(edits)
        for change, old in edits:
            new = self._patched(old, change, position, removed)
            # A copy, or a note that is restored, is as old as the version that it has.
            is_copy = change.new_blob in self._known and (
                not change.old_blob or self._holders.get(change.new_blob) != change.path
            )
            if self._uses[change.new_blob] and change.new_blob and not is_copy:
                self._known[change.new_blob], self._holders[change.new_blob] = new, change.path
            if change.path in self._with_gaps:
                self._latest[change.path] = new
            self._uses[change.old_blob] -= 1
            if change.old_blob and not self._uses[change.old_blob]:
                self._known.pop(change.old_blob, None)
        if not commit.has_paths:
            self._touched, self._untold = {}, position
        renamed = {new: self._touched.get(old, self._untold) for old, new in commit.moves.items()}
        self._touched |= dict.fromkeys([*commit.added, *commit.modified], position) | renamed

    def of(self, path: str, blob: str) -> _Version | None:
        if blob not in self._known and blob in self._texts:
            self._known[blob] = self._inferred(path, self._texts[blob])
        return self._known.get(blob)

    def _patched(self, old: _Version, change: NoteChange, position: int, removed: _Removed) -> _Version:
        new, end = _Version(array("I"), array("i")), 0
        for hunk in change.hunks:
            hashes, paragraphs = array("I", hunk.added), array("I", hunk.added_paragraphs)
            positions = [removed.take(*each, position) for each in zip(hashes, paragraphs, strict=True)]
            new.hashes.extend(old.hashes[end : hunk.start] + hashes)
            new.positions.extend([*old.positions[end : hunk.start], *positions])
            end = hunk.start + len(array("I", hunk.removed_paragraphs))
            if change.path in self._with_gaps:
                self._ever_added[change.path].update(zip(hashes, positions, strict=True))
        return _Version(new.hashes + old.hashes[end:], new.positions + old.positions[end:])

    def _inferred(self, path: str, hashes: "array[int]") -> _Version:
        """Dates a version by the latest one, by other branches', or else by the last change to its file."""
        latest, added = self._latest.get(path, self._known[""]), self._ever_added[path] | {0: NO_POSITION}
        positions = (
            added.get(line, self._touched.get(path, self._untold))
            if origin is None
            else latest.positions[origin]
            for line, origin in zip(hashes, origins(latest.hashes, hashes), strict=True)
        )
        return _Version(hashes, array("i", positions))
