"""Choosing among a repository's checkouts."""

from functools import partial

from lorebank_core.git.checkout import checkout_around
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.projects import Project
from lorebank_core.workspace.sources import Source


def one_checkout_each(
    sources: list[Source], groups: dict[str, str], owners: dict[str, Project], call: Call
) -> list[Source]:
    """Each source in one checkout: the call's own, else one on its branch, else the main one."""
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
