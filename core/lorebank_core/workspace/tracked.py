"""Which notes git tracks."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache

from lorebank_core.git.checkout import Checkout
from lorebank_core.git.program import GitError
from lorebank_core.values.note_names import CUSTOMARY_NAMES, RULE_FILES, SUFFIXES
from lorebank_core.workspace import names

_NOT_CODE = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf", ".csv", ".gitkeep")
# Most of a repository is code that is of no interest here, and this passes over it quickly.
_OF_INTEREST = re.compile(
    "|".join(map(re.escape, (*SUFFIXES, *RULE_FILES, *CUSTOMARY_NAMES, *names.THIRD_PARTY_FOLDERS)))
)


@dataclass(frozen=True)
class Tracked:
    """What git tracks, as paths from the checkout's root. A folder's path ends in a slash."""

    notes: set[str] = field(default_factory=set)
    folders_with_notes: set[str] = field(default_factory=set)
    third_party: set[str] = field(default_factory=set)
    problem: str | None = None
    """Why git could not tell what it tracks."""


def tracked_in(checkout: Checkout) -> Tracked:
    """What a checkout tracks now. Git is asked again only when its index has changed."""
    try:
        status = (checkout.git_folder / "index").stat()
    except OSError:
        return Tracked(problem=None if os.path.isdir(checkout.git_folder) else "its git folder is not here")
    return _tracked(checkout, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=512)
def _tracked(checkout: Checkout, index_version: tuple[int, ...]) -> Tracked:
    try:
        listing = checkout.git("ls-files", "-z")
    except GitError as error:
        return Tracked(problem=str(error))
    tracked = Tracked()
    for path in os.fsdecode(listing).split("\0"):
        if not _OF_INTEREST.search(path.lower()):
            continue
        *folders, name = path.split("/")
        is_note = names.is_note(path)
        is_code = not names.may_be_note(name) and not name.lower().endswith(_NOT_CODE)
        if is_note:
            tracked.notes.add(path)
        for depth, folder in enumerate(folders, start=1):
            if is_note:
                tracked.folders_with_notes.add("/".join(folders[:depth]) + "/")
            if (is_code or depth == 1) and folder.lower() in names.THIRD_PARTY_FOLDERS:
                tracked.third_party.add("/".join(folders[:depth]) + "/")
    return tracked
