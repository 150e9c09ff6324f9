"""From a history's commits to what is known at its HEAD."""

from collections.abc import Mapping, Sequence

import numpy
from msgspec import Struct

from lorebank_core.code_history.kept_commits import MOST_KEPT, is_kept, subject_of
from lorebank_core.code_history.timeline import NewName, Past, PastCommit, Removal
from lorebank_core.credentials.detector import redacted
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import Commit
from lorebank_core.git.objects import files_at
from lorebank_core.text import one_line
from lorebank_core.workspace.names import is_note
from lorebank_core.workspace.sources import Source
from lorebank_indexer.code_history.blame import blame
from lorebank_indexer.code_history.code_files import names_of_paths
from lorebank_indexer.code_history.commit_changes import CommitChanges
from lorebank_indexer.code_history.head_names import (
    NameTable,
    as_numbers,
    count_names,
    first_positions,
    has_most_code,
)
from lorebank_indexer.code_history.moves import gone_folders

_SUBJECT_LENGTH = 120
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
    past = Past(
        head=commits[-1].id,
        commits=_past_commits(commits, history, holder),
        notes=blame(
            checkout, history, {path: blob for path, blob in files.items() if blob and is_note(path)}
        ),
        gone_paths=_gone_paths(commits, history, path_births, files),
        gone_names=gone.hashes,
        name_spans=numpy.column_stack([births.look_up(gone.keys, 0), gone.values])
        .astype(numpy.int32)
        .tobytes(),
        new_names=_new_names(history, gone),
        knows_names=knows_names,
        limits=limits if knows_names else [*limits, _WITHOUT_CODE],
    )
    born = NameTable.of(counts.keys, births.look_up(counts.keys, 0))
    return Head(key, past, files, {path: path_births.get(path, 0) for path in files}, counts, born)


def _past_commits(
    commits: Sequence[Commit], history: Sequence[CommitChanges], holder: Source | None
) -> list[PastCommit]:
    positions = {commit.id: at for at, commit in enumerate(commits)}
    found, room = [], MOST_KEPT
    for commit, changes in zip(reversed(commits), reversed(history), strict=True):
        author = subject = ""
        if holder and room and is_kept(holder, commit, changes.paths if changes.has_paths else None):
            room -= 1
            author = one_line(commit.author, _SUBJECT_LENGTH)
            subject = one_line(redacted(subject_of(commit)), _SUBJECT_LENGTH)
        parents = tuple(positions[parent] for parent in commit.parents if parent in positions)
        found.append(PastCommit(commit.id, parents, commit.authored_at, commit.committed_at, author, subject))
    return found[::-1]


def _gone_paths(
    commits: Sequence[Commit],
    history: Sequence[CommitChanges],
    births: Mapping[str, int],
    files: Mapping[str, str],
) -> dict[str, Removal]:
    gone: dict[str, Removal] = {}
    # From the newest back, so that where a file went next is already known.
    for at in reversed(range(len(history))):
        for path in history[at].deleted:
            if path not in files and f"{path}/" not in files and path not in gone:
                now = history[at].moves.get(path, "")
                if now not in files:
                    now = gone[now].now if now in gone else ""
                gone[path] = Removal(births.get(path, 0), at, commits[at].committed_at, now)
    return gone | gone_folders(gone, files)


def _new_names(history: Sequence[CommitChanges], gone: NameTable) -> dict[int, NewName]:
    """Maps each vanished name to the new name given by the commit that removed its last use."""
    given = [(old, new, at) for at, each in enumerate(history) for old, new in each.new_names.items()]
    removed = gone.look_up(numpy.array([old for old, _, _ in given], numpy.uint64), -1)
    return {old: new for (old, new, at), last in zip(given, removed, strict=True) if at == last}
