"""What an export holds: one project or all, and nothing that is its author's alone unless it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass

from lorebank_core.store.store import Store
from lorebank_core.values.conversations import Forgotten, StoredConversation
from lorebank_core.values.flags import Dismissal
from lorebank_core.values.projects import Project
from lorebank_core.values.scopes import project_id_of, project_scope, shared_scope, sole_reader_of


@dataclass(frozen=True)
class Selection:
    scope: str | None
    """A project's scope or the global scope; None for all scopes."""
    with_private: bool
    new_names: Mapping[str, str]
    """Maps an author's name in the store to the name that replaces it in the export."""

    def covers(self, scope: str) -> bool:
        return self.scope in (None, shared_scope(scope))


@dataclass(frozen=True)
class Contents:
    owner: str | None
    projects: list[Project]
    scopes: list[str]
    dismissals: list[tuple[str, Dismissal]]
    """Pairs of a project's id and a dismissal."""
    conversations: list[StoredConversation]
    forgotten: list[Forgotten]
    private_records: int
    left_out_records: int
    left_out_conversations: int


def contents_of(store: Store, selection: Selection) -> Contents:
    """Returns what an export will hold. Call it in the `read` block that also reads the rows."""

    def covers(project_id: str) -> bool:
        return selection.covers(project_scope(project_id))

    scopes = list(filter(selection.covers, {*store.records.scopes(), *store.snapshots.scopes()}))
    own = list(filter(sole_reader_of, scopes))
    own_records = store.rows.count_records(own)
    projects = [each for each in store.projects.all() if covers(each.id)]
    dismissals = [(project.id, each) for project in projects for each in store.dismissals.of(project.id)]
    conversations = [each for each in store.conversations.every() if covers(each.project_id)]
    forgotten = [
        each for each in store.conversations.forgotten() if not each.project_id or covers(each.project_id)
    ]
    if selection.with_private:
        owner = store.authors.owner()
        return Contents(
            owner.id if owner else None,
            projects,
            scopes,
            dismissals,
            conversations,
            forgotten,
            own_records,
            0,
            0,
        )
    shared = [scope for scope in scopes if not sole_reader_of(scope)]
    # The name of a project that has only such things is as private as they are.
    hidden = {
        *map(project_id_of, own),
        *(each.project_id for each in conversations),
        *(each.project_id for each in forgotten),
    } - {*map(project_id_of, shared), *(project_id for project_id, _ in dismissals)}
    named = [each for each in projects if each.id not in hidden]
    return Contents(None, named, shared, dismissals, [], [], 0, own_records, len(conversations))
