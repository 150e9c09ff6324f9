"""Storing what was said in one session of a client, which has a conversation for each of its projects."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from lorebank_core.store.conversations import exchange_copies
from lorebank_core.store.conversations.likeness import have_same_course, is_distinctive, is_leftover
from lorebank_core.store.conversations.merge import Merge
from lorebank_core.store.conversations.rows import Tail, decoded_exchange, encoded_exchange, store_anew
from lorebank_core.store.database import IN_LIST, Connection, Listed
from lorebank_core.system.reading import digest_of
from lorebank_core.text import one_line
from lorebank_core.values.conversations import Closing, Conversation, Exchange, Outcome, Part, Receipt

_TITLE_LENGTH = 200
_LONGEST_STEM = 190


class _Stored(NamedTuple):
    number: int
    project_id: str
    conversation: Conversation


class SessionWriter:
    """Writes the conversations of one session, within one transaction."""

    def __init__(self, connection: Connection, owner: str, session: str) -> None:
        self._connection = connection
        self._owner = owner
        self._session = session
        rows = connection.execute(
            "SELECT number, project_id, body FROM conversations WHERE owner = ? AND session = ?"
            " ORDER BY number",
            (owner, session),
        )
        self._stored = [
            _Stored(number, project_id, msgspec.json.decode(body, type=Conversation))
            for number, project_id, body in rows
        ]

    @classmethod
    def for_unnamed(cls, connection: Connection, owner: str, part: Part) -> "SessionWriter":
        """Returns the writer for a file without an id: for the session of the file's name that has its
        exchanges, or else for a new session."""
        stem = part.conversation.id
        names = itertools.chain([stem], (f"{stem[:_LONGEST_STEM]}-{each}" for each in itertools.count(2)))
        writers = (cls(connection, owner, name) for name in names)
        return next(each for each in writers if each._is_unused() or each._has_any_of(part.exchanges))

    def put(self, project_id: str, part: Part, *, is_checked: bool) -> Receipt:
        own = self._in(project_id) or (self._moved_whole(part) if is_checked else None)
        conversation = self._described(own, project_id, part.conversation)
        if self._is_forgotten(project_id, conversation):
            return Receipt(Outcome.FORGOTTEN, self._session)
        had = self._count()
        exchanges = exchange_copies.without_rewound(
            self._connection,
            self._owner,
            self._session,
            exchange_copies.without_copies(self._connection, self._owner, part.skipped, part.exchanges),
        )
        own = own or self._create(project_id, conversation)
        changed = None
        if not self._has_exactly(own, part.skipped, exchanges):
            changed = self._merge(own, part, exchanges, is_checked)
        old = own.conversation
        kept_title = "" if changed == 1 else old.title
        if conversation.ended_at < old.ended_at:  # It is from an earlier part or copy of the transcript.
            is_unattended = old.is_unattended and conversation.is_unattended
            conversation = replace(
                old,
                started_at=conversation.started_at,
                title=kept_title or conversation.title,
                is_unattended=is_unattended,
            )
        conversation = replace(conversation, title=conversation.title or kept_title)
        self._describe(own, project_id, conversation, changed)
        return self._receipt(had)

    def close(self, project_id: str, closing: Closing) -> Receipt:
        had = self._count()
        if own := self._in(project_id):
            tails = {each.number: Tail(self._connection, each.number) for each in self._stored}
            checked = [row.exchange for tail in tails.values() for row in tail.rows if row.is_checked]
            tail = tails[own.number]
            tail.rows = [
                row for row in tail.rows if row.is_checked or not is_leftover(row.exchange, checked, closing)
            ]
            self._save(own, tail)
        return self._receipt(had)

    # Which conversation

    def _in(self, project_id: str) -> _Stored | None:
        return next((each for each in self._stored if each.project_id == project_id), None)

    def _moved_whole(self, part: Part) -> _Stored | None:
        """Returns the conversation that begins as this part does. It keeps its id in its new project."""
        first = self._stored[0] if self._stored and not part.skipped else None
        rows = Tail(self._connection, first.number).rows[:1] if first else []
        is_same = any(_is_surely(row.exchange, each) for row in rows for each in part.exchanges[:1])
        return first if is_same else None

    def _described(self, own: _Stored | None, project_id: str, given: Conversation) -> Conversation:
        if own:
            id_, started_at = own.conversation.id, min(given.started_at, own.conversation.started_at)
        else:
            wanted = given.id if given.session else self._session
            beside = f"{self._session[:_LONGEST_STEM]}.{digest_of(project_id.encode())[:8]}"
            id_, started_at = beside if self._is_taken(wanted) else wanted, given.started_at
        session = "" if id_ == self._session else self._session
        return replace(given, id=id_, session=session, started_at=started_at)

    def _is_taken(self, id_: str) -> bool:
        query = "SELECT 1 FROM conversations WHERE owner = ? AND id = ?"
        return self._connection.execute(query, (self._owner, id_)).fetchone() is not None

    def _is_unused(self) -> bool:
        query = "SELECT 1 FROM forgotten_conversations WHERE owner = ? AND id = ?"
        return not (self._stored or self._connection.execute(query, (self._owner, self._session)).fetchone())

    def _has_any_of(self, exchanges: Sequence[Exchange]) -> bool:
        olds = [row.exchange for each in self._stored for row in Tail(self._connection, each.number).rows]
        pairs = list(zip(olds, exchanges, strict=False))
        begins_alike = pairs and all(
            old.prompt == new.prompt and have_same_course(old, new) for old, new in pairs
        )
        return bool(begins_alike) or any(_is_surely(old, new) for old in olds for new in exchanges)

    def _is_forgotten(self, project_id: str, conversation: Conversation) -> bool:
        ids = Listed(filter(None, (conversation.id, self._session, conversation.parent)))
        row = self._connection.execute(
            "SELECT 1 FROM forgotten_conversations WHERE owner = ? AND project_id IN ('', ?)"
            f" AND (id {IN_LIST} OR before > ?)",
            (self._owner, project_id, ids, conversation.started_at),
        ).fetchone()
        return row is not None

    # Its exchanges

    def _has_exactly(self, own: _Stored, place: int, exchanges: Sequence[Exchange | None]) -> bool:
        """Whether these exchanges are stored as they are. Most of a reread file is, and needs no merge."""
        rows = self._connection.execute(
            "SELECT digest, at, told_at FROM conversation_exchanges"
            " WHERE conversation = ? AND place >= ? AND place < ? AND is_checked = 1 ORDER BY place",
            (own.number, place, place + len(exchanges)),
        ).fetchall()
        return len(rows) == len(exchanges) and all(
            each and each.at in (0, *times) and encoded_exchange(each)[0] == digest
            for each, (digest, *times) in zip(exchanges, rows, strict=True)
        )

    def _merge(
        self, own: _Stored, part: Part, exchanges: Sequence[Exchange | None], is_checked: bool
    ) -> int | None:
        earliest = min((each.at for each in part.exchanges if each.at), default=part.conversation.ended_at)
        tail, *others = (
            Tail.open_to(self._connection, each.number, part.skipped, earliest)
            for each in (own, *self._beside(own))
        )
        merge = Merge(tail.rows, [each.rows for each in others], is_checked=is_checked)
        merge.take(part, exchanges)
        for stored, other in zip(self._beside(own), others, strict=True):
            self._save(stored, other)
        return tail.save()

    def _beside(self, own: _Stored) -> list[_Stored]:
        return [each for each in self._stored if each.number != own.number]

    def _save(self, stored: _Stored, tail: Tail) -> None:
        changed, conversation = tail.save(), stored.conversation
        untitled = replace(conversation, title="")
        self._describe(stored, stored.project_id, untitled if changed == 1 else conversation, changed)

    # Its own row

    def _create(self, project_id: str, conversation: Conversation) -> _Stored:
        [[number]] = self._connection.execute(
            "INSERT INTO conversations (owner, id, session, project_id, parent, branch,"
            " started_at, ended_at, exchanges, body)"
            " VALUES (?, ?, ?, ?, '', '', 0, 0, 0, '') RETURNING number",
            (self._owner, conversation.id, self._session, project_id),
        ).fetchall()
        return _Stored(number, project_id, Conversation(conversation.id, ""))

    def _describe(
        self, own: _Stored, project_id: str, conversation: Conversation, changed: int | None
    ) -> None:
        """Updates a conversation's row, or deletes it if empty. The default title is the first prompt."""
        rows = self._connection.execute(
            "SELECT body FROM conversation_exchanges WHERE conversation = ? ORDER BY position LIMIT 5",
            (own.number,),
        )
        opening = [decoded_exchange(body, 0) for (body,) in rows]
        if not opening:
            self._connection.execute("DELETE FROM conversations WHERE number = ?", (own.number,))
            return
        prompt = one_line(next((each.prompt for each in opening if each.prompt), ""), _TITLE_LENGTH)
        # A client makes its title from the first exchange, which may be the copy of a forgotten one.
        title = "" if opening[0] == Exchange() else conversation.title or prompt
        conversation = replace(conversation, title=title)
        if changed or (project_id, conversation) != (own.project_id, own.conversation):
            update(self._connection, own.number, project_id, conversation)
        if project_id != own.project_id:
            store_anew(self._connection, own.number, 1)

    def _count(self) -> int:
        query = "SELECT coalesce(sum(exchanges), 0) FROM conversations WHERE owner = ? AND session = ?"
        return int(self._connection.execute(query, (self._owner, self._session)).fetchone()[0])

    def _receipt(self, had: int) -> Receipt:
        unchecked = self._connection.execute(
            "SELECT 1 FROM conversations JOIN conversation_exchanges ON conversation = number"
            " WHERE owner = ? AND session = ? AND is_checked = 0 LIMIT 1",
            (self._owner, self._session),
        ).fetchone()
        return Receipt(Outcome.STORED, self._session, had, self._count(), unchecked is not None)


def update(connection: Connection, number: int, project_id: str, conversation: Conversation) -> None:
    connection.execute(
        """UPDATE conversations SET
            project_id = :project_id, parent = :parent, branch = :branch,
            started_at = :started_at, ended_at = :ended_at, body = :body,
            exchanges = (
                SELECT coalesce(max(position), 0) FROM conversation_exchanges WHERE conversation = :number
            )
        WHERE number = :number""",
        msgspec.structs.asdict(conversation)
        | {
            "number": number,
            "project_id": project_id,
            "body": msgspec.json.encode(conversation).decode(),
        },
    )


def _is_surely(old: Exchange, new: Exchange) -> bool:
    """Whether two exchanges are one, with nothing but themselves to go by."""
    if old.prompt != new.prompt or not have_same_course(old, new):
        return False
    is_answered = bool(old.replies and new.replies)
    return old.at == new.at or (is_answered and is_distinctive(new.prompt, new.replies[0]))
