"""Conversations as a kind of document."""

from collections.abc import Callable

from lorebank_core.code_history.flagging import Flagger
from lorebank_core.conversations.corpus import ConversationCorpus
from lorebank_core.conversations.intake import LocalReading
from lorebank_core.conversations.lookup import covered_projects, find_page
from lorebank_core.conversations.rendering import rendered
from lorebank_core.store.store import Store
from lorebank_core.sync.kind import StoredKind
from lorebank_core.sync.sync import Sync
from lorebank_core.values.call import Call
from lorebank_core.values.conversations import ADDRESS_PREFIX
from lorebank_core.values.flags import flag_lines
from lorebank_core.values.search import Document
from lorebank_core.values.times import day_of
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_PAGE_CHARACTERS = 7000


class ConversationKind(StoredKind):
    """Past conversations, of which each caller finds only their own."""

    name = "conversation"

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        scopes: Scopes,
        sync: Sync,
        flagger_for: Callable[[Call], Flagger],
        reading: LocalReading,
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._scopes = scopes
        self.sync = sync
        self._flagger_for = flagger_for
        self._reading = reading

    def corpus(self, call: Call) -> ConversationCorpus:
        projects = [] if call.caller.uses_original else covered_projects(self._workspace, self._scopes, call)
        return ConversationCorpus(
            call, projects, self._store, self.sync, self._flagger_for(call), self._reading
        )

    def read(self, call: Call, address: str) -> Document | None:
        """Returns a page of a conversation, beginning at the exchange in the address."""
        if not address.strip().startswith(ADDRESS_PREFIX):
            return None
        page = find_page(self._store, call.caller, address, _PAGE_CHARACTERS)
        stored, conversation = page.stored, page.stored.conversation
        text = "\n\n".join(
            "\n".join(rendered(at, each).lines) for at, each in enumerate(page.exchanges, start=page.first)
        )
        last, first = page.first + len(page.exchanges) - 1, page.exchanges[0]
        branch = f", on branch {first.branch}" if first.branch else ""
        way_on = f" Go on with {conversation.address(last + 1)}." if last < stored.count else ""
        # In the text itself, for some clients drop the notices.
        text += (
            f"\n\nExchanges {page.first} to {last} of {stored.count} with {conversation.client_label}, from "
            f"{day_of(first.at)}{branch}.{way_on}\n"
        )
        flags = self._flagger_for(call).of_text(stored.project_id, conversation.address(), text, first.at)
        call.notices.extend(f"{line}." for line in flag_lines(flags))
        project = self._store.projects.find(stored.project_id)
        return Document(
            conversation.address(page.first),
            f"conversation {conversation.id}",
            project.name if project else None,
            text,
        )
