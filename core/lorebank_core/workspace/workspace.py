"""This process's sources and their projects, and the way between clients' paths and ours."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from lorebank_core.errors import InvalidInputError
from lorebank_core.git.checkout import checkout_around
from lorebank_core.settings import Settings
from lorebank_core.system.real_paths import real_path
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call, Layout, in_project
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project
from lorebank_core.workspace.host_paths import HostPath
from lorebank_core.workspace.names import BANK_FOLDERS
from lorebank_core.workspace.project_names import find_by_name
from lorebank_core.workspace.registry import ProjectRegistry, choices_among
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source


@dataclass(frozen=True)
class ResolvedPath:
    source: Source
    path: Path
    """The local path: in the source's project folder, unless the client's path climbs out with `..`."""


class Workspace:
    """The sources and projects that each caller may see, and the mapping between its paths and ours."""

    def __init__(self, settings: Settings, registry: ProjectRegistry, sources: SourceSet) -> None:
        self.registry = registry
        self.source_set = sources
        self._host_roots = [_host_root(pair, settings) for pair in settings.host_root]

    def layout_of(self, call: Call) -> Layout:
        return call.layout or self.registry.layout()

    def sources(
        self, caller: Caller, project: Project | None = None, layout: Layout | None = None
    ) -> list[Source]:
        """The sources of a project and its parts, or all that the caller may see, in every checkout."""
        if project is None and caller.projects is None:
            return self.source_set.current
        layout = layout or self.registry.layout()
        return [
            source
            for source in self.source_set.current
            if (owner := layout.owners.get(source.id))
            and caller.may_know(owner.id)
            and (project is None or project.id in (owner.id, layout.parents.get(owner.id)))
        ]

    def sources_of(self, call: Call) -> list[Source]:
        """The sources that a call covers, each in one checkout. Global and unassigned scopes have none."""
        layout = self.layout_of(call)
        projects = [None] if call.covers_all else call.projects
        sources = list(dict.fromkeys(s for each in projects for s in self.sources(call.caller, each, layout)))
        groups = self.source_set.groups
        if len({groups.get(source.id, source.id) for source in sources}) == len(sources):
            return sources
        return one_checkout_each(sources, groups, layout.owners, call)

    def main_source(self, call: Call, project_id: str) -> Source | None:
        """The source whose code a project's records are about: best, one in the caller's own checkout."""
        project = self.layout_of(call).projects.get(project_id) or self.registry.find(project_id)
        sources = self.sources_of(in_project(call, project)) if project else []
        if len(sources) < 2:
            return next(iter(sources), None)
        checkouts = {source: checkout_around(source.folder) for source in sources}

        def suitability(source: Source) -> tuple[bool, bool]:
            checkout = checkouts[source]
            return bool(checkout and str(checkout.root) == call.checkout), checkout is not None

        return max(sources, key=suitability)

    def projects(self, caller: Caller) -> list[Project]:
        return [project for project in self.registry.projects() if caller.may_know(project.id)]

    def choices(self, caller: Caller) -> str:
        return choices_among(self.projects(caller))

    def project_of(self, source: Source) -> Project | None:
        return self.registry.projects_by_source().get(source.id)

    def find(self, caller: Caller, name: str) -> Project | None:
        """The project that a name plainly means. One that the caller may not know of does not exist."""
        return find_by_name(self.registry, caller, name)

    def locate(self, caller: Caller, text: str) -> ResolvedPath | None:
        """Maps an absolute path: by a host root, else as it stands, else by a project's name in it."""
        path = HostPath.parse(text)
        if not path.anchor:
            return None
        for local in self.local_paths(path):
            if resolved := self.source_holding(local):
                return resolved if resolved.source in self.sources(caller) else None
            if any(local.is_relative_to(each.folder) for each in self.source_set.directories):
                return None  # It is in DIR, so it is not another machine's name for anything.
        return self.locate_by_name(caller, path)

    def local_paths(self, path: HostPath) -> Iterator[Path]:
        """What a client's path may be on this machine, the likeliest first."""
        for host, mount in self._host_roots:
            if (rest := path.below(host)) is not None:
                yield mount.joinpath(*rest)
        if local := local_path(path):
            yield local
            yield real_path(local)

    def source_holding(self, path: Path) -> ResolvedPath | None:
        """The innermost source whose project's folder holds a path, whoever may see it."""
        holders = [
            source
            for source in self.source_set.current
            if path.is_relative_to(source.project_folder) and self._may_hold(source, path)
        ]
        if not holders:
            return None
        return ResolvedPath(
            max(holders, key=lambda each: (path.is_relative_to(each.folder), len(each.path))), path
        )

    def through_link(self, caller: Caller, resolved: ResolvedPath) -> ResolvedPath:
        """Where a link out of a source leads, if that is in another that the caller may see."""
        real = real_path(resolved.path)
        target = self.source_holding(real) if resolved.source.relative(real) is None else None
        is_served = target is not None and target.source.relative(real) is not None
        return target if target and is_served and target.source in self.sources(caller) else resolved

    def behind_bank_links(self, caller: Caller, project: Project, layout: Layout) -> list[Project]:
        """The other projects that hold a project's bank, where that is a link."""
        links = [
            ResolvedPath(source, source.folder / name)
            for source in self.sources(caller, project, layout)
            for name in BANK_FOLDERS
            if os.path.islink(os.path.join(source.path, name))
        ]
        targets = (self.project_of(self.through_link(caller, link).source) for link in links)
        return [each for each in targets if each and each.id != project.id]

    def in_client_checkout(self, call: Call, text: str) -> ResolvedPath | None:
        """Maps a path in a client's checkout on another machine to the checkout that is served here."""
        folder, path = call.caller.folder, HostPath.parse(text)
        rest = path.below(HostPath.parse(folder.root)) if folder and folder.root else None
        if rest is None or not call.project or not (call.folder_scope == call.scope or call.branch):
            return None
        candidates = [
            ResolvedPath(source, source.project_folder.joinpath(*rest)) for source in self.sources_of(call)
        ]
        return next((each for each in candidates if each.path.is_relative_to(each.source.folder)), None)

    def _may_hold(self, source: Source, path: Path) -> bool:
        """Loose files, and a bank that lies among projects, do not stand for what is in those projects."""
        if not source.loose and (
            path.is_relative_to(source.folder) or source.found_in != str(source.project_folder)
        ):
            return True
        return source.project_folder in (path, path.parent)

    def client_path(self, caller: Caller, source: Source, relative: str = "") -> str:
        """A file's path as the caller knows it."""
        text = self._on_host(caller, source, relative)
        # A line break in a name would let it pass for the next line of a reply; an address opens as well.
        return text if text.splitlines() == [text] else f"file://{quote(text)}"

    def _on_host(self, caller: Caller, source: Source, relative: str) -> str:
        if not self._host_roots and source.id not in caller.host_folders:
            return os.path.join(source.path, *filter(None, relative.split("/")))
        path = source.folder / relative
        for host, mount in self._host_roots:
            if path.is_relative_to(mount):
                return str(host.joined(*path.relative_to(mount).parts))
        if learnt := caller.host_folders.get(source.id):
            return str(HostPath.parse(learnt).joined(*path.relative_to(source.project_folder).parts))
        return str(path)

    def locate_by_name(self, caller: Caller, path: HostPath) -> ResolvedPath | None:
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
                if fold_name(part) not in known_as or (source.loose and len(rest) > 1):
                    continue
                # A folder that exists here is not the host's name for one of ours.
                if not exists_here(HostPath(path.anchor, path.parts[:at])):
                    # In /code/api/src/shop/x.ts the project is the one that has the rest of the path.
                    has_whole_rest = bool(rest) and os.path.exists(folder.joinpath(*rest))
                    has_first_step = not rest or os.path.exists(folder / rest[0])
                    is_own_name = fold_name(part) == folder_name
                    likelihood = (has_whole_rest, has_first_step, is_own_name, -at, not source.worktree_of)
                    guesses.append((likelihood, source, at))
        if not guesses:
            return None
        _, source, at = max(guesses, key=lambda guess: guess[0])
        if ".." not in path.parts:
            caller.host_folders[source.id] = str(HostPath(path.anchor, path.parts[:at]))
        return ResolvedPath(source, source.project_folder.joinpath(*path.parts[at:]))


def local_path(path: HostPath) -> Path | None:
    """The path as this machine would read it, if it is of this machine's kind."""
    return Path(os.path.expanduser(str(path))) if path.is_windows == (os.name == "nt") else None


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
    return root, real_path(mount)


def one_checkout_each(
    sources: list[Source], groups: dict[str, str], owners: dict[str, Project], call: Call
) -> list[Source]:
    """Keeps one checkout of each source: the call's own, else one on its branch, else the main one."""
    twins: dict[tuple[Project | None, str], list[Source]] = {}
    for source in sources:
        twins.setdefault((owners.get(source.id), groups.get(source.id, source.id)), []).append(source)
    return [
        each[0] if len(each) == 1 else max(each, key=partial(_suitability, call, project))
        for (project, _), each in twins.items()
    ]


def _suitability(call: Call, project: Project | None, source: Source) -> tuple[bool, ...]:
    checkout = checkout_around(source.folder)
    if checkout is None:
        return ()
    branch = checkout.branch()
    return (
        str(checkout.root) == call.checkout,
        branch is not None and branch == call.branch,
        not checkout.is_worktree,
        project is not None and fold_name(checkout.root.name) == fold_name(project.name),
        branch in ("main", "master"),
    )
