"""The tables of conversations, their exchanges, and what is to stay forgotten."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from lorebank_core.store import exchange_copies, repeats
from lorebank_core.store.database import IN_LIST, Connection, Database, Listed
from lorebank_core.store.meta import set_fact
from lorebank_core.store.revisions import new_uid
from lorebank_core.store.showing import Showing
from lorebank_core.system.reading import digest_of
from lorebank_core.values.conversations import (
    Conversation,
    Exchange,
    Forgotten,
    Outcome,
    Part,
    StoredConversation,
)

_CHANGE_MARK = "conversations_changed"
# Whether the rule `f` covers the conversation `c`.
_COVERS = (
    "f.owner = c.owner AND (f.id != '' AND f.id IN (c.id, c.parent)"
    " OR c.started_at < f.before AND f.project_id IN ('', c.project_id))"
)


class ExchangeRow(NamedTuple):
    seq: int
    position: int
    """From 1."""
    digest: str
    exchange: Exchange


class Version(NamedTuple):
    """Enough of a conversation to tell whether the index has it."""

    owner: str
    id: str
    project_id: str
    generation: str
    version: str


class Forgetting(NamedTuple):
    erased: list[StoredConversation]
    copies: list[tuple[StoredConversation, list[int]]]
    """The other conversations that had some of their exchanges, with the positions of those."""


class ConversationTable:
    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def put(self, owner: str, project_id: str, part: Part) -> Outcome:
        """Stores what differs, in place of all that followed. An earlier copy changes nothing."""
        with self._database.write() as connection:
            known, conversation = self.get(owner, part.conversation.id), part.conversation
            if known:
                conversation = replace(
                    conversation, started_at=min(conversation.started_at, known.conversation.started_at)
                )
            if self._is_forgotten(owner, project_id, conversation):
                return Outcome.FORGOTTEN
            if part.skipped > (known.count if known else 0):
                return Outcome.OUT_OF_STEP
            exchanges = exchange_copies.without_copies(connection, owner, part.skipped, part.exchanges)
            part = replace(part, exchanges=exchanges)
            first = self.exchange(known, 1) if known and part.skipped else None
            opening = first.exchange if first else next(iter(exchanges), None)
            if opening and opening == Exchange(at=opening.at):
                conversation = replace(conversation, title="")  # A title is made from the first exchange.
            if known is None:
                [[number]] = connection.execute(
                    "INSERT INTO conversations (owner, id, project_id, generation, parent, branch,"
                    " started_at, ended_at, exchanges, version, body)"
                    " VALUES (?, ?, ?, ?, '', '', 0, 0, 0, '', '') RETURNING number",
                    (owner, conversation.id, project_id, new_uid()),
                ).fetchall()
            else:
                number = known.number
            is_described_anew = not known or (
                (known.conversation, known.project_id) != (conversation, project_id)
                and conversation.ended_at >= known.conversation.ended_at
            )
            if _put_exchanges(connection, number, part) or is_described_anew:
                _update(connection, number, project_id, conversation)
        return Outcome.STORED

    def get(self, owner: str, id_: str) -> StoredConversation | None:
        return next(iter(self._select("owner = ? AND id = ?", owner, id_)), None)

    def latest(
        self, owner: str, project_ids: Sequence[str], limit: int, offset: int = 0
    ) -> list[StoredConversation]:
        return self._select(
            f"owner = ? AND project_id {IN_LIST} ORDER BY ended_at DESC, number DESC LIMIT ? OFFSET ?",
            owner,
            Listed(project_ids),
            limit,
            offset,
        )

    def latest_on(
        self, owner: str, project_id: str, branch: str | None, limit: int
    ) -> list[StoredConversation]:
        """Without sub-agents'. Some clients do not say the branch, so theirs count on any."""
        return self._select(
            "owner = ?1 AND project_id = ?2 AND parent = '' AND branch IN ('', coalesce(?3, branch)) "
            "ORDER BY ended_at DESC LIMIT ?4",
            owner,
            project_id,
            branch,
            limit,
        )

    def active_in(
        self, owner: str, project_id: str, since: float, until: float, limit: int
    ) -> list[StoredConversation]:
        return self._select(
            "owner = ? AND project_id = ? AND ended_at >= ? AND started_at <= ? ORDER BY ended_at DESC "
            "LIMIT ?",
            owner,
            project_id,
            since,
            until,
            limit,
        )

    def every(self) -> list[StoredConversation]:
        return self._select("true ORDER BY number")

    def total(self) -> int:
        with self._database.read() as connection:
            return int(connection.execute("SELECT count(*) FROM conversations").fetchone()[0])

    def counts(self, owner: str) -> dict[str, int]:
        """By project."""
        with self._database.read() as connection:
            return dict(
                connection.execute(
                    "SELECT project_id, count(*) FROM conversations WHERE owner = ? GROUP BY project_id",
                    (owner,),
                ).fetchall()
            )

    def projects_of(self, owner: str) -> list[str]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT id FROM projects WHERE EXISTS (SELECT 1 FROM conversations WHERE owner = ? AND "
                "project_id = projects.id)",
                (owner,),
            )
            return [id_ for (id_,) in rows]

    def projects_and_owners(self) -> list[tuple[str, str]]:
        with self._database.read() as connection:
            return list(
                map(tuple, connection.execute("SELECT DISTINCT project_id, owner FROM conversations"))
            )

    def versions(self) -> list[Version]:
        """The newest first."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT owner, id, project_id, generation, version FROM conversations ORDER BY ended_at DESC"
            )
            return list(map(Version._make, rows))

    def change_mark(self) -> str:
        """Differs after any change. Empty if there never was a conversation."""
        with self._database.read() as connection:
            row = connection.execute("SELECT value FROM meta WHERE key = ?", (_CHANGE_MARK,)).fetchone()
        return str(row[0]) if row else ""

    def exchanges(
        self, stored: StoredConversation, first: int = 1, after_seq: int = 0
    ) -> Iterator[ExchangeRow]:
        """From a position on, or those stored after another. They are read as they are used."""
        while True:
            with self._database.read() as connection:
                rows = connection.execute(
                    "SELECT seq, position, digest, at, body FROM conversation_exchanges"
                    " WHERE conversation = ? AND position >= ? AND seq > ? ORDER BY position LIMIT 20",
                    (stored.number, first, after_seq),
                ).fetchall()
            if not rows:
                return
            for seq, position, digest, at, body in rows:
                yield ExchangeRow(seq, position, digest, self._exchange_of(body, at))
            first = position + 1

    def exchange(self, stored: StoredConversation, position: int) -> ExchangeRow | None:
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT seq, digest, at, body FROM conversation_exchanges"
                " WHERE conversation = ? AND position = ?",
                (stored.number, position),
            ).fetchone()
        if row is None:
            return None
        return ExchangeRow(row["seq"], position, row["digest"], self._exchange_of(row["body"], row["at"]))

    def _exchange_of(self, body: str, at: float) -> Exchange:
        return self._showing.exchange(replace(msgspec.json.decode(body, type=Exchange), at=at))

    def covered_by(self, *rules: Forgotten) -> list[StoredConversation]:
        """With their sub-agents', to any depth."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT number, owner, id, parent, project_id, started_at FROM conversations"
                f" WHERE owner {IN_LIST}",
                (Listed({rule.owner for rule in rules}),),
            ).fetchall()
        named = {(rule.owner, rule.id) for rule in rules if rule.id}
        by_time = [rule for rule in rules if rule.before]
        numbers: set[int] = set()
        while found := [
            (number, owner, id_)
            for number, owner, id_, parent, project_id, started_at in rows
            if number not in numbers
            and (
                not named.isdisjoint([(owner, id_), (owner, parent)])
                or any(
                    rule.owner == owner and started_at < rule.before and rule.project_id in ("", project_id)
                    for rule in by_time
                )
            )
        ]:
            numbers.update(number for number, _, _ in found)
            named.update((owner, id_) for _, owner, id_ in found)
        return self._select(f"number {IN_LIST} ORDER BY number", Listed(numbers))

    def forget(self, *rules: Forgotten) -> Forgetting:
        """Erases what the rules cover, and keeps it from being stored again."""
        with self._database.write() as connection:
            erased = self._erase_covered(connection, rules)
            return Forgetting(erased, self._empty_copies(connection, {each.owner for each in erased}))

    def forget_again(self) -> bool:
        """For a backup from before they were forgotten. Returns whether it had any, or a copy of any."""
        with self._database.write() as connection:
            rules = self.forgotten()
            erased = self._erase_covered(connection, rules)
            return bool(self._empty_copies(connection, {each.owner for each in rules}) or erased)

    def digests(self, ids: Collection[str], positions: Collection[int]) -> list[tuple[str, str, str]]:
        """The owner, the conversation's id and the digest of the exchanges with these ids and positions."""
        with self._database.read() as connection:
            return connection.execute(
                "SELECT owner, id, digest FROM conversations JOIN conversation_exchanges"
                f" ON conversation = number WHERE id {IN_LIST} AND position {IN_LIST}",
                (Listed(ids), Listed(positions)),
            ).fetchall()

    def forgotten(self) -> list[Forgotten]:
        with self._database.read() as connection:
            return [Forgotten(*row) for row in connection.execute("SELECT * FROM forgotten_conversations")]

    def _erase_covered(self, connection: Connection, rules: Sequence[Forgotten]) -> list[StoredConversation]:
        erased = self.covered_by(*rules)
        # By id too, for some clients give no time, and a project may be merged or made anew.
        connection.executemany(
            "INSERT INTO forgotten_conversations VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            map(astuple, [*rules, *(Forgotten(each.owner, each.conversation.id) for each in erased)]),
        )
        if not erased:
            return []
        exchanges = (row.exchange for each in erased for row in self.exchanges(each))
        said = (
            text for each in exchanges for text in (each.prompt, *each.replies, *each.files, *each.commands)
        )
        repeats.mark_dismissals(connection, said)
        repeats.erase_marked(connection)
        for each in erased:
            exchange_copies.mark_exchanges(connection, each.owner, each.number)
        listed = (Listed(each.number for each in erased),)
        _delete_transcript_states(connection, erased)
        connection.execute(f"DELETE FROM conversation_exchanges WHERE conversation {IN_LIST}", listed)
        connection.execute(f"DELETE FROM conversations WHERE number {IN_LIST}", listed)
        _note_change(connection)
        return erased

    def _empty_copies(
        self, connection: Connection, owners: Collection[str]
    ) -> list[tuple[StoredConversation, list[int]]]:
        copies = [
            (stored, positions)
            for stored in self._select(f"owner {IN_LIST}", Listed(owners))
            if (positions := exchange_copies.empty_copies(connection, stored.owner, stored.number))
        ]
        for stored, positions in copies:
            if positions[0] == 1:
                _update(connection, stored.number, stored.project_id, replace(stored.conversation, title=""))
        _delete_transcript_states(connection, [stored for stored, _ in copies])
        return copies

    def _is_forgotten(self, owner: str, project_id: str, conversation: Conversation) -> bool:
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT 1 FROM (SELECT ? AS owner, ? AS id, ? AS parent, ? AS project_id, ? AS started_at) c,"
                f" forgotten_conversations f WHERE {_COVERS}",
                (owner, conversation.id, conversation.parent, project_id, conversation.started_at),
            ).fetchone()
        return row is not None

    def _select(self, condition: str, *values: object) -> list[StoredConversation]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT body, owner, project_id, exchanges, number, generation, version FROM "
                f"conversations WHERE {condition}",
                values,
            )
            return [
                StoredConversation(
                    self._showing.conversation(msgspec.json.decode(body, type=Conversation)), *rest
                )
                for body, *rest in rows
            ]


def merge_projects(connection: Connection, absorbed_id: str, kept_id: str) -> None:
    moved = connection.execute(
        "UPDATE conversations SET project_id = ?, generation = ? WHERE project_id = ?",
        (kept_id, new_uid(), absorbed_id),
    )
    if moved.rowcount:
        _note_change(connection)


def _put_exchanges(connection: Connection, number: int, part: Part) -> bool:
    """Returns whether anything has changed."""
    # Without its time, for where the client gives none, it is that of the first reading.
    bodies = [msgspec.json.encode(replace(each, at=0.0)) for each in part.exchanges]
    stored = connection.execute(
        "SELECT digest, body FROM conversation_exchanges WHERE conversation = ? AND position > ?"
        " ORDER BY position LIMIT ?",
        (number, part.skipped, len(bodies)),
    ).fetchall()
    digests = list(map(digest_of, bodies))
    same = next((at for at, row in enumerate(stored) if row["digest"] != digests[at]), len(stored))
    if same == len(digests):
        return False
    if part.is_last and same == len(digests) - 1 < len(stored):
        whole = msgspec.json.decode(stored[same]["body"], type=Exchange)
        if _is_start_of(part.exchanges[same], whole):
            return False
    connection.execute(
        "DELETE FROM conversation_exchanges WHERE conversation = ? AND position > ?",
        (number, part.skipped + same),
    )
    connection.executemany(
        "INSERT INTO conversation_exchanges (conversation, position, digest, at, body)"
        " VALUES (?, ?, ?, ?, ?)",
        (
            (
                number,
                part.skipped + at + 1,
                digests[at],
                part.exchanges[at].at or part.conversation.ended_at,
                bodies[at].decode(),
            )
            for at in range(same, len(bodies))
        ),
    )
    return True


def _is_start_of(start: Exchange, whole: Exchange) -> bool:
    pairs = (start.replies, whole.replies), (start.files, whole.files), (start.commands, whole.commands)
    is_shorter = any(len(some) < len(all_) for some, all_ in pairs)
    return (
        start.prompt == whole.prompt and is_shorter and all(some == all_[: len(some)] for some, all_ in pairs)
    )


def _update(connection: Connection, number: int, project_id: str, conversation: Conversation) -> None:
    connection.execute(
        """UPDATE conversations SET
            generation = CASE WHEN project_id = :project_id THEN generation ELSE :uid END,
            version = :uid, project_id = :project_id, parent = :parent, branch = :branch,
            started_at = :started_at, ended_at = :ended_at, body = :body,
            exchanges = (
                SELECT coalesce(max(position), 0) FROM conversation_exchanges WHERE conversation = :number
            )
        WHERE number = :number""",
        msgspec.structs.asdict(conversation)
        | {
            "number": number,
            "project_id": project_id,
            "uid": new_uid(),
            "body": msgspec.json.encode(conversation).decode(),
        },
    )
    _note_change(connection)


def _delete_transcript_states(connection: Connection, conversations: list[StoredConversation]) -> None:
    """A file's state has the title. Without it, the file is read once more."""
    connection.execute(
        "DELETE FROM transcripts WHERE (owner, json_extract(state, '$.checkpoint.conversation.id')) IN"
        f" (SELECT owner, id FROM conversations WHERE number {IN_LIST})",
        (Listed(each.number for each in conversations),),
    )


def _note_change(connection: Connection) -> None:
    set_fact(connection, _CHANGE_MARK, new_uid())
