"""A source's folders as they were last listed, so that only those which change are listed again."""

import heapq
import os
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from lorebank_core.git.checkout import Checkout
from lorebank_core.workspace import names
from lorebank_core.workspace.rules import IGNORE_FILE, FolderRules, Verdict
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.tracked import Tracked, tracked_in
from lorebank_core.workspace.walk import Listing, Visit, Walker

_Stamp = tuple[int, ...]
"""What a file's or a folder's status says of its version. Empty if it is not there."""

_UNSURE: _Stamp = (-1,)
# File systems round their timestamps, so a change within this time of the last may leave no trace.
_TIMESTAMP_MARGIN_NS = 2_500_000_000
_NEW_FOLDERS = 100
_NOTHING = Listing()
_serials = count()


@dataclass(slots=True)
class _Folder:
    rules: FolderRules
    subfolders: list[str]
    is_listed: bool
    stamps: list[tuple[str, _Stamp]]
    """The stamps of the folder and its ignore files, taken before they were read."""
    serial: int
    """A number that changes when another folder may have taken this folder's place."""


class FolderTree:
    """What `walk` would find in a source. A folder goes by its relative path, which ends in a slash."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.listing = Listing()
        self.is_empty = True
        self.version = next(_serials)
        """Changes when other folders may need watching."""
        self.new_folders: deque[str] = deque(maxlen=_NEW_FOLDERS)
        """The folders that have appeared most recently."""
        self._folders: dict[str, _Folder] = {}
        self._found: dict[str, Listing] = {}
        """Each folder's listing, kept only for the folders in which anything was found."""
        self._behind_links = Listing()
        self._git_indexes: dict[Checkout, tuple[str, _Stamp]] = {}
        self._tracked: dict[Checkout, Tracked] = {}
        self._turns: list[str] = []

    @property
    def checkout(self) -> Checkout | None:
        return self._folders[""].rules.checkout if self._folders else None

    def rules_of(self, folder: str) -> FolderRules | None:
        """Returns the rules that apply in a folder, or None if the folder was not listed."""
        known = self._folders.get(folder)
        return known.rules if known and known.is_listed else None

    def knows(self, folder: str) -> bool:
        return folder in self._folders

    def has_note(self, folder: str, name: str) -> bool:
        return folder + name in self._found.get(folder, _NOTHING).files

    def subfolders(self, folder: str) -> list[str]:
        known = self._folders.get(folder)
        return [f"{folder}{name}/" for name in known.subfolders] if known else []

    def path_of(self, folder: str) -> str:
        return os.path.join(self.source.path, *folder.split("/")[:-1])

    def serial_of(self, folder: str) -> int:
        # What is behind a link has no history here, so any change may have replaced it.
        return self._folders[folder].serial if folder in self._folders else self.version

    def changed_folders(self, among: Iterable[str] | None = None) -> set[str]:
        """The folders that may have changed. It costs a `stat` for each."""
        if among is None:
            # A `.git` file or `.gitmodules` can change what a repository is, without a change of any folder.
            roots = {folder for folder, known in self._folders.items() if _is_checkout(known.rules)}
            return self.changed_folders(self._folders) | roots | {""}
        changed = set()
        for folder in among:
            if (known := self._folders.get(folder)) is None:
                changed.add(folder)
                continue
            for path, stamp in known.stamps:
                if _stamp_of(path) != stamp:
                    changed.add(folder)
        return changed

    def changed_below(self, folders: Iterable[str]) -> set[str]:
        return self.changed_folders([each for folder in folders for each in self._subtree(folder)])

    def changed_by_git(self) -> set[str]:
        """The folders in which other notes may count, now that git tracks others."""
        changed: set[str] = set()
        for checkout, (path, stamp) in list(self._git_indexes.items()):
            if (now := _stamp_of(path)) == stamp:
                continue
            self._git_indexes[checkout] = path, now
            tracked = tracked_in(checkout)
            if tracked != self._tracked.get(checkout):
                self._tracked[checkout] = tracked
                changed |= self._found.keys()
                changed |= {folder for folder, known in self._folders.items() if _git_decides(known.rules)}
        return changed

    def next_in_turn(self, number: int) -> set[str]:
        """Returns the next `number` folders in rotation, so that every folder gets its turn."""
        if not self._turns:
            self._turns = list(self._folders)
        turn, self._turns[-number:] = set(self._turns[-number:]), []
        return turn

    def note_replaced(self, folders: Iterable[str]) -> None:
        """Treats these folders as new. Their inodes cannot show that, because inodes are reused at once."""
        for folder in folders:
            for each in self._subtree(folder):
                self._folders[each].serial = self.version = next(_serials)

    def update(self, folders: Collection[str]) -> None:
        """Lists these folders again, with those in them that are new or have other rules now."""
        if not folders:
            return
        walker, is_first = Walker(self.source), not self._folders
        found_before = dict(self._found)
        # In this order a folder comes before those in it, whose rules follow from its own.
        waiting, done = sorted(folders), set()
        while waiting:
            folder = heapq.heappop(waiting)
            if folder in done or not self._is_in_its_parent(folder):
                continue
            done.add(folder)
            if folder not in self._folders and not is_first:
                self.new_folders.append(folder)
            for subfolder in self._visit(walker, folder):
                heapq.heappush(waiting, subfolder)
        self._gather(walker, folders, has_changed=self._found != found_before)

    def _is_in_its_parent(self, folder: str) -> bool:
        if not folder or folder in self._folders:
            return True
        parent, name = split_folder(folder)
        return parent in self._folders and name in self._folders[parent].subfolders

    def _visit(self, walker: Walker, folder: str) -> list[str]:
        """Lists one folder, and returns its subfolders that need listing too."""
        path, before = self.path_of(folder), self._folders.get(folder)
        ignore_file = os.path.join(path, IGNORE_FILE)
        stamps = [(path, _sure_stamp_of(path))]
        if stamp := _sure_stamp_of(ignore_file):  # If it appears later, the folder's own stamp changes.
            stamps.append((ignore_file, stamp))
        parent, name = split_folder(folder)
        visit = walker.visit(self._folders[parent].rules, name) if folder else walker.visit_root()
        self._keep(folder, visit, stamps)
        present = set(visit.subfolders)
        for gone in set(before.subfolders if before else ()) - present:
            for each in list(self._subtree(f"{folder}{gone}/")):
                del self._folders[each]
                self._found.pop(each, None)
            self.version = next(_serials)
        has_same_rules = before is not None and before.rules == visit.rules
        return [
            f"{folder}{name}/"
            for name in visit.subfolders
            # Whether `personal` is private depends on what lies beside it.
            if not has_same_rules or f"{folder}{name}/" not in self._folders or names.is_personal(name)
        ]

    def _keep(self, folder: str, visit: Visit, stamps: list[tuple[str, _Stamp]]) -> None:
        before, checkout = self._folders.get(folder), visit.rules.checkout
        if not folder:
            self.is_empty = visit.is_empty
        if checkout and (not folder or not visit.rules.in_checkout):
            stamps += [(path, _sure_stamp_of(path)) for path in map(str, visit.rules.outside_files)]
            index = str(checkout.git_folder / "index")
            self._git_indexes.setdefault(checkout, (index, _sure_stamp_of(index)))
        if visit.found.failures and not visit.is_listed:
            stamps.append((stamps[0][0], _UNSURE))  # The trouble may pass without a change.
        if visit.found == _NOTHING:
            self._found.pop(folder, None)
        else:
            self._found[folder] = visit.found
        inode = stamps[0][1][:1]
        if before and (before.stamps[0][1][:1], before.is_listed) == (inode, visit.is_listed):
            serial = before.serial
            if before.rules.verdict is not visit.rules.verdict:
                self.version = next(_serials)
        else:
            serial = self.version = next(_serials)
        self._folders[folder] = _Folder(visit.rules, visit.subfolders, visit.is_listed, stamps, serial)

    def _gather(self, walker: Walker, updated: Collection[str], *, has_changed: bool) -> None:
        """Puts the listing together. Links are followed again only if there is a reason."""
        has_links = any(
            self._found.get(folder, _NOTHING).links
            or folder in self._behind_links.linked_folders
            or not folder
            for folder in updated
        )
        if not (has_changed or (has_links and self.listing.links)):
            return
        listing = Listing()
        for folder in sorted(self._found):
            listing.add(self._found[folder])
        self._behind_links = walker.follow(listing.links)
        listing.add(self._behind_links)
        if listing != self.listing:
            self.listing, self.version = listing, next(_serials)

    def _subtree(self, folder: str) -> Iterator[str]:
        waiting = [folder]
        while waiting:
            if (each := waiting.pop()) in self._folders:
                waiting += self.subfolders(each)
                yield each


def split_folder(path: str) -> tuple[str, str]:
    """Returns the folder that a file or a folder is in, and its name."""
    parent, slash, name = path.removesuffix("/").rpartition("/")
    return parent + slash, name


def _is_checkout(rules: FolderRules) -> bool:
    return rules.verdict is Verdict.REPOSITORY or (rules.checkout is not None and not rules.in_checkout)


def _git_decides(rules: FolderRules) -> bool:
    """Whether what git tracks could change the verdict on a folder, or on the notes in it."""
    if rules.verdict.is_hidden:
        return rules.has_tracked_notes
    return split_folder(rules.relative)[1].lower() in names.THIRD_PARTY_FOLDERS


def _stamp_of(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _sure_stamp_of(path: str) -> _Stamp:
    """A stamp to compare later ones with. One that is too fresh to rely on equals none of them."""
    stamp = _stamp_of(path)
    if stamp and abs(time.time_ns() - max(stamp[1:3])) <= _TIMESTAMP_MARGIN_NS:
        return stamp[:1]
    return stamp
