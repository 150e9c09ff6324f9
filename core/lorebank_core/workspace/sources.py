"""A source: one folder of files, as one set of settings sees it."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from lorebank_core.system.mounts import origin_of
from lorebank_core.system.real_paths import real_path
from lorebank_core.workspace.names import is_bank_name

_as_path = lru_cache(maxsize=4096)(Path)
"""A cached `Path`: a search asks for a source's folder dozens of times, and making a Path is slow."""


class Source(Struct, frozen=True):
    """A folder whose notes are indexed, with the exclusions that apply to it."""

    id: str
    """A hash of folder and exclusions, so clients that leave out different files do not undo each other."""
    folder_id: str
    path: str
    """The folder's absolute path, with links resolved."""
    loose: bool = False
    """Whether only the files directly in the folder count. Its subfolders are then sources of their own."""
    excludes: tuple[str, ...] = ()
    prefix: str = ""
    """The folder's path within DIR, for exclusions that are written relative to DIR."""
    found_in: str = ""
    """The path of DIR, if the source is DIR or was found there."""
    worktree_of: str = ""
    """The repository's git folder, if the source is in a linked worktree."""
    with_repositories: bool = False
    """Whether clones inside the folder are part of the source, as the user has named it as one project."""

    @classmethod
    def at(
        cls,
        folder: Path,
        excludes: tuple[str, ...] = (),
        *,
        loose: bool = False,
        prefix: str = "",
        with_repositories: bool = False,
    ) -> "Source":
        folder = real_path(folder)
        prefix = prefix if excludes else ""
        folder_id = _short_hash(str(folder), origin_of(folder), str(loose))
        id_ = _short_hash(folder_id, prefix, *excludes)
        if with_repositories:
            id_ = _short_hash(id_, "with repositories")
        return cls(id_, folder_id, str(folder), loose, excludes, prefix, with_repositories=with_repositories)

    @property
    def folder(self) -> Path:
        return _as_path(self.path)

    @property
    def project_folder(self) -> Path:
        """The folder of the project that the source belongs to. A bank folder stands for its parent."""
        folder = self.folder
        return folder.parent if is_bank_name(folder.name) and folder.parent.name else folder

    def is_here(self) -> bool:
        """Whether the folder that this process finds at `path` is the source's own."""
        return (
            os.path.isdir(self.path) and Source.at(self.folder, loose=self.loose).folder_id == self.folder_id
        )

    def is_out_of_sight(self) -> bool:
        """Whether the folder is on another machine or mount, rather than here or deleted from here."""
        is_same_place = Source.at(self.folder, loose=self.loose).folder_id == self.folder_id
        return not (is_same_place and os.path.isdir(self.found_in or self.folder.parent))

    def may_exist(self) -> bool:
        return self.is_here() or self.is_out_of_sight()

    @property
    def is_removed_worktree(self) -> bool:
        """Whether the source is a worktree that has gone while its repository is still here."""
        return bool(self.worktree_of) and not os.path.exists(self.path) and os.path.isdir(self.worktree_of)

    def relative(self, path: Path) -> str | None:
        """Returns a path's place within this source, or None if it lies outside."""
        if not path.is_relative_to(self.folder):
            return None
        return "/".join(path.relative_to(self.folder).parts)


def _short_hash(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]
