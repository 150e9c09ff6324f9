"""Which files a source includes. Indexing and serving both ask here, so they cannot disagree."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.pattern import Pattern

from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.system.reading import read_text
from lorebank_core.workspace import names
from lorebank_core.workspace.globs import compile_glob, compile_globs
from lorebank_core.workspace.sources import Source

IGNORE_FILE = ".gitignore"

# Deep enough for .kilocode/rules/memory-bank, without walking all of an ignored tree.
_MAX_IGNORED_DEPTH = 3


@dataclass(frozen=True)
class _Ignore:
    """One pattern of a .gitignore, with the folder that it is relative to."""

    base: str
    pattern: Pattern

    def matches(self, path: str) -> bool:
        return self.pattern.match_file(path[len(self.base) :]) is not None


@dataclass(frozen=True)
class FolderRules:
    """A folder of a source, with the rules in force there."""

    source: Source
    relative: str
    """Empty at the source's root, else ending in a slash."""
    excludes: GitIgnoreSpec
    ignores: tuple[_Ignore, ...] = ()
    in_bank: bool = False
    ignored: bool = False
    """Visited only to look for a bank inside."""

    @classmethod
    def root_of(cls, source: Source) -> "FolderRules":
        root = cls(source, "", compile_globs(source.excludes))._with_own_ignores()
        return root._as_bank() if names.is_bank(source.folder) else root

    @property
    def path(self) -> str:
        return os.path.join(self.source.path, *self.relative.split("/")[:-1])

    def enter(self, name: str) -> "FolderRules | None":
        """Returns the rules inside a subfolder, or None if nothing there is included."""
        relative = f"{self.relative}{name}/"
        if (
            self.source.loose
            or name.lower() in names.TOOL_FOLDERS
            or (name.lower() in names.BUILD_FOLDERS and not self.in_bank)
            or (names.is_personal(name) and self._is_top())
            or self._excludes(relative)
        ):
            return None
        child = replace(self, relative=relative)
        if os.path.exists(os.path.join(child.path, "pyvenv.cfg")):
            return None
        if names.is_bank_name(name):
            return child._with_own_ignores()._as_bank()
        if self.ignored or self._ignores(relative):
            return replace(child, ignored=True) if relative.count("/") < _MAX_IGNORED_DEPTH else None
        return child._with_own_ignores()

    def includes(self, name: str) -> bool:
        relative = self.relative + name
        return names.is_markdown(name) and not (
            self.ignored or self._excludes(relative) or self._ignores(relative)
        )

    def _is_top(self) -> bool:
        folder = Path(self.path)
        return not self.relative or names.is_bank(folder) or is_project(folder)

    def _excludes(self, relative: str) -> bool:
        prefix = self.source.prefix
        if self.excludes.match_file(relative):
            return True
        return bool(prefix) and self.excludes.match_file(f"{prefix}/{relative}")

    def _ignores(self, relative: str) -> bool:
        # As in git, the last pattern that matches decides.
        for ignore in reversed(self.ignores):
            if ignore.matches(relative):
                return bool(ignore.pattern.include)
        return False

    def _with_own_ignores(self) -> "FolderRules":
        try:
            text = read_text(Path(self.path, IGNORE_FILE))
        except (FileNotFoundError, UnreadableFileError):
            return self
        own = tuple(_Ignore(self.relative, pattern) for pattern in _ignore_patterns(text))
        return replace(self, ignores=self.ignores + own)

    def _as_bank(self) -> "FolderRules":
        """Lifts the patterns that would hide the whole bank; those that name some of its files stay."""
        any_note = f"{self.relative}\N{BULLET}.md"
        kept = tuple(ignore for ignore in self.ignores if not ignore.matches(any_note))
        return replace(self, ignores=kept, in_bank=True, ignored=False)


def is_project(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or names.bank_in(folder) is not None


class FileFilter:
    """Tells whether a source includes a path. It reads each folder's rules once, so keep it only briefly."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._folders: dict[str, FolderRules | None] = {}

    def includes(self, relative: str) -> bool:
        """Whether a walk of the source would take this path: by the rules, and through no link."""
        if not {"", ".", ".."}.isdisjoint(relative.split("/")):
            return False
        parent, _, name = relative.rpartition("/")
        folder = self._folder(parent)
        return (
            folder is not None
            and folder.includes(name)
            and not os.path.islink(os.path.join(folder.path, name))
        )

    def _folder(self, relative: str) -> FolderRules | None:
        if relative not in self._folders:
            if relative:
                parent, _, name = relative.rpartition("/")
                above = self._folder(parent)
                folder = above.enter(name) if above else None
            else:
                folder = FolderRules.root_of(self._source)
            if folder and os.path.realpath(folder.path) != folder.path:
                folder = None  # It is reached through a link.
            self._folders[relative] = folder
        return self._folders[relative]


def is_included(source: Source, relative: str) -> bool:
    return FileFilter(source).includes(relative)


@lru_cache(maxsize=512)
def _ignore_patterns(text: str) -> tuple[Pattern, ...]:
    patterns: list[Pattern] = []
    for line in text.splitlines():
        try:
            patterns += compile_glob(line)
        except InvalidInputError:
            continue  # Git, too, passes over a line that it cannot read.
    return tuple(patterns)
