"""Listing the files of a source."""

import os
from dataclasses import dataclass, field

from lorebank_core.system.reading import describe_os_error
from lorebank_core.workspace.discovery import is_nameable
from lorebank_core.workspace.rules import FolderRules
from lorebank_core.workspace.sources import Source


@dataclass
class Listing:
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    """Absolute paths of the folders that were listed."""
    failures: dict[str, str] = field(default_factory=dict)
    """Reasons by relative path. A folder's path ends in a slash; the root's is empty."""
    is_empty: bool = True
    """Nothing at all is in the root, as when a drive is not mounted."""


def walk(source: Source, below: str = "") -> Listing:
    """Lists the files that a source includes; with `below`, only those under that relative path.

    Links are not followed: one that stays inside would list a file twice, and one that leaves is not allowed.
    """
    listing = Listing()
    waiting = [FolderRules.root_of(source)]
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(folder.path) as found:
                entries = [(e.name, e.is_dir(follow_symlinks=False), e.is_symlink()) for e in found]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if not folder.ignored:
                listing.failures[folder.relative] = describe_os_error(error)
            continue
        listing.folders.append(folder.path)
        if entries:
            listing.is_empty = False
        for name, is_folder, is_link in sorted(entries):
            relative = folder.relative + name
            is_on_the_way = relative.startswith(below) or below.startswith(f"{relative}/")
            if is_link or not is_on_the_way:
                continue
            child = folder.enter(name) if is_folder else None
            is_included = child is not None if is_folder else folder.includes(name)
            if not is_included:
                continue
            if not is_nameable(name):
                readable = os.fsencode(relative).decode(errors="backslashreplace")
                listing.failures[readable] = "its name is not valid UTF-8; rename it"
            elif child:
                waiting.append(child)
            else:
                listing.files.append(relative)
    return listing
