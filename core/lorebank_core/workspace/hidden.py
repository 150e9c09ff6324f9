"""The projects that a caller must not learn of, since all that they hold is somebody else's."""

from lorebank_core.store.store import Store
from lorebank_core.values.caller import Caller
from lorebank_core.values.scopes import private_author_of, project_id_of
from lorebank_core.workspace.workspace import Workspace


def hidden_projects(store: Store, workspace: Workspace, caller: Caller) -> frozenset[str]:
    """The ids of those without a served folder, a token, a shared record or anything of the caller's own.

    The owner is only kept from those that another author's private records or conversations have made.
    """
    if caller.projects is not None:
        return frozenset()
    with store.read():
        by_source = store.sources.projects()
        served = by_source if caller.is_owner else (source.id for source in workspace.source_set.current)
        unserved = store.projects.ids() - {by_source[id_].id for id_ in served if id_ in by_source}
        if not unserved:
            return frozenset()
        readers = {
            *((project_id_of(scope), private_author_of(scope)) for scope in store.records.scopes()),
            *((project_id_of(scope), private_author_of(scope)) for scope in store.snapshots.scopes()),
            *store.conversations.projects_and_owners(),
        }
        hidden = unserved - {id_ for id_, author in readers if author in (None, caller.author_id)}
        if caller.is_owner:
            hidden &= {id_ for id_, _ in readers}
        if hidden:
            hidden -= {id_ for token in store.tokens.all() for id_ in token.projects or ()}
            hidden -= set(store.projects.parents().values())
    return frozenset(hidden)
