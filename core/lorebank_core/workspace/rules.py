"""Which files a source includes. Indexing and serving both ask here, so they cannot disagree."""

import os
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from lorebank_core.errors import UnreadableFileError
from lorebank_core.git.checkout import Checkout, checkout_around, checkout_at, is_checkout_root
from lorebank_core.git.ignore_settings import ignore_settings
from lorebank_core.system.reading import read_text
from lorebank_core.system.real_paths import real_path
from lorebank_core.workspace import names
from lorebank_core.workspace.globs import Globs, compile_globs, compile_ignore_file
from lorebank_core.workspace.prose import is_prose_folder
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.tracked import Tracked, tracked_in

IGNORE_FILE = ".gitignore"


class Verdict(Enum):
    INCLUDED = auto()
    IGNORED = auto()
    """Ignored by git's rules. What git tracks there still counts, and for the owner so does a bank."""
    BUILD_OUTPUT = auto()
    """Named like build output. What git tracks there still counts."""
    THIRD_PARTY = auto()
    REPOSITORY = auto()
    """A clone or a worktree inside the source, which is no part of it."""
    OFF_LIMITS = auto()
    """Excluded, personal, a tool's own, or no note at all."""

    @property
    def is_hidden(self) -> bool:
        """Whether a path is left out only by default, because nothing says that it is wanted."""
        return self in (Verdict.IGNORED, Verdict.BUILD_OUTPUT)


@dataclass(frozen=True)
class _Ignore:
    """The patterns of one ignore file, with the folder that they are relative to."""

    base: str
    file: Path
    globs: Globs
    warning: str | None
    to_source: str
    """For a file that applies from above the source, the path from there down to the source."""
    ignores_case: bool

    def own_path(self, relative: str) -> str:
        """A path in the source, as these patterns see it."""
        path = self.to_source + relative[len(self.base) :]
        return path.lower() if self.ignores_case else path


@dataclass(frozen=True)
class FolderRules:
    """A folder of a source, with the rules in force there."""

    source: Source
    relative: str
    """The folder's path in the source: empty at the root, else ending in a slash."""
    checkout: Checkout | None = None
    in_checkout: str = ""
    """The folder's path from the checkout's root: empty at the root, else ending in a slash."""
    ignores: tuple[_Ignore, ...] = ()
    in_bank: bool = False
    verdict: Verdict = Verdict.INCLUDED
    for_owner: bool = True
    """Whether this is the owner's view, as the index is. Others get nothing git ignores, not even a bank."""
    ignores_case: bool = False
    outside_files: tuple[Path, ...] = ()
    """The files, present or not, that decide here besides the ignore files in the source's own folders."""

    @classmethod
    def root_of(cls, source: Source, *, for_owner: bool = True) -> "FolderRules":
        root = cls(source, "", checkout_around(source.folder), for_owner=for_owner)
        if root.checkout:
            root = root._with_rules_above(root.checkout)
        root = root._with_own_ignores()
        return root._as_bank() if names.is_bank(source.folder) else root

    @property
    def path(self) -> str:
        return os.path.join(self.source.path, *self.relative.split("/")[:-1])

    @property
    def is_open(self) -> bool:
        """Whether anything in the folder could be included."""
        return self.verdict is Verdict.INCLUDED or self.verdict.is_hidden

    @property
    def tracked(self) -> Tracked:
        return tracked_in(self.checkout) if self.checkout else Tracked()

    @property
    def has_tracked_notes(self) -> bool:
        return self.in_checkout in self.tracked.folders_with_notes

    @property
    def warnings(self) -> dict[str, str]:
        """What is wrong with the folder's own ignore files, by their absolute paths."""
        own = (ignore for ignore in self.ignores if ignore.base == self.relative)
        return {str(ignore.file): ignore.warning for ignore in own if ignore.warning}

    def enter(self, name: str) -> "FolderRules":
        """The rules inside a subfolder of an open folder."""
        child = replace(self, relative=f"{self.relative}{name}/", in_checkout=f"{self.in_checkout}{name}/")
        if self._is_off_limits(name, child):
            return replace(child, verdict=Verdict.OFF_LIMITS)
        if names.is_bank_name(name) and self.verdict is not Verdict.BUILD_OUTPUT:
            if self.for_owner:
                return child._with_own_ignores()._as_bank()
            child = replace(child, in_bank=True)
        may_be_third_party = name.lower() in names.THIRD_PARTY_FOLDERS and not self.in_bank
        if may_be_third_party and child.in_checkout in self.tracked.third_party:
            return replace(child, verdict=Verdict.THIRD_PARTY)
        if is_checkout_root(child.path) and (inner := checkout_at(Path(child.path))):
            if inner.superproject():
                child = replace(child, checkout=inner, in_checkout="")
            elif inner.is_worktree or not self.source.with_repositories:
                return replace(child, verdict=Verdict.REPOSITORY)
            child = child._with_settings_of(inner)
        if name.lower() in names.BUILD_FOLDERS and not self.in_bank:
            return replace(child, verdict=Verdict.BUILD_OUTPUT)
        if self.verdict.is_hidden:
            return child
        return (
            replace(child, verdict=Verdict.IGNORED)
            if self.ignores_path(child.relative)
            else child._with_own_ignores()
        )

    def judge(self, name: str) -> Verdict:
        """The verdict on a file in an open folder."""
        return self.judge_place(name) if names.is_note(self.telling_path(name)) else Verdict.OFF_LIMITS

    def telling_path(self, name: str) -> str:
        """A file's path with all the folders that say what it is for."""
        if self.checkout:
            return self.in_checkout + name
        # Whoever names a folder of tests or data as a source wants it served.
        top = self.source.folder.name
        return f"{top}/{self.relative}{name}" if is_prose_folder(top) else self.relative + name

    def judge_place(self, name: str) -> Verdict:
        """The verdict on a file in an open folder, if it were a note."""
        relative = self.relative + name
        if is_excluded(self.source, relative):
            return Verdict.OFF_LIMITS
        verdict = self.verdict
        if verdict is Verdict.INCLUDED and self.ignores_path(relative):
            verdict = Verdict.IGNORED
        if verdict.is_hidden and self.in_checkout + name in self.tracked.notes:
            return Verdict.INCLUDED
        return verdict

    def ignores_path(self, relative: str) -> bool:
        # As in git, the last pattern that matches decides.
        for ignore in reversed(self.ignores):
            if (is_ignored := ignore.globs.last_word_on(ignore.own_path(relative))) is not None:
                return is_ignored
        return False

    def _is_off_limits(self, name: str, child: "FolderRules") -> bool:
        return (
            self.source.loose
            or name.lower() in names.TOOL_FOLDERS
            or (names.is_personal(name) and self._is_top())
            or is_excluded(self.source, child.relative)
            or os.path.exists(os.path.join(child.path, "pyvenv.cfg"))
        )

    def _is_top(self) -> bool:
        folder = Path(self.path)
        return not self.relative or names.is_bank(folder) or is_project(folder)

    def _with_rules_above(self, checkout: Checkout) -> "FolderRules":
        """The source's root, with all that git applies before it gets there."""
        steps = [f"{step}/" for step in Path(os.path.relpath(self.source.folder, checkout.root)).parts]
        rules = replace(self, in_checkout="".join(steps))._with_settings_of(checkout, "".join(steps))
        is_ignored = False
        for depth in range(len(steps)):
            file = checkout.root.joinpath(*steps[:depth], IGNORE_FILE)
            rules = replace(rules, outside_files=(*rules.outside_files, file))
            rules = rules._with_ignores(file, "".join(steps[depth:]))
            is_ignored = is_ignored or rules._ignores_ancestor(len(steps) - depth - 1)
        # Whoever names an ignored folder as a source wants it served.
        return rules._without_whole_folder() if is_ignored else rules

    def _ignores_ancestor(self, levels: int) -> bool:
        """Whether git ignores the source's folder, or the one that is so many levels above it."""
        for ignore in reversed(self.ignores):
            folder = ignore.own_path("").rsplit("/", levels + 1)[0] + "/"
            if (is_ignored := ignore.globs.last_word_on(folder)) is not None:
                return is_ignored
        return False

    def _with_settings_of(self, checkout: Checkout, to_source: str = "") -> "FolderRules":
        settings = ignore_settings(checkout)
        outside_files = (*self.outside_files, *settings.files, *settings.config_files)
        rules = replace(self, ignores_case=settings.ignores_case, outside_files=outside_files)
        for file in settings.files:
            rules = rules._with_ignores(file, to_source)
        return rules

    def _with_own_ignores(self) -> "FolderRules":
        return self._with_ignores(Path(self.path, IGNORE_FILE))

    def _with_ignores(self, file: Path, to_source: str = "") -> "FolderRules":
        try:
            text = read_text(file)
            globs, warning = compile_ignore_file(text.lower() if self.ignores_case else text)
        except FileNotFoundError:
            return self
        except UnreadableFileError as error:
            if not os.path.isfile(file):
                return self  # It is the folder that cannot be read, which the walk reports.
            globs, warning = compile_globs(()), f"{error}; its patterns do not apply"
        if warning and not self.for_owner:
            globs = compile_globs(
                ("*",)
            )  # Nobody can tell what it would hide, so only what git tracks counts.
        ignore = _Ignore(self.relative, file, globs, warning, to_source, self.ignores_case)
        return replace(self, ignores=(*self.ignores, ignore))

    def _without_whole_folder(self) -> "FolderRules":
        """Lifts the patterns that would hide all of this folder; those that name some of its files stay."""
        any_note = f"{self.relative}\N{BULLET}.md"
        kept = tuple(
            replace(ignore, globs=ignore.globs.without_those_matching(ignore.own_path(any_note)))
            for ignore in self.ignores
        )
        return replace(self, ignores=kept)

    def _as_bank(self) -> "FolderRules":
        return replace(self._without_whole_folder(), in_bank=True, verdict=Verdict.INCLUDED)


def is_excluded(source: Source, relative: str) -> bool:
    """Whether a glob matches the path from the source, from DIR, or from any folder between them."""
    if not source.excludes:
        return False
    globs, steps = compile_globs(source.excludes), [f"{step}/" for step in source.prefix.split("/") if step]
    return any(globs.covers("".join(steps[start:]) + relative) for start in range(len(steps) + 1))


def is_project(folder: Path) -> bool:
    return is_checkout_root(folder) or names.bank_directly_in(folder) is not None


class FileFilter:
    """Tells whether a source includes a path. It reads each folder's rules once, so keep it only briefly."""

    def __init__(self, source: Source, *, for_owner: bool = True) -> None:
        self._source = source
        self._for_owner = for_owner
        self._folders: dict[str, FolderRules] = {}

    def includes(self, relative: str) -> bool:
        """Whether a walk of the source would take this path.

        A path through a link counts only if it stays in the source, and its file does not count by itself.
        """
        if (
            not {"", ".", ".."}.isdisjoint(relative.split("/"))
            or self._judge(relative) is not Verdict.INCLUDED
        ):
            return False
        path = os.path.join(self._source.path, *relative.split("/"))
        real = real_path(path)
        if str(real) == path:
            return True
        target = self._source.relative(real)
        return target is not None and self._judge(target).is_hidden and not self.withholds(target)

    def is_note(self, relative: str) -> bool:
        """Whether a file is a note by its name and place, even if the rules leave it out."""
        parent, _, name = relative.rpartition("/")
        if not names.may_be_note(name):
            return False
        folder = self.folder(parent)
        return names.is_note(folder.telling_path(relative.removeprefix(folder.relative)))

    def withholds(self, relative: str) -> bool:
        """Whether git ignores a file or a folder, so that even its name is for the owner alone."""
        if self._for_owner:
            return False
        relative = relative.removesuffix("/")
        parent, _, name = relative.rpartition("/")
        above = self.folder(parent)
        path, tracked = above.in_checkout + name, above.tracked
        if not relative or path in tracked.notes or f"{path}/" in tracked.folders_with_notes:
            return False
        is_folder = os.path.isdir(self._source.folder / relative)
        return above.verdict is Verdict.IGNORED or above.ignores_path(
            f"{relative}/" if is_folder else relative
        )

    def deciding_paths(self, relative: str) -> set[str]:
        """The folders and files whose change could leave an included file out. None at all behind a link."""
        path = os.path.join(self._source.path, *relative.split("/"))
        if os.path.realpath(path) != path:
            return set()
        steps, paths = relative.split("/"), set()
        for depth in range(len(steps)):
            rules = self.folder("/".join(steps[:depth]))
            paths |= {
                rules.path,
                *(str(ignore.file) for ignore in rules.ignores),
                *map(str, rules.outside_files),
            }
            if checkout := rules.checkout:
                paths.add(str(checkout.git_folder / "index"))
        return paths

    def folder(self, relative: str) -> FolderRules:
        """The rules of a folder, or of the one above it that nothing in can count."""
        if relative not in self._folders:
            if relative:
                parent, _, name = relative.rpartition("/")
                above = self.folder(parent)
                self._folders[relative] = above.enter(name) if above.is_open else above
            else:
                self._folders[relative] = FolderRules.root_of(self._source, for_owner=self._for_owner)
        return self._folders[relative]

    def _judge(self, relative: str) -> Verdict:
        parent, _, name = relative.rpartition("/")
        folder = self.folder(parent)
        return folder.judge(name) if folder.is_open else folder.verdict


def is_included(source: Source, relative: str) -> bool:
    return FileFilter(source).includes(relative)
