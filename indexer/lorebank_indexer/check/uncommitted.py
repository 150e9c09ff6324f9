"""Staged, unstaged and untracked work, as the commit that it will be."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.log import PathChange
from lorebank_core.git.objects import blob_ids, blob_sizes, read_blobs
from lorebank_core.git.patches import Patch
from lorebank_core.workspace.names import is_note
from lorebank_indexer.check.differences import MOST_COMPARED_BYTES, hunks_between, pair_by_likeness
from lorebank_indexer.check.disk import Disk
from lorebank_indexer.code_history.code_files import GENERATED, MOST_CODE_BYTES, is_code
from lorebank_indexer.code_history.commit_changes import CommitChanges, Losses, add_contents, of_paths


def uncommitted_changes(
    checkout: Checkout, disk: Disk, head: str, losses: Losses
) -> tuple[CommitChanges, dict[str, str]]:
    """Returns what the work changes, and the blob that each file which it adds or edits would have."""
    changes = list(_path_changes(disk, head))
    summary = of_paths(changes)
    compared = {each.path: each for each in changes if is_compared(each.path)}
    blobs = {each.old_blob for each in compared.values()} - {""}
    stored = dict(read_blobs(checkout, blobs, MOST_COMPARED_BYTES))
    missing = blobs - stored.keys()
    missing -= blob_sizes(checkout, missing).keys()
    losses.unread.update(path for path, each in compared.items() if each.old_blob in missing)
    old = {path: stored.get(each.old_blob) if each.old_blob else b"" for path, each in compared.items()}
    new = {
        path: disk.read(path, MOST_COMPARED_BYTES) if each.new_blob else b""
        for path, each in compared.items()
    }
    summary.moves |= pair_by_likeness(
        {path: data for path in summary.deleted if path not in summary.moves and (data := old.get(path))},
        {path: data for path in set(summary.added) - {*summary.moves.values()} if (data := new.get(path))},
    )
    moves = {path: now for path, now in summary.moves.items() if path in compared and now in compared}
    pairs = {path: path for path in compared.keys() - moves.values()} | moves
    patches = [
        Patch("", compared[path].old_blob, compared[now].new_blob, hunks_between(old[path], new[now]))
        for path, now in sorted(pairs.items())
        if compared[path].old_blob != compared[now].new_blob
    ]
    add_contents(summary, changes, patches, losses, with_edits=True)
    return summary, {each.path: each.new_blob for each in changes if each.new_blob}


def _path_changes(disk: Disk, head: str) -> Iterator[PathChange]:
    for path, blob in disk.at_head.items():
        if path not in disk.sizes and path not in disk.inner:
            yield PathChange(path, blob, "", "D")
    for path in disk.touched:
        data = disk.read(path, MOST_CODE_BYTES)
        blobs = ("",) if data is None else blob_ids(data, like=head)
        if path not in disk.at_head:
            yield PathChange(path, "", blobs[-1], "A")
        elif data is not None and disk.at_head[path] not in blobs:
            yield PathChange(path, disk.at_head[path], blobs[-1], "M")


def is_compared(path: str) -> bool:
    return (is_code(path) or is_note(path)) and not any(fnmatchcase(path, glob) for glob in GENERATED)
