"""The store's owner, and the authors who have something of their own in it."""

from typing import NamedTuple

from lorebank_core.store.database import Database
from lorebank_core.store.meta import set_fact
from lorebank_core.values.scopes import sole_reader_of, unassigned_scope


class Owner(NamedTuple):
    """Whoever the store is for. The id stays when the store moves to another machine or login."""

    id: str
    login: str


class AuthorTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def owner(self) -> Owner | None:
        """Returns the store's owner. None only in a copy of a store from before version 6."""
        with self._database.read() as connection:
            facts = connection.execute(
                "SELECT value FROM meta WHERE key IN ('owner_id', 'owner_login') ORDER BY key"
            ).fetchall()
        return Owner(*(value for (value,) in facts)) if facts else None

    def set_owner(self, owner: Owner) -> None:
        with self._database.write() as connection:
            set_fact(connection, "owner_id", owner.id)
            set_fact(connection, "owner_login", owner.login)

    def name_of(self, author_id: str) -> str | None:
        """The name on an author's latest private or unassigned record."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT author FROM records WHERE scope = ? OR scope LIKE ? ORDER BY id DESC LIMIT 1",
                (unassigned_scope(author_id), f"private:{author_id}:%"),
            ).fetchone()
        return str(row[0]) if row else None

    def with_own_content(self) -> set[str]:
        """The ids of the authors who have private or unassigned records, or conversations, even forgotten."""
        with self._database.read() as connection:
            scopes = connection.execute(
                "SELECT DISTINCT scope FROM record_counts WHERE total > 0 AND state != 'purged'"
            ).fetchall()
            talkers = connection.execute(
                "SELECT owner FROM conversations UNION SELECT owner FROM forgotten_conversations"
            ).fetchall()
        return {author for (scope,) in scopes if (author := sole_reader_of(scope))} | {
            author for (author,) in talkers
        }
