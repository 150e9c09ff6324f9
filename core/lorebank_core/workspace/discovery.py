"""Discovering sources in the folders that the settings name."""

import os
from pathlib import Path

from lorebank_core.settings import Settings
from lorebank_core.workspace import names
from lorebank_core.workspace.git import repository_around
from lorebank_core.workspace.rules import FolderRules, is_project
from lorebank_core.workspace.sources import Source


def discover_sources(settings: Settings, working_directory: Path | None) -> list[Source]:
    excludes = tuple(settings.exclude)
    sources = [Source.at(folder, excludes) for folder in settings.source_path]
    if settings.directory:
        sources += _sources_in(settings.directory, excludes)
    elif not sources and working_directory:
        repository = repository_around(working_directory)
        # People keep their dotfiles in git; that does not make the home folder a project.
        if repository and not Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(repository):
            sources.append(Source.at(repository, excludes))
    return list({source.id: source for source in sources}.values())


def _sources_in(directory: Path, excludes: tuple[str, ...]) -> list[Source]:
    """Returns a project or a bank as one source; for any other folder, each subfolder and the loose files."""
    whole = Source.at(directory, excludes)
    if is_project(whole.folder) or names.is_bank(whole.folder):
        return [whole]
    try:
        entries = sorted(os.scandir(whole.folder), key=lambda entry: entry.name)
    except OSError:
        return [whole]  # Its scan will say what is wrong.
    top = FolderRules.root_of(whole)
    sources = [
        Source.at(Path(entry.path), excludes, prefix=entry.name)
        for entry in entries
        if entry.is_dir(follow_symlinks=False) and is_nameable(entry.name) and _is_included(top, entry.name)
    ]
    return [*sources, Source.at(whole.folder, excludes, loose=True)]


def _is_included(top: FolderRules, name: str) -> bool:
    folder = top.enter(name)
    return folder is not None and not folder.ignored


def is_nameable(name: str) -> bool:
    """Whether a file name is valid Unicode, and so can be stored and sent to a client."""
    return name.encode(errors="replace").decode() == name
