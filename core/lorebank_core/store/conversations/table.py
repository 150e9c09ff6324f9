"""The tables of conversations, their exchanges, their transcripts, and what is to stay forgotten."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from lorebank_core.store import repeats
from lorebank_core.store.conversations import exchange_copies
from lorebank_core.store.conversations.rows import decoded_exchange, store_anew
from lorebank_core.store.conversations.session_writer import SessionWriter, update
from lorebank_core.store.database import IN_LIST, Connection, Database, Listed
from lorebank_core.store.showing import Showing
from lorebank_core.values.conversations import (
    Closing,
    Conversation,
    Exchange,
    Forgotten,
    Outcome,
    Part,
    Receipt,
    StoredConversation,
    TranscriptState,
)

_STATE = msgspec.json.Decoder(TranscriptState)


class ExchangeRow(NamedTuple):
    seq: int
    position: int
    """The exchange's position in its conversation, counted from 1."""
    digest: str
    exchange: Exchange


class Forgetting(NamedTuple):
    erased: list[StoredConversation]
    copies: list[tuple[StoredConversation, list[int]]]
    """The other conversations that held copies of erased exchanges, each with the copies' positions."""


class ConversationTable:
    def __init__(self, database: Database, showing: Showing) -> None:
        self._database = database
        self._showing = showing

    def put(
        self, owner: str, project_id: str, part: Part, *, is_named: bool = True, is_checked: bool = True
    ) -> Receipt:
        """Adds what is new in a part.

        Without `is_named`, its id is only a file's name, which other conversations may have too.
        `is_checked` says that today's readers made it from a transcript.
        """
        with self._database.write() as connection:
            if is_named:
                writer = SessionWriter(connection, owner, part.conversation.session_id)
            elif exchange_copies.are_all_copies(connection, owner, part.skipped, part.exchanges):
                return Receipt(Outcome.FORGOTTEN)
            else:
                writer = SessionWriter.for_unnamed(connection, owner, part)
            return writer.put(project_id, part, is_checked=is_checked)

    def close(self, owner: str, project_id: str, closing: Closing) -> Receipt:
        """Removes the unchecked exchanges that a transcript has shown to be doubled or nobody's words."""
        with self._database.write() as connection:
            return SessionWriter(connection, owner, closing.conversation.id).close(project_id, closing)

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
        """Returns the latest conversations that a person held on a branch. Some clients do not say the
        branch, so their conversations count on any."""
        return self._select(
            "owner = ?1 AND project_id = ?2 AND parent = '' AND branch IN ('', coalesce(?3, branch)) "
            "AND json_extract(body, '$.is_unattended') IS NULL ORDER BY ended_at DESC LIMIT ?4",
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
        """Returns the number of an author's conversations, keyed by project id."""
        with self._database.read() as connection:
            return dict(
                connection.execute(
                    "SELECT project_id, count(*) FROM conversations WHERE owner = ? GROUP BY project_id",
                    (owner,),
                ).fetchall()
            )

    def projects_and_owners(self) -> list[tuple[str, str]]:
        with self._database.read() as connection:
            return list(
                map(tuple, connection.execute("SELECT DISTINCT project_id, owner FROM conversations"))
            )

    def exchanges(self, stored: StoredConversation, first: int = 1) -> Iterator[ExchangeRow]:
        """Yields a conversation's exchanges from a position on, reading them as they are needed."""
        while True:
            with self._database.read() as connection:
                rows = connection.execute(
                    "SELECT seq, position, digest, at, body FROM conversation_exchanges"
                    " WHERE conversation = ? AND position >= ? ORDER BY position LIMIT 20",
                    (stored.number, first),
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
        return self._showing.exchange(decoded_exchange(body, at))

    def covered_by(self, *rules: Forgotten) -> list[StoredConversation]:
        """Returns the conversations that the rules cover, with their sub-agents' to any depth."""
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT number, owner, id, session, parent, project_id, started_at FROM conversations"
                f" WHERE owner {IN_LIST}",
                (Listed({rule.owner for rule in rules}),),
            ).fetchall()
        named = {(rule.owner, rule.id, rule.project_id) for rule in rules if rule.id}
        by_time = [rule for rule in rules if rule.before]
        numbers: set[int] = set()
        parents: set[tuple[str, str]] = set()
        while found := [
            (number, owner, id_)
            for number, owner, id_, session, parent, project_id, started_at in rows
            if number not in numbers
            and (
                (owner, parent) in parents
                or not named.isdisjoint(product([owner], (id_, session, parent), ("", project_id)))
                or any(
                    rule.owner == owner and started_at < rule.before and rule.project_id in ("", project_id)
                    for rule in by_time
                )
            )
        ]:
            numbers.update(number for number, _, _ in found)
            parents.update((owner, id_) for _, owner, id_ in found)
        return self._select(f"number {IN_LIST} ORDER BY number", Listed(numbers))

    def forget(self, *rules: Forgotten) -> Forgetting:
        """Erases what the rules cover, and keeps it from being stored again."""
        with self._database.write() as connection:
            erased = self._erase_covered(connection, rules)
            return Forgetting(erased, self._empty_copies(connection, {each.owner for each in erased}))

    def forget_again(self) -> bool:
        """Erases forgotten conversations from an older backup. Returns whether it had any, or copies."""
        with self._database.write() as connection:
            rules = self.forgotten()
            erased = self._erase_covered(connection, rules)
            return bool(self._empty_copies(connection, {each.owner for each in rules}) or erased)

    def forgotten(self) -> list[Forgotten]:
        with self._database.read() as connection:
            return [Forgotten(*row) for row in connection.execute("SELECT * FROM forgotten_conversations")]

    def _erase_covered(self, connection: Connection, rules: Sequence[Forgotten]) -> list[StoredConversation]:
        erased = self.covered_by(*rules)
        listed = (Listed(each.number for each in erased),)
        staying = connection.execute(
            "SELECT owner, session FROM conversations WHERE (owner, session) IN"
            f" (SELECT owner, session FROM conversations WHERE number {IN_LIST}) AND NOT number {IN_LIST}",
            listed * 2,
        )
        goes_on = set(map(tuple, staying))
        # By id too, for some clients give no time, and a project may be merged or made anew.
        by_id = [
            Forgotten(each.owner, session, each.project_id if (each.owner, session) in goes_on else "")
            for each in erased
            for session in [each.conversation.session_id]
        ]
        connection.executemany(
            "INSERT INTO forgotten_conversations VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            map(astuple, [*rules, *by_id]),
        )
        if not erased:
            return []
        exchanges = (row.exchange for each in erased for row in self.exchanges(each))
        repeats.mark_dismissals(connection, (text for each in exchanges for text in each.texts))
        repeats.erase_marked(connection)
        for each in erased:
            exchange_copies.mark_exchanges(connection, each.owner, each.number)
        # A file's state names the conversation's folder and branch.
        connection.execute(
            "DELETE FROM transcripts WHERE (owner, json_extract(state, '$.conversation.id')) IN"
            f" (SELECT owner, session FROM conversations WHERE number {IN_LIST})",
            listed,
        )
        connection.execute(f"DELETE FROM conversation_exchanges WHERE conversation {IN_LIST}", listed)
        connection.execute(f"DELETE FROM conversations WHERE number {IN_LIST}", listed)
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
                update(connection, stored.number, stored.project_id, replace(stored.conversation, title=""))
        return copies

    def _select(self, condition: str, *values: object) -> list[StoredConversation]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT body, owner, project_id, exchanges, number FROM conversations WHERE {condition}",
                values,
            )
            return [
                StoredConversation(
                    self._showing.conversation(msgspec.json.decode(body, type=Conversation)), *rest
                )
                for body, *rest in rows
            ]


def merge_projects(connection: Connection, absorbed_id: str, kept_id: str) -> None:
    for (number,) in connection.execute(
        "UPDATE conversations SET project_id = ? WHERE project_id = ? RETURNING number",
        (kept_id, absorbed_id),
    ).fetchall():
        store_anew(connection, number, 1)


class TranscriptTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, owner: str) -> dict[str, TranscriptState]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT key, state FROM transcripts WHERE owner = ?", (owner,))
            return {key: _STATE.decode(state) for key, state in rows}

    def note(self, owner: str, key: str, state: TranscriptState) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO transcripts VALUES (?, ?, ?)"
                " ON CONFLICT (owner, key) DO UPDATE SET state = excluded.state",
                (owner, key, msgspec.json.encode(state).decode()),
            )
