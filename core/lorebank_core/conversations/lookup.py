"""The one way to conversations, which shows a caller only its own."""

from lorebank_core.errors import InvalidInputError, NotFoundError
from lorebank_core.store.store import Store
from lorebank_core.text import count_of, one_line
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.values.conversations import (
    ADDRESS_PREFIX,
    ConversationPage,
    Exchange,
    StoredConversation,
    id_and_number,
)
from lorebank_core.values.scopes import project_id_of
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace


def covered_projects(workspace: Workspace, scopes: Scopes, call: Call) -> list[str]:
    """The ids of the projects whose conversations a call covers."""
    ids = workspace.layout_of(call).projects if call.covers_all else map(project_id_of, scopes.covered(call))
    return [each for each in dict.fromkeys(ids) if each and call.caller.may_know(each)]


def find(store: Store, caller: Caller, address: str) -> tuple[StoredConversation, int]:
    """Returns the caller's conversation and the position that the address names. Another author's
    conversation is treated as not found."""
    if (named := id_and_number(address)) is None:
        raise InvalidInputError(f"Write a conversation as {ADDRESS_PREFIX}ID, or ID/N for its exchange N.")
    stored = store.conversations.get(caller.author_id, named[0])
    if stored is None or not caller.may_know(stored.project_id):
        raise NotFoundError(f"You have no conversation {one_line(named[0], 80)}.")
    return stored, named[1]


def find_page(store: Store, caller: Caller, address: str, characters: int) -> ConversationPage:
    """Returns a page of a conversation: at least one exchange, and as many more as fit in `characters`."""
    with store.read():
        stored, first = find(store, caller, address)
        exchanges: list[Exchange] = []
        for row in store.conversations.exchanges(stored, first):
            each = row.exchange
            characters -= sum(len(text) + 2 * text.count("\n") + 20 for text in each.texts)
            if exchanges and characters < 0:
                break
            exchanges.append(each)
    if not exchanges:
        raise NotFoundError(f"That conversation has only {count_of(stored.count, 'exchange')}.")
    return ConversationPage(stored, first, exchanges)
