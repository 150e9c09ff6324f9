"""Use cases: a caller's past conversations."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from lorebank_core.conversations import lookup
from lorebank_core.conversations.intake import Intake
from lorebank_core.conversations.points import conversation_document, removal_of_exchanges
from lorebank_core.conversations.rendering import rendered
from lorebank_core.conversations.transcripts.cleaning import clean_conversation, clean_part, clean_path
from lorebank_core.erasing.eraser import Eraser
from lorebank_core.errors import IndexUnavailableError, InvalidInputError, NotFoundError
from lorebank_core.index.protocol import Delete
from lorebank_core.search.points import of_documents
from lorebank_core.settings import Settings
from lorebank_core.store.conversations.log import conversation_scope
from lorebank_core.store.store import Store
from lorebank_core.sync.sync import Sync
from lorebank_core.text import count_of
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.conversations import (
    CLIENT_LABELS,
    HASHED_FOLDER,
    Closing,
    ConversationPage,
    Exchange,
    Forgotten,
    ImportedConversations,
    Part,
    Receipt,
    StoredConversation,
    TranscriptState,
    Whereabouts,
)
from lorebank_core.values.scopes import project_id_of
from lorebank_core.values.status import ConversationStatus, UnreadTranscript
from lorebank_core.values.times import Period
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace


class Conversations:
    """Reads, imports and forgets conversations. Each is private to its author, whatever another's role."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        workspace: Workspace,
        scopes: Scopes,
        sync: Sync | None,
        eraser: Eraser,
    ) -> None:
        self._settings = settings
        self._store = store
        self._workspace = workspace
        self._scopes = scopes
        self._sync = sync
        self._eraser = eraser

    # Reading

    def latest(self, call: Call, limit: int, offset: int = 0) -> list[StoredConversation]:
        call.require_known_project()
        projects = lookup.covered_projects(self._workspace, self._scopes, call)
        return self._store.conversations.latest(call.caller.author_id, projects, limit, offset)

    def page(self, call: Call, address: str, characters: int) -> ConversationPage:
        return lookup.find_page(self._store, call.caller, address, characters)

    @staticmethod
    def text_of(position: int, exchange: Exchange) -> str:
        return "\n".join(rendered(position, exchange).lines)

    def status(self, call: Call) -> ConversationStatus:
        owner, pending = call.caller.author_id, 0
        counts = {
            id_: count
            for id_, count in self._store.conversations.counts(owner).items()
            if call.caller.may_know(id_)
        }
        if counts and self._sync:
            try:
                pending = self._sync.pending([conversation_scope(owner, each) for each in counts])
            except IndexUnavailableError:
                pending = sum(counts.values())
        states = self._store.transcripts.of(owner).values()
        changed: dict[str, list[str]] = defaultdict(list)
        for state in states:
            if state.seems_changed and state.client:
                changed[state.client].append(os.path.basename(state.path))
        warnings = [
            f"{CLIENT_LABELS.get(client, client)}'s format seems to have changed: most of "
            f"{count_of(len(names), 'file')}, "
            f"such as {names[-1]}, cannot be read. Upgrade Lorebank."
            for client, names in changed.items()
        ]
        if self._settings.conversation_path and not self._settings.conversations:
            warnings.append("--conversation-path is not read without --conversations.")
        elif call.caller.has_full_access:
            warnings += [
                f"--conversation-path {each} does not exist."
                for each in self._settings.conversation_path
                if not each.exists()
            ]
        return ConversationStatus(
            count=sum(counts.values()),
            pending=pending,
            unreadable_records=sum(state.unreadable for state in states),
            in_other_folders=sum(bool(state.unserved) for state in states),
            unread=unread_among(states) if call.caller.has_full_access else [],
            warnings=warnings,
        )

    # Taking in

    def import_(self, call: Call, path: Path) -> ImportedConversations:
        """Imports conversations into the project that the call names, which may be new, or else each into its
        folder's project."""
        from lorebank_core.conversations.transcripts.archives import import_archive

        call.caller.require_full_access("Importing")
        return import_archive(path, self._intake(call), self._settings.data_dir)

    def transcript_states(self, call: Call) -> dict[str, TranscriptState]:
        return self._intake(call).states()

    def note_transcript(self, call: Call, key: str, state: TranscriptState) -> None:
        self._intake(call).note(key, state)

    def project_of(self, call: Call, where: Whereabouts) -> str | None:
        return self._intake(call).project_of(replace(where, folder=clean_path(where.folder)))

    def receive(self, call: Call, part: Part, *, is_named: bool) -> Receipt:
        """Stores a part that another machine has read. It is redacted again, whatever that machine did."""
        return self._intake(call).put(clean_part(part), is_named=is_named)

    def close(self, call: Call, closing: Closing) -> Receipt:
        return self._intake(call).close(
            replace(closing, conversation=clean_conversation(closing.conversation))
        )

    def _intake(self, call: Call) -> Intake:
        call.caller.require(Role.WRITE)
        call.caller.require_own_identity("A conversation")
        project_id = None
        if call.names_project:
            with self._store.write():
                project_id = project_id_of(self._scopes.for_writing(call))
            if project_id is None:
                raise InvalidInputError("A conversation belongs to a project, so --project must name one.")
        intake = Intake(self._store, self._workspace, call.caller, only_served=False, project_id=project_id)
        if self._sync:
            intake.on_change = self._sync.task.wake
        return intake

    # Forgetting

    def rules_for(self, call: Call, addresses: Sequence[str], before: str | None = None) -> list[Forgotten]:
        """Returns rules to forget the conversations at these addresses, or else those of the project that the
        call names, or those begun before a day."""
        owner = call.caller.author_id
        if addresses:
            return [Forgotten(owner, id_) for each in addresses if (id_ := self._id_to_forget(call, each))]
        call.require_known_project()
        project = call.project if call.project_name else None
        if not (project or before):
            raise InvalidInputError("Give a conversation's id, --project or --before.")
        until = min(Period.between(before, None).since, time.time()) if before else time.time()
        return [Forgotten(owner, "", project.id if project else "", until)]

    def covered_by(self, rules: Sequence[Forgotten]) -> list[StoredConversation]:
        return self._store.conversations.covered_by(*rules)

    def forget(self, call: Call, rules: Sequence[Forgotten]) -> list[StoredConversation]:
        """Erases the matching conversations from every file of the data folder, never to be stored again."""
        call.caller.require(Role.WRITE)
        with self._eraser.erasing(call) as remains:
            erased, copies = self._store.whole.conversations.forget(*rules)
            if erased:
                remains.points = [Delete(of_documents(map(_document_of, erased)))]
                remains.since = min(each.conversation.started_at for each in erased)
            for stored, positions in copies:
                remains.points += removal_of_exchanges(_document_of(stored), positions)
        if copies:
            others = count_of(len(copies), "other conversation")
            call.notices.append(f"Copies of their exchanges were erased from {others}.")
        return erased

    def _id_to_forget(self, call: Call, address: str) -> str | None:
        try:
            return lookup.find(self._store, call.caller, address)[0].conversation.id
        except NotFoundError:
            if self._eraser.is_unfinished:
                return None
            raise


def _document_of(stored: StoredConversation) -> str:
    return conversation_document(stored.owner, stored.conversation.id)


def unread_among(states: Iterable[TranscriptState]) -> list[UnreadTranscript]:
    """Lists the unread transcripts still on this machine. Those only in unserved folders come last."""
    found = [
        (not (fault := _fault_of(state)), state.path, fault or _reason_for_leaving(state))
        for state in states
        if (state.problem or state.unserved or not state.exchanges) and os.path.exists(state.path)
    ]
    return [UnreadTranscript(path, reason) for _, path, reason in sorted(found) if reason]


def _fault_of(state: TranscriptState) -> str:
    if state.problem:
        # A folder that the user has named may hold any JSON.
        return state.problem if state.client or not state.path.lower().endswith(".json") else ""
    for folder in (each.folder for each in state.unserved):
        if not folder or folder.startswith(HASHED_FOLDER):
            return "it does not say which folder it was held in"
        if not os.path.exists(folder):
            return f"it was held in {folder}, which is gone and was no known project's"
    if state.unreadable and not (state.exchanges or state.unserved):
        return f"it has {count_of(state.unreadable, 'record')} damaged or unknown, and no exchange"
    return "" if state.records or state.signature.startswith("0 ") else "it has no whole record"


def _reason_for_leaving(state: TranscriptState) -> str:
    if not state.unserved:
        return ""
    subject = "part of it" if state.exchanges else "it"
    return f"{subject} was held in {state.unserved[0].folder}, which is not served"
