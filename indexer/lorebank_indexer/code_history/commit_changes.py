"""What each commit changed, cut down to what a timeline needs. It never changes, so it can be kept."""

import re
from array import array
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from msgspec import Struct

from lorebank_core.code_history.hashes import (
    line_hash,
    name_hash,
    name_hashes,
    wording_of,
    words_in,
)
from lorebank_core.code_history.timeline import NewName
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import PathChange, changed_paths
from lorebank_core.git.objects import blob_sizes
from lorebank_core.git.patches import Hunk, Patch, patches_of
from lorebank_core.system.giving_way import give_way
from lorebank_core.workspace.names import is_note, is_product
from lorebank_indexer.code_history.code_files import (
    GENERATED,
    is_code,
    names_outside_comments,
    vouches_for_names,
)
from lorebank_indexer.code_history.edits import EditedFiles
from lorebank_indexer.code_history.moves import name_of, pair_by_content, pair_by_name

_MOST_MISSING_PATHS = 100
_MOST_COMPARED_LINES = 200
_COMPOUND = re.compile("[a-z][_A-Z-][A-Za-z]")
_PLAIN_NAME = re.compile(rb"(?=.{3,60}$)[A-Za-z_][A-Za-z_-]*\d{0,3}[A-Za-z_-]*")
_BEFORE_NAME = re.compile(rb"(?:\b(?:class|def|type|interface|struct|enum|module|import) |[\s'\"]--)$")
_AFTER_NAME = re.compile(rb"""\(|["']? ?(?:=|:\s)""")


class NoteHunk(Struct, frozen=True, array_like=True, gc=False):
    """One hunk of a note's patch. Hashes are packed as array("I"), one for each line."""

    start: int
    added: bytes
    removed_paragraphs: bytes
    """For each removed line, the hash of its paragraph, which stays the same when it is rewrapped."""
    added_paragraphs: bytes


class NoteChange(Struct, frozen=True, array_like=True, gc=False):
    path: str
    old_blob: str
    new_blob: str
    hunks: list[NoteHunk]


class CommitChanges(Struct, array_like=True, gc=False):
    added: list[str]
    deleted: list[str]
    modified: list[str]
    moves: dict[str, str]
    has_contents: bool = False
    """Whether the files' contents were compared. The names and notes below come from that comparison."""
    added_names: bytes = b""
    """The hashes of the names in added lines of code that are in no removed one, as array("Q")."""
    removed_names: bytes = b""
    new_names: dict[int, NewName] = {}
    notes: list[NoteChange] = []
    has_paths: bool = True
    """False if a partial clone lacks the commit's trees, so that the commit may have changed anything."""
    edit_keys: bytes = b""

    @property
    def paths(self) -> list[str]:
        return [*self.added, *self.modified, *self.deleted]


@dataclass
class Losses:
    """What some commits took out of the code, spelt out so that it can be searched for. It is never kept."""

    names: set[bytes] = field(default_factory=set)
    modules: set[bytes] = field(default_factory=set)
    """The names of the deleted files, where code would use them."""
    lines: list[bytes] = field(default_factory=list)
    """The removed lines, each with git's `-`."""
    values: set[tuple[str, str]] = field(default_factory=set)
    """Each name that has got another value, with the one that it had."""
    unread: set[str] = field(default_factory=set)
    """The paths whose contents were not compared, since the clone lacks some."""


def read_changes(
    checkout: Checkout,
    ids: Sequence[str],
    *,
    with_contents: bool,
    with_edits: Container[str] = (),
    losses: Losses | None = None,
) -> dict[str, CommitChanges]:
    """Returns each commit's changes. Even `with_contents`, contents are skipped if many blobs are missing.

    `with_edits` holds the commits whose edits are wanted word by word.
    """
    by_commit = changed_paths(checkout, ids)
    unknown = CommitChanges([], [], [], {}, has_paths=False)
    found = {id_: of_paths(by_commit[id_]) if id_ in by_commit else unknown for id_ in ids}
    if not with_contents:
        return found
    changes = [change for each in by_commit.values() for change in each]
    present = {
        "",
        *blob_sizes(checkout, {blob for each in changes for blob in (each.old_blob, each.new_blob) if blob}),
    }
    missing = {each.path for each in changes if not {each.old_blob, each.new_blob} <= present}
    if losses:
        losses.unread |= missing
    if len(missing) > _MOST_MISSING_PATHS:
        return found
    left_out = [f":(exclude){glob}" for glob in GENERATED] + [f":(exclude,literal){path}" for path in missing]
    for id_, patches in groupby(patches_of(checkout, by_commit, left_out), key=lambda patch: patch.commit):
        add_contents(found[id_], by_commit[id_], patches, losses, with_edits=id_ in with_edits)
    for id_, own in by_commit.items():
        found[id_].has_contents = missing.isdisjoint(change.path for change in own)
    return found


def of_paths(changes: list[PathChange]) -> CommitChanges:
    added = {each.path: [each.new_blob] for each in changes if each.status == "A"}
    deleted = {each.path: each.old_blob for each in changes if each.status == "D"}
    modified = [each.path for each in changes if each.status not in "AD"]
    return CommitChanges(
        list(added), list(deleted), modified, pair_by_name(deleted, added) | pair_by_content(deleted, added)
    )


def add_contents(
    summary: CommitChanges,
    changes: list[PathChange],
    patches: Iterable[Patch],
    losses: Losses | None,
    *,
    with_edits: bool,
) -> None:
    old_paths = {each.old_blob: each for each in changes if each.old_blob}
    new_paths = {each.new_blob: each for each in changes if each.new_blob}
    removed, added = _module_names(summary.deleted), _module_names(summary.added)
    edits: list[tuple[str, bytes, bytes]] = []
    edited = EditedFiles()
    for patch in patches:
        give_way()
        old, new = old_paths.get(patch.old_blob), new_paths.get(patch.new_blob)
        if old and new and (old.status, new.status) == ("D", "A"):
            summary.moves[old.path] = new.path
        if not (change := new or old):
            continue
        if is_note(change.path):
            summary.notes += _note_changes(change.path, patch)
            continue
        # A name that was only ever in tests and examples is one that they made up or borrowed.
        if not (is_code(change.path) and is_product(change.path)):
            continue
        if with_edits:
            edited.add(change.path, patch)
        if vouches_for_names(change.path):
            lines = [line for hunk in patch.hunks for line in hunk.removed]
            if losses:
                losses.lines += lines
            removed |= names_outside_comments(b"".join(lines))
            added |= names_outside_comments(b"".join(line for hunk in patch.hunks for line in hunk.added))
        for hunk in patch.hunks:
            if len(hunk.removed) == len(hunk.added) and len(edits) < _MOST_COMPARED_LINES:
                edits += ((change.path, *pair) for pair in zip(hunk.removed, hunk.added, strict=True))
    summary.edit_keys = edited.keys()
    removed, added = removed - added, added - removed
    summary.removed_names, summary.added_names = name_hashes(removed).tobytes(), name_hashes(added).tobytes()
    summary.new_names = _new_names(edits[:_MOST_COMPARED_LINES], removed, added) if removed and added else {}
    if losses:
        losses.names |= removed
        losses.modules |= _module_names(summary.deleted)
        losses.values |= edited.replaced


def _module_names(paths: list[str]) -> set[bytes]:
    """Returns module names such as `price_cache` for `price_cache.py`, whose own code need not contain it."""
    stems = (name_of(path).partition(".")[0] for path in paths)
    return {stem.encode() for stem in stems if _COMPOUND.search(stem)}


def _new_names(
    edits: list[tuple[str, bytes, bytes]], removed: set[bytes], added: set[bytes]
) -> dict[int, NewName]:
    """The names that another took the place of, in lines that are otherwise as they were."""
    found: dict[bytes, dict[str, str]] = {}
    for path, old_line, new_line in edits:
        old, new = words_in(old_line[1:]), words_in(new_line[1:])
        if len(old) == len(new) > 1:
            pairs = {(a.strip(b"-"), b.strip(b"-")) for a, b in zip(old, new, strict=True) if a != b}
            for before, after in pairs if len(pairs) == 1 else ():
                if before in removed and after in added and _is_declared(after, new_line):
                    found.setdefault(before, {})[after.decode()] = path
    return {
        name_hash(before): NewName(*after.popitem()) for before, after in found.items() if len(after) == 1
    }


def _is_declared(name: bytes, line: bytes) -> bool:
    """Whether a line declares `name`. New names are shown, so a value, maybe a password, must not pass."""
    before, _, after = line[1:].partition(name)
    return bool(
        _PLAIN_NAME.fullmatch(name) and (_AFTER_NAME.match(after) or _BEFORE_NAME.search(before[-20:]))
    )


def _note_changes(path: str, patch: Patch) -> list[NoteChange]:
    """Converts a note's patch. Empty if git gave no lines, or ones that are not UTF-8 or not split as an
    editor splits them: the note is then read whole."""
    if any(b"\r" in line.rstrip() for hunk in patch.hunks for line in (*hunk.removed, *hunk.added)):
        return []
    try:
        hunks = list(map(_note_hunk, patch.hunks))
    except UnicodeDecodeError:
        return []
    return [NoteChange(path, patch.old_blob, patch.new_blob, hunks)] if hunks else []


def _note_hunk(hunk: Hunk) -> NoteHunk:
    old, new = ([wording_of(line[1:].decode()) for line in lines] for lines in (hunk.removed, hunk.added))
    return NoteHunk(hunk.start, array("I", map(line_hash, new)).tobytes(), _paragraphs(old), _paragraphs(new))


def _paragraphs(wordings: list[str]) -> bytes:
    hashes = array("I")
    for _, group in groupby(wordings, key=bool):
        lines = list(group)
        hashes.extend([line_hash("".join(lines))] * len(lines))
    return hashes.tobytes()
