"""Pointing a briefing's reader to memory, or files, that are not where it would look for them."""

from pathlib import Path

from lorebank_core.git.checkout import checkout_around
from lorebank_core.store.store import Store
from lorebank_core.text import one_line
from lorebank_core.values.call import Call
from lorebank_core.values.projects import Project
from lorebank_core.values.scopes import project_scope
from lorebank_core.workspace.identity import identity_of
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.workspace import Workspace


def pointers(store: Store, workspace: Workspace, call: Call) -> list[str]:
    """Returns notices that a call's files are from another branch, or that its memory is elsewhere."""
    return _other_branch(workspace, call) + memory_elsewhere(store, workspace, call) if call.project else []


def memory_elsewhere(store: Store, workspace: Workspace, call: Call) -> list[str]:
    """Returns notices that memory may be under another project. They matter even without a briefing."""
    if call.project is None:
        return []
    notices = _submodule(store, call)
    if not store.records.counts([project_scope(call.project.id)]):
        notices += _origin(store, call, call.project) + _vanished_neighbours(store, workspace, call)
    return notices


def _other_branch(workspace: Workspace, call: Call) -> list[str]:
    """Returns a notice that files are from another branch, if the server lacks the client's checkout."""
    if call.branch and not call.checkout:
        for source in workspace.sources_of(call)[:1]:
            checkout = checkout_around(source.folder)
            if checkout and (branch := checkout.branch()) not in (None, call.branch):
                return [f"Files are from the server's branch {one_line(branch or '', 80)}, not from yours."]
    return []


def _submodule(store: Store, call: Call) -> list[str]:
    """Returns a notice if the client is in a submodule that is also a project in its own right."""
    folder = call.caller.folder
    inner = checkout_around(Path(folder.path)) if folder and call.caller.local and call.checkout else None
    if inner is None or str(inner.root) == call.checkout:
        return []
    registry = ProjectRegistry(store)
    own = registry.find(registry.first_owner(identity_of(inner.root).keys) or "")
    if own is None or own == call.project:
        return []
    return [f"This submodule has a memory of its own: pass project={own.name!r}."]


def _origin(store: Store, call: Call, project: Project) -> list[str]:
    origin_id = store.projects.origin_of(project.id)
    if not origin_id or project.id in store.projects.parents() or not call.caller.may_know(origin_id):
        return []
    origin = store.projects.find(origin_id)
    return (
        [f"This was split from the project {origin.name!r}, which keeps the earlier records."]
        if origin
        else []
    )


def _vanished_neighbours(store: Store, workspace: Workspace, call: Call) -> list[str]:
    """Points to nearby projects whose folders are gone: without git, nothing identifies a moved folder."""
    own = workspace.sources_of(call)
    places = {source.project_folder.parent for source in own}
    own_names = {source.project_folder.name for source in own}
    known = [
        each
        for each in workspace.registry.sources()
        if each.project != call.project and call.caller.may_know(each.project.id)
    ]
    still_here = {each.project.id for each in known if each.source.is_here()}
    with_records = set(store.records.scopes())
    candidates = {
        each.project.name
        for each in known
        if each.project.id not in still_here
        and project_scope(each.project.id) in with_records
        and (each.source.project_folder.parent in places or each.source.project_folder.name in own_names)
    }
    if not candidates or not call.project:
        return []
    listed = ", ".join(sorted(candidates)[:3])
    return [
        f"The folder of {listed} is gone. "
        f"If it is this one, run `lorebank project merge NAME {call.project.name}`."
    ]
