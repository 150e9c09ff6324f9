"""Finding the project that a name means, however it is spelt."""

import difflib
import re

from lorebank_core.git.remotes import plain_remote
from lorebank_core.text import fold_name
from lorebank_core.values.caller import Caller
from lorebank_core.values.projects import Project
from lorebank_core.workspace.identity import remote_in
from lorebank_core.workspace.registry import ProjectRegistry

_SEPARATORS = re.compile(r"[-_.\s]+")


def find_by_name(registry: ProjectRegistry, caller: Caller, name: str) -> Project | None:
    """The project with this name, alias or id; else the one that it plainly stands for.

    That may be by another spelling (`Web Shop`), by a folder's name, or by a remote (`acme/web-shop`).
    """
    project = registry.find(name)
    if project and caller.may_know(project.id):
        return project
    visible = [each for each in registry.projects() if caller.may_know(each.id)]
    address = plain_remote(name).lower()
    if "/" not in address:
        return _only(_spelt_like(registry, visible, name))
    remotes = {each: [remote_in(key).lower() for key in registry.remotes_of(each.id)] for each in visible}
    by_remote = [
        each for each in visible if any(f"/{remote}".endswith(f"/{address}") for remote in remotes[each])
    ]
    # A project with another remote is another owner's.
    return _only(
        by_remote
        or [each for each in _spelt_like(registry, visible, address.rpartition("/")[2]) if not remotes[each]]
    )


def similar_names(projects: list[Project], name: str) -> list[str]:
    """The names of the few projects that a new name may be a slip for."""
    by_key = {_spelling_key(project.name): project.name for project in projects}
    return [
        by_key[key]
        for key in difflib.get_close_matches(_spelling_key(name.rpartition("/")[2]), by_key, cutoff=0.7)
    ]


def _spelt_like(registry: ProjectRegistry, projects: list[Project], name: str) -> list[Project]:
    key = _spelling_key(name)
    if named := [each for each in projects if key in map(_spelling_key, (each.name, *each.aliases))]:
        return named
    with_folder = {
        each.project.id
        for each in registry.sources()
        if _spelling_key(each.source.project_folder.name) == key
    }
    return [each for each in projects if each.id in with_folder]


def _spelling_key(name: str) -> str:
    return _SEPARATORS.sub("", fold_name(name))


def _only(projects: list[Project]) -> Project | None:
    return Project(projects[0].id, projects[0].name) if len(projects) == 1 else None
