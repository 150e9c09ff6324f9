"""This process's sources and their projects, and the way between clients' paths and ours."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.registry import ProjectRegistry, choices_among
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source


@dataclass(frozen=True)
class ResolvedPath:
    """Where a client's path is on this machine."""

    source: Source
    path: Path
    """Inside the source's project folder, unless the client's path climbs out with `..`."""


class Workspace:
    """The sources and projects that each caller may see, and the mapping between its paths and ours."""

    def __init__(self, settings: Settings, registry: ProjectRegistry, sources: SourceSet) -> None:
        self.registry = registry
        self.source_set = sources
        self._host_roots = [_host_root(pair, settings) for pair in settings.host_root]

    def sources(self, caller: Caller, project: Project | None = None) -> list[Source]:
        """One project's sources, or all that the caller may see."""
        if project is None and caller.projects is None:
            return self.source_set.current
        owners = self.registry.projects_by_source()
        return [
            source
            for source in self.source_set.current
            if (owner := owners.get(source.id))
            and caller.may_know(owner.id)
            and (project is None or owner.id == project.id)
        ]

    def sources_of(self, call: Call) -> list[Source]:
        """The sources that a call covers. The global scope and unassigned records have none."""
        if call.scope and not call.project:
            return []
        return self.sources(call.caller, call.project)

    def projects(self, caller: Caller) -> list[Project]:
        return [project for project in self.registry.projects() if caller.may_know(project.id)]

    def choices(self, caller: Caller) -> str:
        return choices_among(self.projects(caller))

    def project_of(self, source: Source) -> Project | None:
        return self.registry.projects_by_source().get(source.id)

    def find(self, caller: Caller, name: str) -> Project | None:
        """The project with this name, alias or path. One that the caller may not know of does not exist."""
        project = self.registry.find(name)
        if not (project and caller.may_know(project.id)):
            resolved = self.locate(caller, name)
            project = (
                self.project_of(resolved.source) if resolved else self.registry.find(project_name_in(name))
            )
        return project if project and caller.may_know(project.id) else None

    def locate(self, caller: Caller, text: str) -> ResolvedPath | None:
        """Maps an absolute path: as it stands, else by a host root, else by a project's name in it."""
        path = HostPath.parse(text)
        if not path.anchor:
            return None
        sources = self.sources(caller)
        for host, mount in self._host_roots:
            rest = path.below(host)
            if rest is not None and (resolved := _in_source(sources, mount.joinpath(*rest))):
                return resolved
        local = local_path(path)
        if local and (
            resolved := _in_source(sources, local) or _in_source(sources, Path(os.path.realpath(local)))
        ):
            return resolved
        return self._by_name(caller, path)

    def client_path(self, caller: Caller, source: Source, relative: str = "") -> str:
        """A file's path as the caller knows it."""
        text = self._on_host(caller, source, relative)
        # A line break in a name would let it pass for the next line of a reply; an address opens as well.
        return text if text.splitlines() == [text] else f"file://{quote(text)}"

    def _on_host(self, caller: Caller, source: Source, relative: str) -> str:
        path = source.folder / relative
        for host, mount in self._host_roots:
            if path.is_relative_to(mount):
                return str(host.joined(*path.relative_to(mount).parts))
        if learnt := caller.host_folders.get(source.id):
            return str(HostPath.parse(learnt).joined(*path.relative_to(source.project_folder).parts))
        return str(path)

    def _by_name(self, caller: Caller, path: HostPath) -> ResolvedPath | None:
        """Maps a path of another machine by the project's name in it, and remembers that machine's folder."""
        owners = self.registry.projects_by_source()
        names_by_project = {
            project.id: {fold_name(name) for name in (project.name, *project.aliases)}
            for project in self.registry.projects()
        }
        guesses = []
        for source in self.sources(caller):
            folder, folder_name = source.project_folder, fold_name(source.project_folder.name)
            known_as = {folder_name}
            if source.id in owners:
                known_as |= names_by_project.get(owners[source.id].id, set())
            for at, part in enumerate(path.parts, start=1):
                rest = path.parts[at:]
                if fold_name(part) in known_as and not (source.loose and len(rest) > 1):
                    # In /code/api/src/shop/x.ts the project is the one that has the rest of the path.
                    has_whole_rest = bool(rest) and os.path.exists(folder.joinpath(*rest))
                    has_first_step = not rest or os.path.exists(folder / rest[0])
                    likelihood = (has_whole_rest, has_first_step, fold_name(part) == folder_name, -at)
                    guesses.append((likelihood, source, at))
        if not guesses:
            return None
        _, source, at = max(guesses, key=lambda guess: guess[0])
        host_folder = HostPath(path.anchor, path.parts[:at])
        # A folder that exists here is another checkout, not the host's name for this one.
        if not exists_here(host_folder) and ".." not in path.parts:
            caller.host_folders[source.id] = str(host_folder)
        return ResolvedPath(source, source.project_folder.joinpath(*path.parts[at:]))


def _in_source(sources: list[Source], path: Path) -> ResolvedPath | None:
    holders = [
        source
        for source in sources
        if path.is_relative_to(source.project_folder)
        and not (source.loose and len(path.parts) > len(source.folder.parts) + 1)
    ]
    if not holders:
        return None
    return ResolvedPath(max(holders, key=lambda s: (path.is_relative_to(s.folder), len(s.path))), path)


def project_name_in(text: str) -> str:
    """The project's name in a name or a path. Agents give a project's folder as often as its name."""
    path = HostPath.parse(text)
    return path.parts[-1] if path.anchor and path.parts else text


def local_path(path: HostPath) -> Path | None:
    """The path as this machine would read it, if it is of this machine's kind."""
    return Path(str(path)) if path.is_windows == (os.name == "nt") else None


def exists_here(path: HostPath) -> bool:
    local = local_path(path)
    return local is not None and os.path.lexists(local)


def _host_root(setting: str, settings: Settings) -> tuple[HostPath, Path]:
    host, paired, mount = setting.rpartition("=")
    if not paired:
        folders = [settings.directory] if settings.directory else settings.source_path
        host, mount = setting, str(folders[0]) if len(folders) == 1 else ""
    root = HostPath.parse(host)
    if not root.anchor or not mount:
        raise InvalidInputError(
            f"--host-root {setting!r} must be the absolute path of DIR on the clients' machine, "
            "or a pair such as /Users/ann/code=/projects."
        )
    return root, Path(os.path.realpath(mount))
