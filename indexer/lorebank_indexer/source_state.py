"""One source's files on disk beside its entries in the index, and the work that the difference calls for."""

import os
import time
from collections import Counter
from collections.abc import Collection, Set
from contextlib import suppress
from functools import lru_cache

from lorebank_core.errors import UnreadableFileError
from lorebank_core.files.indexed_files import FileEntry, IndexedFiles, Stage
from lorebank_core.files.routing import routing_warning
from lorebank_core.index.protocol import Index
from lorebank_core.jobs import Job, Priority
from lorebank_core.progress import SourceProgress
from lorebank_core.system.reading import DigestCache, read_text
from lorebank_core.workspace import skipped
from lorebank_core.workspace.names import ROUTING_FILE, is_markdown, may_be_note
from lorebank_core.workspace.rules import is_included
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.walk import Listing
from lorebank_indexer.folder_tree import FolderTree

_FEW_FILES = 8
_MANY_FILES = 200
_LONG_FILE_BYTES = 200_000


class SourceState:
    """Compares one source's files with the index, and keeps the list of those that need a job."""

    def __init__(
        self, source: Source, index: Index, *, force: bool = False, keywords_first: bool = True
    ) -> None:
        """`keywords_first` has many new files found sooner, for the price of a second pass over them."""
        self._keywords_first = keywords_first
        self.source = source
        self.group = source.id
        self.tree = FolderTree(source)
        self._listing = Listing()
        """The folder tree's listing, as it was when last compared with the index."""
        self._routing_warnings: dict[str, tuple[str, str | None]] = {}
        """Maps a routing file's path to its digest and what is wrong with it."""
        self.wanted: dict[Priority, dict[str, None]] = {priority: {} for priority in Priority}
        self.scanned = False
        self._force = force
        self._files = IndexedFiles(index, source.id)
        self._digests = DigestCache()
        self._disk: dict[str, str] = {}
        self._unreadable: dict[str, str] = {}
        self._entries: dict[str, FileEntry] = {}
        self._distrusted: dict[str, FileEntry] = {}
        """Entries to redo although they match the disk. Any newer entry for the path is trusted again."""
        self._problem: str | None = None
        self._next_catch_up = 0.0

    def state_of(self, path: str) -> tuple[str | None, FileEntry | None]:
        """Returns a file's digest on disk and its entry in the index."""
        return self._disk.get(path), self._entries.get(path)

    def job_for(self, path: str, priority: Priority) -> Job:
        return Job(self.source, path, priority, self._force and path in self._distrusted)

    @property
    def layout(self) -> object:
        """What changes when sources may have come or gone."""
        return set(self._listing.repositories), self._problem, self.tree.checkout

    def scan(self) -> None:
        """Looks for changed folders, and compares every file with the index."""
        self.tree.update(self.tree.changed_folders() | self.tree.changed_by_git())
        self.compare()

    def update(self, folders: Collection[str], notes: Collection[str] = ()) -> None:
        """Lists some folders again, and compares these notes and those that have come or gone."""
        self.tree.update(folders)
        before, listing = self._listing, self.tree.listing
        paths = {*notes, *(() if listing is before else set(before.files) ^ set(listing.files))}
        is_in_doubt = self._problem or self.tree.is_empty or listing.failures != before.failures
        if is_in_doubt or len(paths) > _MANY_FILES:
            self.compare()
        else:
            self._listing = listing
            self.recheck(paths)

    def changed_notes(self) -> list[str]:
        """The known notes that are no longer as they were last seen."""
        return [path for path in self._listing.files if self._digest_now(path) != self._disk.get(path)]

    def compare(self) -> None:
        """Compares every file that the tree has with the index."""
        entries = self._files.entries()
        listing = self._listing = self.tree.listing
        self._problem = self._problem_with(listing, bool(entries))
        self._disk, self._entries = {}, entries
        self._unreadable = {} if self._problem else dict(listing.failures)
        if self._problem:
            self.wanted = {priority: {} for priority in Priority}
        else:
            for path in listing.files:
                self._read_digest(path)
            if not self.scanned:
                # What failed in an earlier run gets one more try.
                self._distrusted = {
                    path: entry
                    for path, entry in entries.items()
                    if self._force or entry.stage is Stage.FAILED
                }
            if self._files.passage_count() != sum(entry.passages for entry in entries.values()):
                self._audit(None)
            self._schedule({*self._disk, *self._entries, *self._wanted_paths()})
        self.scanned = True

    def recheck(self, paths: Collection[str], *, audit: bool = False) -> None:
        """Compares some files. With `audit`, their passages are checked against their entries too."""
        if self._problem or not paths:
            return
        entries = self._files.entries(paths)
        for path in paths:
            self._entries.pop(path, None)
            self._disk.pop(path, None)
            self._unreadable.pop(path, None)
            if is_included(self.source, path):
                self._read_digest(path)
        self._entries |= entries
        if any(path not in self._disk for path in entries) and self._is_empty_or_missing():
            self.scan()
            return
        if audit:
            self._audit(paths)
        self._schedule(paths)

    def catch_up(self) -> None:
        paths = self._wanted_paths()
        if len(paths) <= _FEW_FILES:
            self.recheck(paths)
        elif time.monotonic() >= self._next_catch_up:
            self._next_catch_up = time.monotonic() + 1.0
            entries = self._files.entries(paths)
            self.recheck([path for path in paths if entries.get(path) != self._entries.get(path)])

    def progress(self) -> SourceProgress:
        progress = self._progress_without(frozenset())
        if others := {path for path in (*self._disk, *self._unreadable) if _is_in_other_markup(path)}:
            progress.of_markdown = self._progress_without(others)
        return progress

    def _progress_without(self, others: Set[str]) -> SourceProgress:
        on_disk = self._disk.keys() - others
        unreadable = {path: why for path, why in self._unreadable.items() if path not in others}
        entries: list[FileEntry] = []
        if not self._problem:
            entries = [entry for path, entry in self._entries.items() if path in on_disk]
        remarked = [entry for entry in entries if entry.remark and entry.describes(self._disk[entry.path])]
        failed = {entry.path: entry.remark or "" for entry in remarked if entry.stage is Stage.FAILED}
        warnings = {entry.path: entry.remark or "" for entry in remarked if entry.path not in failed}
        awaiting_vectors = [
            path for path in self.wanted[Priority.VECTORS] if path in on_disk and self._is_searchable(path)
        ]
        behind = [
            path
            for priority in Priority
            if priority is not Priority.REMOVAL
            for path in self.wanted[priority]
            if path not in failed and path not in others
        ]
        return SourceProgress(
            files=len(on_disk) + sum(not path.endswith("/") for path in unreadable),
            indexed_files=sum(entry.stage in (Stage.KEYWORDS, Stage.DONE) for entry in entries),
            chunks=sum(entry.passages for entry in entries),
            pending=len(behind) - len(awaiting_vectors),
            awaiting_vectors=len(awaiting_vectors),
            removals=len(self.wanted[Priority.REMOVAL]),
            failures=unreadable | failed,
            warnings=warnings | self._pattern_warnings(),
            skipped=list(self._listing.skipped.values()),
            unread=skipped.unread(self.source.path, self._listing.unread),
            problem=self._problem,
            last_indexed=max((entry.indexed_at for entry in entries), default=None),
        )

    def _pattern_warnings(self) -> dict[str, str]:
        routing = {
            path: why for path, (_, why) in self._routing_warnings.items() if why and path in self._disk
        }
        return self._listing.warnings | routing

    def _wanted_paths(self) -> list[str]:
        return [path for waiting in self.wanted.values() for path in waiting]

    def _problem_with(self, listing: Listing, has_entries: bool) -> str | None:
        if "" in listing.failures:
            return f"the folder cannot be read: {listing.failures['']}"
        if not os.path.isdir(self.source.path):
            return "the folder is missing"
        if self.tree.is_empty and has_entries:
            return (
                "the folder is suddenly empty, as if not mounted; `lorebank source forget` drops its entries"
            )
        return None

    def _is_empty_or_missing(self) -> bool:
        try:
            return not os.listdir(self.source.path)
        except OSError:
            return True

    def _read_digest(self, path: str) -> None:
        try:
            self._disk[path] = self._digests.digest(os.path.join(self.source.path, path))
            if path.lower().endswith(ROUTING_FILE.lower()):
                self._check_routes(path)
        except FileNotFoundError:
            return
        except UnreadableFileError as error:
            self._unreadable[path] = str(error)

    def _digest_now(self, path: str) -> str | None:
        try:
            return self._digests.digest(os.path.join(self.source.path, path))
        except (FileNotFoundError, UnreadableFileError):
            return None

    def _check_routes(self, path: str) -> None:
        digest = self._disk[path]
        if self._routing_warnings.get(path, (None, None))[0] != digest:
            with suppress(UnreadableFileError):  # The worker reports that.
                self._routing_warnings[path] = digest, routing_warning(read_text(self.source.folder / path))

    def _audit(self, paths: Collection[str] | None) -> None:
        """Finds passages that a writer left behind when it died in a race with another."""
        stored = self._files.passage_digests(paths)
        with_entries = self._entries.keys() if paths is None else self._entries.keys() & paths
        for path in {*stored, *with_entries}:
            entry = self._entries.setdefault(path, FileEntry(path, "", Stage.WRITING))
            if stored.get(path, Counter()) != Counter({entry.digest: entry.passages}):
                self._distrusted[path] = entry

    def _schedule(self, paths: Collection[str]) -> None:
        """Puts each path under the priority of the job that it needs, or takes it off the list."""
        needs = {path: self._priority_for(path) for path in sorted(paths)}
        # A file that is already waiting among many keeps its place.
        new = [
            path
            for path, need in needs.items()
            if need is Priority.FRESH
            and path not in self.wanted[Priority.KEYWORDS if self._keywords_first else Priority.VECTORS]
        ]
        fresh = {path for path in new if not self._is_long(path)} if len(new) <= _FEW_FILES else set()
        for path, need in needs.items():
            if need is Priority.FRESH and path not in fresh and path not in self.wanted[Priority.FRESH]:
                # Keywords alone would replace passages whose vectors can be used again.
                # A long file may have some at any stage.
                has_vectors = path in self._entries and (
                    self._entries[path].stage is not Stage.KEYWORDS or self._is_long(path)
                )
                need = Priority.KEYWORDS if self._keywords_first and not has_vectors else Priority.VECTORS
            for priority, waiting in self.wanted.items():
                if priority is need:
                    waiting.setdefault(path)
                else:
                    waiting.pop(path, None)

    def _is_long(self, path: str) -> bool:
        """Whether a file would keep other fresh edits waiting."""
        try:
            return os.path.getsize(os.path.join(self.source.path, path)) > _LONG_FILE_BYTES
        except OSError:
            return False

    def _priority_for(self, path: str) -> Priority | None:
        """Returns the priority of the job that a file needs, or None if it needs none."""
        digest, entry = self.state_of(path)
        if self._distrusted.get(path) != entry:
            self._distrusted.pop(path, None)
        if digest is None:
            return Priority.REMOVAL if entry and not self._is_unreadable(path) else None
        if entry is None or not entry.describes(digest):
            return Priority.FRESH
        if entry.stage is Stage.KEYWORDS or path in self._distrusted:
            return Priority.VECTORS
        return None

    def _is_unreadable(self, path: str) -> bool:
        """Whether the file, or a folder above it, could not be read."""
        folders = (each for each in self._unreadable if each.endswith("/"))
        return path in self._unreadable or any(path.startswith(folder) for folder in folders)

    def _is_searchable(self, path: str) -> bool:
        digest, entry = self.state_of(path)
        return bool(digest and entry and entry.describes(digest) and entry.stage is not Stage.FAILED)


@lru_cache(maxsize=1 << 17)
def _is_in_other_markup(path: str) -> bool:
    """Whether a path is a note but not markdown. Cached, as each progress report asks it of every file."""
    return may_be_note(path.rpartition("/")[2]) and not is_markdown(path)
