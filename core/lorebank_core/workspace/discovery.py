"""Discovering sources in the folders that the settings name."""

import os
import posixpath
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from lorebank_core.git.checkout import Checkout, checkout_around, checkout_at, project_checkout_around
from lorebank_core.git.mirror_state import OWN_FOLDER
from lorebank_core.settings import Settings
from lorebank_core.system.real_paths import real_path
from lorebank_core.values.status import SkippedPath
from lorebank_core.workspace import names, skipped
from lorebank_core.workspace.globs import compile_globs
from lorebank_core.workspace.rules import FileFilter, FolderRules, Verdict, is_project
from lorebank_core.workspace.sources import Source
from lorebank_core.workspace.tracked import Tracked
from lorebank_core.workspace.walk import has_files

# Enough for host/owner/repository. Within a repository, a deeper search would slow every start.
_DEPTH_IN_PLAIN_FOLDER = 3
_DEPTH_IN_REPOSITORY = 1

StaysApart = Callable[[Path], bool]
"""Tells whether DIR must remain a folder of projects, however it looks now."""


def discover_sources(
    settings: Settings, working_directory: Path | None, stays_apart: StaysApart = lambda _: False
) -> list[Source]:
    """The sources in the settings' folders; with none, the repository around the working directory."""
    excludes = tuple(settings.exclude)
    compile_globs(excludes)  # Refuses bad ones now, and not in the indexer's thread.
    sources = [source for folder in settings.source_path for source in _named(folder, excludes)]
    if settings.directory:
        found = _sources_in(Source.at(settings.directory, excludes), stays_apart)
        sources += [replace(each, found_in=str(real_path(settings.directory))) for each in found]
    elif settings.git_remote:
        found = _sources_in(Source.at(settings.mirror_folder, excludes), lambda _: True)
        sources += [replace(each, found_in=str(real_path(settings.mirror_folder))) for each in found]
    elif not sources and working_directory and (checkout := project_checkout_around(working_directory)):
        sources += _with_inner_checkouts(Source.at(checkout.root, excludes), "", _DEPTH_IN_REPOSITORY)
    return list({source.id: _noting_worktree(source) for source in sources}.values())


def client_checkout_sources(served: list[Source], folder: Path) -> list[Source]:
    """The sources of a client's own checkout, if that is not served but another of its repository is."""
    checkout = project_checkout_around(folder)
    if checkout is None or any(source.folder.is_relative_to(checkout.root) for source in served):
        return []
    if any(_bars(source, checkout.root) for source in served):
        return []
    remote, twins = checkout.remote(), dict[Path, Source]()
    for source in served:
        other = checkout_around(source.folder)
        if other and (other.common_folder == checkout.common_folder or (remote and other.remote() == remote)):
            twin = checkout.root / source.folder.relative_to(other.root)
            if os.path.isdir(twin):
                twins.setdefault(
                    twin, Source.at(twin, source.excludes, loose=source.loose, prefix=source.prefix)
                )
    return [_noting_worktree(source) for source in twins.values()]


def passed_over_in(directory: Source) -> list[SkippedPath]:
    """The folders in a folder of projects that are no project, though they might be taken for one."""
    top, found = FolderRules.root_of(replace(directory, loose=False)), []
    for entry in _subfolders(directory.folder, with_links=True):
        folder = top.enter(entry.name)
        if folder.verdict is Verdict.OFF_LIMITS:
            continue
        if entry.is_symlink():
            found.append(skipped.link_out(entry.path))
        elif not _is_served(top, folder) and has_files(Source.at(Path(entry.path))):
            found.append(skipped.by_rule(entry.path, folder.verdict, Tracked()))
    if looks_like_one_project(directory.folder):
        reason = "it looks like one project now, but its folders stay the projects that they were"
        found.append(SkippedPath(directory.path, reason, "To serve it as one, give it with --source-path."))
    return found


def looks_like_one_project(folder: Path) -> bool:
    if os.path.isdir(folder / OWN_FOLDER):
        return False  # Whatever its clones are called.
    if checkout := checkout_at(folder):
        return not checkout.is_bare
    if names.is_bank(folder) or names.bank_directly_in(folder) or os.path.isdir(folder / names.VAULT_MARKER):
        return True
    # With docs/memory-bank, `docs` may as well be one of several projects.
    bank = names.bank_in(folder)
    others = (Path(entry.path) for entry in _subfolders(folder))
    return bank is not None and not any(
        is_project(other) for other in others if not bank.is_relative_to(other)
    )


def _named(folder: Path, excludes: tuple[str, ...]) -> list[Source]:
    """Returns the sources for a folder that the user names as one project: itself and its worktrees."""
    source = Source.at(folder, excludes)
    if any(not each.is_worktree for each in _checkouts_below(source, _depth_for(source))):
        source = Source.at(folder, excludes, with_repositories=True)
    return [source, *_inner_worktrees(source)]


def _sources_in(whole: Source, stays_apart: StaysApart) -> list[Source]:
    """Returns the sources for DIR: DIR as one project, or else each project in it and its loose files."""
    if looks_like_one_project(whole.folder) and not stays_apart(whole.folder):
        return _with_inner_checkouts(whole, "", _DEPTH_IN_PLAIN_FOLDER - 1)
    if not (os.path.isdir(whole.path) and os.access(whole.path, os.R_OK)):
        return [whole]  # Its scan will say what is wrong.
    top, sources = FolderRules.root_of(whole), []
    for entry in _subfolders(whole.folder):
        if _is_served(top, top.enter(entry.name)) and not _is_git_folder(Path(entry.path)):
            child = Source.at(Path(entry.path), whole.excludes, prefix=entry.name)
            sources += _with_inner_checkouts(child, entry.name, _depth_for(child))
    return [*sources, Source.at(whole.folder, whole.excludes, loose=True)]


def _with_inner_checkouts(source: Source, prefix: str, depth: int) -> list[Source]:
    """Returns sources for a folder and its checkouts. A folder that only groups them (`owner/`) gets none."""
    inner = []
    for checkout in _checkouts_below(source, depth):
        path = posixpath.join(prefix, source.relative(checkout.root) or "")
        inner += _with_inner_checkouts(
            Source.at(checkout.root, source.excludes, prefix=path), path, _DEPTH_IN_REPOSITORY
        )
    own = checkout_at(source.folder)
    is_checkout = own is not None and not own.is_bare
    if inner and not is_checkout and not has_files(source):
        return inner
    found = {each.path for each in inner}
    return [source, *inner, *(each for each in _inner_worktrees(source) if each.path not in found)]


def _checkouts_below(source: Source, depth: int) -> list[Checkout]:
    """The clones and worktrees a few folders down that the source's rules do not leave out."""
    files, found, level = FileFilter(source), [], [source.path]
    for _ in range(depth):
        paths = [
            entry.path
            for folder in level
            for entry in _subfolders(Path(folder))
            if entry.name.lower() not in names.TOOL_FOLDERS
        ]
        level = []
        for path in paths:
            if checkout := checkout_at(Path(path)):
                parent, _, name = (source.relative(Path(path)) or "").rpartition("/")
                above = files.folder(parent)
                folder = above.enter(name) if above.verdict is Verdict.INCLUDED else above
                if folder.verdict is Verdict.REPOSITORY and _is_served(above, folder):
                    found.append(checkout)
            elif os.path.basename(path).lower() not in names.BUILD_FOLDERS:
                level.append(path)
    return found


def _inner_worktrees(source: Source) -> list[Source]:
    """The worktrees within a checkout's own folder, ignored or not. They have its exclusions."""
    checkout = checkout_at(source.folder)
    roots = checkout.inner_worktrees() if checkout else []
    return [
        Source.at(root, source.excludes, prefix=source.prefix) for root in roots if not _bars(source, root)
    ]


def _bars(source: Source, folder: Path) -> bool:
    """Whether a folder lies in a part of a source that is excluded or personal."""
    relative = source.relative(folder)
    return (
        bool(relative)
        and FileFilter(replace(source, loose=False)).folder(relative or "").verdict is Verdict.OFF_LIMITS
    )


def _is_served(parent: FolderRules, folder: FolderRules) -> bool:
    if folder.verdict is Verdict.REPOSITORY:
        return parent.verdict is Verdict.INCLUDED and not parent.ignores_path(folder.relative)
    return folder.verdict is Verdict.INCLUDED


def _depth_for(source: Source) -> int:
    checkout = checkout_at(source.folder)
    return _DEPTH_IN_REPOSITORY if checkout and not checkout.is_bare else _DEPTH_IN_PLAIN_FOLDER


def _is_git_folder(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))


def _noting_worktree(source: Source) -> Source:
    checkout = checkout_around(source.folder)
    return (
        replace(source, worktree_of=str(checkout.common_folder))
        if checkout and checkout.is_worktree
        else source
    )


def _subfolders(folder: Path, *, with_links: bool = False) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            found = [
                each
                for each in entries
                if each.is_dir(follow_symlinks=False) or (with_links and os.path.isdir(each))
            ]
    except OSError:
        return []
    return sorted((each for each in found if names.is_nameable(each.name)), key=lambda each: each.name)
