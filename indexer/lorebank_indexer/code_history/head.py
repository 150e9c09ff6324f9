"""From a history's commits to what is known at its HEAD."""

import re
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy
from msgspec import Struct

from lorebank_core.code_history.edit_keys import POSITION_BITS
from lorebank_core.code_history.kept_commits import MOST_KEPT, is_kept, subject_of
from lorebank_core.code_history.timeline import NewName, Past, PastCommit
from lorebank_core.credentials.detector import redacted
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import Commit
from lorebank_core.git.objects import files_at
from lorebank_core.text import one_line
from lorebank_core.workspace.names import is_note
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.blame import blame
from lorebank_indexer.code_history.code_files import names_of_paths, own_name
from lorebank_indexer.code_history.commit_changes import CommitChanges
from lorebank_indexer.code_history.head_names import (
    NameTable,
    as_numbers,
    count_names,
    first_positions,
    has_most_code,
)
from lorebank_indexer.code_history.past_paths import gone_paths

_SUBJECT_LENGTH = 120
_MOST_EDIT_KEYS = 500_000
_MOST_CHANGES_OF_A_FILE = 30
_REVERTED_ID = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_REVERTED_SUBJECT = re.compile(r"""(?:\w+: )?[Rr]evert:? ["“']?(.+?)["”']?""")
_NUMBER_OF_REQUEST = re.compile(r" \(#\d+\)$")
_WITHOUT_CODE = "much of its code is not in this clone, so only paths are compared, and no identifiers"


class Head(Struct, frozen=True):
    """The Past, with what the indexer needs to compare the working tree, or a later commit, with it."""

    key: str = ""
    """A key made of everything that this Head depends on."""
    past: Past = Past()
    files: dict[str, str] = {}
    """Maps each path at HEAD to its blob."""
    path_births: dict[str, int] = {}
    name_counts: NameTable = NameTable()
    name_births: NameTable = NameTable()


def head_of(
    checkout: Checkout,
    key: str,
    commits: Sequence[Commit],
    history: Sequence[CommitChanges],
    earlier: Head,
    holder: Source | None,
    limits: list[str],
) -> Head:
    """Builds a Head from `commits` and their changes, `history`. A `holder` keeps the commits as memory."""
    files = files_at(checkout, commits[-1].id)
    knows_names = has_most_code(checkout, files)
    counts = (
        count_names(checkout, files, earlier.files if earlier.past.knows_names else {}, earlier.name_counts)
        if knows_names
        else NameTable()
    )
    numbered = list(enumerate(history))
    births = first_positions((at, each.added_names) for at, each in numbered)
    removals = first_positions((at, each.removed_names) for at, each in reversed(numbered))
    present = numpy.concatenate([counts.keys, as_numbers(names_of_paths(list(files)))])
    is_gone = numpy.isin(removals.keys, present, invert=True)
    gone = NameTable.of(removals.keys[is_gone], removals.values[is_gone])
    path_births = {path: at for at, each in reversed(numbered) for path in each.added}
    past_commits = _past_commits(commits, history, holder, earlier.past)
    past = Past(
        head=commits[-1].id,
        name=own_name(checkout),
        commits=past_commits,
        notes=blame(
            checkout, history, {path: blob for path, blob in files.items() if blob and is_note(path)}
        ),
        gone_paths=gone_paths(past_commits, history, path_births, files),
        gone_names=gone.hashes,
        name_spans=numpy.column_stack([births.look_up(gone.keys, 0), gone.values])
        .astype(numpy.int32)
        .tobytes(),
        new_names=_new_names(history, gone),
        edits=_last_edits(history),
        latest_changes=_latest_changes(history, files),
        knows_names=knows_names,
        limits=limits if knows_names else [*limits, _WITHOUT_CODE],
    )
    born = NameTable.of(counts.keys, births.look_up(counts.keys, 0))
    return Head(key, past, files, {path: path_births.get(path, 0) for path in files}, counts, born)


def _past_commits(
    commits: Sequence[Commit], history: Sequence[CommitChanges], holder: Source | None, earlier: Past
) -> list[PastCommit]:
    positions = {commit.id: at for at, commit in enumerate(commits)}
    subjects = {each.id: each.subject for each in earlier.commits}  # Looking for secrets in them is slow.
    found, room, reverted = [], MOST_KEPT, _reverted(commits, positions)
    for commit, changes in zip(reversed(commits), reversed(history), strict=True):
        author = subject = ""
        if holder and room and is_kept(holder, commit, changes.paths if changes.has_paths else None):
            room -= 1
            author = one_line(commit.author, _SUBJECT_LENGTH)
            subject = subjects.get(commit.id) or one_line(redacted(subject_of(commit)), _SUBJECT_LENGTH)
        parents = tuple(positions[parent] for parent in commit.parents if parent in positions)
        times = commit.authored_at, commit.committed_at
        found.append(
            PastCommit(commit.id, parents, *times, author, subject, reverted.get(positions[commit.id]))
        )
    return found[::-1]


def _reverted(commits: Sequence[Commit], positions: Mapping[str, int]) -> dict[int, int]:
    """Maps each commit that stays reverted to the one that reverts it. A squash leaves only its subject."""
    reverts: list[tuple[int, int]] = []
    by_subject: dict[str, int] = {}
    for at, commit in enumerate(commits):
        subject = _NUMBER_OF_REQUEST.sub("", commit.message.partition("\n")[0])
        if "evert" in commit.message:
            ids = [positions[each] for each in _REVERTED_ID.findall(commit.message) if each in positions]
            quoted = _REVERTED_SUBJECT.fullmatch(subject)
            named = by_subject.get(_NUMBER_OF_REQUEST.sub("", quoted[1])) if quoted else None
            reverts += [(earlier, at) for earlier in ids or ([] if named is None else [named])]
        by_subject[subject] = at
    found: dict[int, int] = {}
    for earlier, later in reversed(reverts):
        if later not in found:
            found.setdefault(earlier, later)
    return found


def _last_edits(history: Sequence[CommitChanges]) -> bytes:
    """Keeps each key of the newest commits once, with the last commit that has it."""
    parts, room = [], _MOST_EDIT_KEYS
    for at in reversed(range(len(history))):
        if history[at].edit_keys and room > 0:
            parts.append(as_numbers(history[at].edit_keys) | numpy.uint64(at << 1))
            room -= len(parts[-1])
    if not parts:
        return b""
    keys = numpy.sort(numpy.concatenate(parts))
    pairs = keys >> numpy.uint64(POSITION_BITS)
    return bytes(keys[numpy.append(pairs[1:] != pairs[:-1], True)].data)


def _latest_changes(history: Sequence[CommitChanges], files: Mapping[str, str]) -> dict[str, bytes]:
    found: dict[str, array[int]] = defaultdict(lambda: array("H"))
    for at in reversed(range(len(history))):
        for path in history[at].modified:
            if path in files and len(found[path]) < _MOST_CHANGES_OF_A_FILE:
                found[path].append(at)
    return {path: positions.tobytes() for path, positions in found.items()}


def _new_names(history: Sequence[CommitChanges], gone: NameTable) -> dict[int, NewName]:
    """Maps each vanished name to the new name given by the commit that removed its last use."""
    given = [(old, new, at) for at, each in enumerate(history) for old, new in each.new_names.items()]
    removed = gone.look_up(numpy.array([old for old, _, _ in given], numpy.uint64), -1)
    return {old: new for (old, new, at), last in zip(given, removed, strict=True) if at == last}
