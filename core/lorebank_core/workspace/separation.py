"""Parting sources from their project."""

from collections.abc import Sequence

from lorebank_core.store.store import Store
from lorebank_core.values.projects import Project
from lorebank_core.workspace.identity import folder_key, identity_of
from lorebank_core.workspace.registry import KnownSource, ProjectRegistry


def separate(store: Store, project: Project, leaving: Sequence[KnownSource], name: str) -> Project:
    """Makes a project of some of another's sources. The records and the tokens stay with the old one."""
    registry, table = ProjectRegistry(store), store.projects
    with store.write():
        own = [each for each in registry.sources() if each.project.id == project.id]
        # The places where their repositories were before a rename go with them.
        leaving = with_same_repository(leaving, own)
        staying = [each for each in own if each not in leaving and each.source.may_exist()]
        table.remove_alias(project, name)
        # A token may have been made for that name ahead of its folder.
        namesake = registry.find(name)
        new = (
            namesake
            if namesake and namesake.id != project.id and not registry.keys_of(namesake.id)
            else registry.create(name)
        )
        table.set_origin(new.id, project.id, is_part=False)
        keys = {key for each in leaving for key in _keys_of(each)} - {
            key for each in staying for key in _keys_of(each)
        }
        table.add_identity_keys(
            new.id, [key for key in keys if table.owner_of_key(key) in (project.id, None)], take_over=True
        )
        for each in leaving:
            store.sources.move(each.source.id, new.id)
    return new


def with_same_repository(chosen: Sequence[KnownSource], among: Sequence[KnownSource]) -> list[KnownSource]:
    """Some sources, and the other checkouts of their repositories."""
    repositories = set(map(repository_of, chosen)) - {""}
    return [each for each in among if each in chosen or repository_of(each) in repositories]


def _keys_of(known: KnownSource) -> list[str]:
    identity = identity_of(known.source.project_folder) if known.source.is_here() else known.identity
    return [folder_key(known.source), *(identity.keys if identity else ())]


def repository_of(known: KnownSource) -> str:
    if known.identity:
        return known.identity.repository
    return identity_of(known.source.project_folder).repository if known.source.is_here() else ""
