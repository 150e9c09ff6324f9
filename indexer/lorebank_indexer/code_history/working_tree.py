"""Comparing the files on disk with HEAD. Git is not asked to, for it would run the repository's filters."""

import os
import stat
import time
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy

from lorebank_core.code_history.hashes import name_hashes
from lorebank_core.code_history.timeline import Removal, WorkingTree
from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.checkout import Checkout
from lorebank_core.git.objects import blob_ids, path_from, read_blobs
from lorebank_core.system.giving_way import give_way
from lorebank_core.system.reading import is_settled, read_bytes, signature_of
from lorebank_core.workspace import names
from lorebank_core.workspace.names import is_note
from lorebank_indexer.code_history.code_files import (
    MOST_CODE_BYTES,
    is_code,
    names_of_file,
    names_of_paths,
    names_outside_comments,
    vouches_for_names,
)
from lorebank_indexer.code_history.head import Head
from lorebank_indexer.code_history.head_names import as_numbers
from lorebank_indexer.code_history.moves import gone_folders, pair_by_content, pair_by_name

_MOST_CHANGED_FILES = 5000
"""With more changed files, no name is judged by them: a checkout is under way or a dependency not ignored."""
_NOT_CHECKED_OUT = (b"S", b"s")


class _File(NamedTuple):
    signature: int | None
    """The file's signature when it was read. None if the file must be read again."""
    blobs: tuple[str, ...]
    """The blob ids the file may have. Empty if it cannot be read, and so is taken to be as HEAD has it."""
    changed_at: float


class WorkingTreeScanner:
    """Scans one checkout. A file is read again only when it has changed."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._root = os.fsencode(checkout.root)
        self._files: dict[str, _File] = {}
        self._kept: tuple[Head, list[str]] | None = None
        self._names: dict[str, array[int]] = {}
        """The name hashes in the changed files, before and after the change, keyed by blob."""
        self._used: dict[str, array[int]] = {}
        """Of those before the change, the ones outside comments."""

    def scan(self, head: Head) -> WorkingTree:
        listed, sparse = self._listing()
        paths = {*listed, *head.files, *self._still_on_disk(head)}
        inner = sorted(path for path in paths if path.endswith("/"))
        looked_at = ((path, self._look_at(path, head)) for path in sorted(paths.difference(inner, sparse)))
        self._files = {path: file for path, file in looked_at if file}
        files = sorted([*self._files, *sparse])
        deleted = {path: blob for path, blob in head.files.items() if path not in self._files}
        deleted = {path: blob for path, blob in deleted.items() if path not in sparse and path not in inner}
        times = {path: self._deleted_at(path) for path in deleted}
        added = {path: file.blobs for path, file in self._files.items() if path not in head.files}
        moves = pair_by_name(deleted, added) | pair_by_content(deleted, added)
        gone = {
            path: Removal(head.path_births[path], None, times[path], moves.get(path, "")) for path in deleted
        }
        gone_names, restored = self._changed_names(head, times, files)
        return WorkingTree(files, tuple(inner), gone | gone_folders(gone, files), gone_names, restored)

    def _still_on_disk(self, head: Head) -> list[str]:
        """The files that git has only stopped tracking, and now ignores."""
        if self._kept is None or self._kept[0] is not head:
            gone = (path for path in head.past.gone_paths if names.TOOL_FOLDERS.isdisjoint(path.split("/")))
            found = (path for path in gone if os.path.lexists(self._on_disk(path)))
            self._kept = head, list(islice(found, _MOST_CHANGED_FILES // 10))
        return self._kept[1]

    def _listing(self) -> tuple[list[str], set[str]]:
        """The paths that git tracks or does not ignore, and those that a sparse checkout leaves out."""
        tools = [f"--exclude={name}/" for name in names.TOOL_FOLDERS]
        output = self._checkout.git(
            "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *tools
        )
        entries = [(entry[:1], path) for entry in output.split(b"\0") if (path := path_from(entry[2:]))]
        return [path for _, path in entries], {path for tag, path in entries if tag in _NOT_CHECKED_OUT}

    def _look_at(self, path: str, head: Head) -> _File | None:
        give_way()
        try:
            status = os.lstat(self._on_disk(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return _File(None, (), 0)
        if stat.S_ISDIR(status.st_mode):
            return None
        signature = hash(signature_of(status))
        if (known := self._files.get(path)) and known.signature == signature:
            return known
        is_read = (
            stat.S_ISREG(status.st_mode)
            and status.st_size <= MOST_CODE_BYTES
            and (is_code(path) or is_note(path))
        )
        data = self._read(path) if is_read else None
        blobs = () if data is None else blob_ids(data, like=head.past.head or "")
        return _File(signature if is_settled(status) else None, blobs, status.st_mtime)

    def _changed_names(
        self, head: Head, deleted_at: dict[str, float], files: list[str]
    ) -> tuple[dict[int, Removal], frozenset[int]]:
        """The names that HEAD has and the disk has not, and those of the past that are back."""
        changed = {
            path: file
            for path, file in self._files.items()
            if file.blobs and head.files.get(path) not in file.blobs and is_code(path)
        }
        times = deleted_at | {path: file.changed_at for path, file in changed.items()}
        before = {path: head.files[path] for path in times if head.files.get(path) and is_code(path)}
        if not times or len(times) > _MOST_CHANGED_FILES:
            self._names, self._used = {}, {}
            return {}, frozenset()
        self._learn_names(before.values(), changed)
        written = {name for file in changed.values() for name in self._names[file.blobs[0]]}
        losses: Counter[int] = Counter()
        lost_at: dict[int, float] = {}
        for path in sorted(before, key=times.__getitem__):
            lost = set(self._names[before[path]]) - written
            losses.update(lost)
            if vouches_for_names(path):
                lost_at |= dict.fromkeys(lost.intersection(self._used[before[path]]), times[path])
        hashes = numpy.array(list(losses), numpy.uint64)
        counts, births = head.name_counts.look_up(hashes, 0), head.name_births.look_up(hashes, 0)
        gone = {
            name: Removal(int(born), None, lost_at[name])
            for name, count, born in zip(losses, counts, births, strict=True)
            if losses[name] >= count and name in lost_at
        }
        for name in names_of_paths(files) if gone else ():
            gone.pop(name, None)
        back = numpy.intersect1d(as_numbers(head.past.gone_names), numpy.array(list(written), numpy.uint64))
        return gone, frozenset(back.tolist())

    def _learn_names(self, blobs: Iterable[str], changed: dict[str, _File]) -> None:
        blobs, known = set(blobs), self._names
        self._names = {blob: known.get(blob, array("Q")) for blob in blobs}
        unread = blobs - self._used.keys()
        self._used = {blob: self._used.get(blob, array("Q")) for blob in blobs}
        for blob, data in read_blobs(self._checkout, unread, MOST_CODE_BYTES):
            self._names[blob] = names_of_file(data)
            self._used[blob] = name_hashes(names_outside_comments(data) if self._names[blob] else ())
        for path, file in changed.items():
            blob = file.blobs[0]
            self._names[blob] = known[blob] if blob in known else names_of_file(self._read(path) or b"")

    def _deleted_at(self, path: str) -> float:
        """When the nearest folder above it that is still there last changed, which is no earlier."""
        for folder in Path(path).parents:
            try:
                return os.lstat(self._on_disk(folder.as_posix())).st_mtime
            except OSError:
                continue
        return time.time()

    def _read(self, path: str) -> bytes | None:
        try:
            return read_bytes(Path(os.fsdecode(self._on_disk(path))))
        except (FileNotFoundError, UnreadableFileError):
            return None

    def _on_disk(self, path: str) -> bytes:
        return os.path.join(self._root, path.encode())
