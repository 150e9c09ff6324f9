"""The sources that this process has, as folders come and go."""

import os
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from lorebank_core.settings import Settings
from lorebank_core.store.sources import SourceTable
from lorebank_core.system.real_paths import real_path
from lorebank_core.workspace import names
from lorebank_core.workspace.discovery import StaysApart, client_checkout_sources, discover_sources
from lorebank_core.workspace.identity import checkout_group
from lorebank_core.workspace.sources import Source

Discover = Callable[[], list[Source]]


class SourceSet:
    """The current sources. `refresh` discovers them again, and passes those that exist to `on_found`."""

    def __init__(
        self,
        discover: Discover,
        on_found: Callable[[list[Source]], None] | None = None,
        stored: SourceTable | None = None,
    ) -> None:
        self._stored = stored
        self._present: set[str] = set()
        self._discover = discover
        self._on_found = on_found
        self._lock = threading.RLock()
        self._client_folders: list[Path] = []
        self._discover_at: Callable[[Path], list[Source]] = lambda _: []
        self.current: list[Source] = []
        self.groups: dict[str, str] = {}
        """Maps a source's id to a key that it shares with the same folder in other checkouts."""
        self.directories: list[Source] = []
        """The loose files of each folder in which a new subfolder is a new source, even if there are none."""
        self.on_added: Callable[[], None] = lambda: None
        """Called when a client's folder has brought a new source."""
        self.refresh()

    @classmethod
    def from_settings(
        cls,
        settings: Settings,
        on_found: Callable[[list[Source]], None] | None = None,
        stays_apart: StaysApart = lambda _: False,
        started_in: str | None = None,
        stored: SourceTable | None = None,
    ) -> "SourceSet":
        sources = cls(
            lambda: discover_sources(settings, Path(started_in) if started_in else None, stays_apart),
            on_found,
            stored,
        )
        if not (settings.directory or settings.source_path):
            # VS Code starts a user's servers in the home folder, and only its roots tell where it works.
            sources._discover_at = lambda root: discover_sources(settings, root, stays_apart)
        return sources

    @property
    def parents(self) -> list[Path]:
        """The folders to watch for new sources: DIR, and those in it that only group repositories."""
        served = {source.path for source in self.current if not source.loose}
        groups = {
            folder
            for source in self.current
            for folder in source.folder.parents
            if source.found_in
            and folder.is_relative_to(source.found_in)
            and not any(str(each) in served for each in (folder, *folder.parents))
        }
        return sorted(groups | {source.folder for source in self.directories})

    def follow_client(self, folder: Path) -> None:
        """Also serves a local client's checkout, if its repository is served or no folder was given."""
        with self._lock:
            if folder in self._client_folders:
                return
            self._client_folders.append(folder)
            before = self.current
            if self.refresh() != before:
                self.on_added()

    def would_grow_by(self, folder: Path) -> bool:
        """Whether `follow_client` would add a source."""
        with self._lock:
            return folder not in self._client_folders and bool(
                self._brought_by(folder, self.current + self.directories)
            )

    def refresh(self) -> list[Source]:
        with self._lock:
            discovered = self._discover()
            for folder in self._client_folders:
                discovered = discovered + self._brought_by(folder, discovered)
            known = {source.id: source for source in self.current}
            discovered = [_still_a_worktree(source, known.get(source.id)) for source in discovered]
            discovered = [source for source in discovered if not source.is_removed_worktree]
            self.directories = [source for source in discovered if source.loose]
            found = [
                source
                for source in discovered
                if not source.loose or source in self.current or _has_notes(source)
            ]
            paths = {source.path for source in discovered}
            # A folder that has vanished is still ours, so that its absence gets reported.
            vanished = [
                source
                for source in self.current
                if source.path not in paths
                and not os.path.exists(source.path)
                and not source.is_removed_worktree
            ]
            present = [source for source in found if os.path.isdir(source.path)]
            forgotten = self._still_forgotten(present)
            found = [source for source in found if source.id not in forgotten]
            vanished = [source for source in vanished if source.id not in forgotten]
            if self._on_found:
                self._on_found([source for source in present if source.id not in forgotten])
            self.groups = {source.id: checkout_group(source) for source in found}
            self.current = found + vanished
            return self.current

    def _still_forgotten(self, present: list[Source]) -> Collection[str]:
        """Returns the forgotten source ids. They stay out while this process runs, unless found anew."""
        if self._stored is None:
            return ()
        ids = {source.id for source in present}
        self._stored.readmit(ids - self._present)
        self._present = ids
        return self._stored.forgotten()

    def _brought_by(self, folder: Path, served: list[Source]) -> list[Source]:
        folder = real_path(folder)
        twins = client_checkout_sources(served, folder)
        if any(folder.is_relative_to(source.folder) for source in served + twins):
            return twins
        taken = {source.path for source in served + twins}
        return twins + [each for each in self._discover_at(folder) if each.path not in taken]


def _still_a_worktree(source: Source, before: Source | None) -> Source:
    """Keeps a worktree from passing for a plain folder while git deletes it, which removes `.git` first."""
    if before and before.worktree_of and not source.worktree_of and not os.path.isdir(source.folder / ".git"):
        return before
    return source


def _has_notes(source: Source) -> bool:
    return any(names.is_note(name) for name in names.names_in(source.folder))
