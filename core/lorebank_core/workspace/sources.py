"""A source: one folder of files, as one set of settings sees it."""

import hashlib
import os
from pathlib import Path

from msgspec import Struct

from lorebank_core.system.mounts import origin_of
from lorebank_core.workspace.names import is_bank_name


class Source(Struct, frozen=True):
    """A folder whose markdown files are indexed, with the exclusions that apply to it."""

    id: str
    """Covers the exclusions too, so that clients which leave out different files do not undo each other."""
    folder_id: str
    path: str
    """Absolute, with links resolved."""
    loose: bool = False
    """Only the files directly in the folder: its subfolders are sources of their own."""
    excludes: tuple[str, ...] = ()
    prefix: str = ""
    """The folder's name within DIR, for exclusions that are written relative to DIR."""

    @classmethod
    def at(
        cls, folder: Path, excludes: tuple[str, ...] = (), *, loose: bool = False, prefix: str = ""
    ) -> "Source":
        folder = Path(os.path.realpath(folder))
        prefix = prefix if excludes else ""
        folder_id = _short_hash(str(folder), origin_of(folder), str(loose))
        return cls(_short_hash(folder_id, prefix, *excludes), folder_id, str(folder), loose, excludes, prefix)

    @property
    def folder(self) -> Path:
        return Path(self.path)

    @property
    def project_folder(self) -> Path:
        """The folder of the project that the source belongs to. A bank folder stands for its parent."""
        folder = self.folder
        return folder.parent if is_bank_name(folder.name) and folder.parent.name else folder

    def is_here(self) -> bool:
        """Whether this process finds that same folder at the path."""
        return (
            os.path.isdir(self.path) and Source.at(self.folder, loose=self.loose).folder_id == self.folder_id
        )

    def relative(self, path: Path) -> str | None:
        """Returns a path's place within this source, or None if it lies outside."""
        if not path.is_relative_to(self.folder):
            return None
        return "/".join(path.relative_to(self.folder).parts)


def _short_hash(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]
