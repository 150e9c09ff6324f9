"""The tables of access tokens and of the dashboard's sign-ins. Both hold hashes, never secrets."""

import json

from lorebank_core.store.database import Database
from lorebank_core.values.caller import Role
from lorebank_core.values.times import timestamp
from lorebank_core.values.tokens import Token


class TokenTable:
    """The access tokens, in any state. A token is never deleted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def has_any(self) -> bool:
        with self._database.read() as connection:
            return connection.execute("SELECT 1 FROM access_tokens").fetchone() is not None

    def all(self) -> list[Token]:
        """Every token, the oldest first."""
        return self._select("true")

    def by_hash(self, token_hash: str) -> Token | None:
        return next(iter(self._select("hash = ?", token_hash)), None)

    def signed_in_with(self, cookie_hash: str) -> str | None:
        """The hash of the secret behind a sign-in that has not expired."""
        with self._database.read() as connection:
            row = connection.execute(
                "SELECT secret_hash FROM browser_sign_ins WHERE hash = ? AND expires_at > ?",
                (cookie_hash, timestamp()),
            ).fetchone()
        return str(row[0]) if row else None

    def insert(self, token: Token) -> None:
        projects = None if token.projects is None else json.dumps(sorted(token.projects))
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO access_tokens VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
                (
                    token.hash,
                    token.name,
                    token.role.name.lower(),
                    projects,
                    token.created_at,
                    token.expires_at,
                    token.author_id,
                ),
            )

    def revoke(self, token_hash: str) -> None:
        with self._database.write() as connection:
            connection.execute(
                "UPDATE access_tokens SET revoked_at = ? WHERE hash = ?", (timestamp(), token_hash)
            )

    def add_sign_in(self, cookie_hash: str, secret_hash: str, expires_at: str) -> None:
        """Adds a sign-in, and deletes those that have expired."""
        with self._database.write() as connection:
            connection.execute("DELETE FROM browser_sign_ins WHERE expires_at <= ?", (timestamp(),))
            connection.execute(
                "INSERT INTO browser_sign_ins VALUES (?, ?, ?)", (cookie_hash, secret_hash, expires_at)
            )

    def delete_sign_in(self, cookie_hash: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM browser_sign_ins WHERE hash = ?", (cookie_hash,))

    def _select(self, condition: str, *parameters: str) -> list[Token]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT * FROM access_tokens WHERE {condition} ORDER BY created_at", parameters
            ).fetchall()
        return [
            Token(
                hash=row["hash"],
                name=row["name"],
                role=Role[row["role"].upper()],
                projects=frozenset(json.loads(row["projects"])) if row["projects"] else None,
                created_at=row["created_at"],
                expires_at=row["expires_at"],
                revoked_at=row["revoked_at"],
                author_id=row["author_id"],
            )
            for row in rows
        ]
