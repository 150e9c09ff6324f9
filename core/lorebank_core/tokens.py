"""Access tokens, and the dashboard's sign-ins. Only their hashes are stored."""

import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from lorebank_core.errors import InvalidInputError, NotFoundError
from lorebank_core.store.database import Database
from lorebank_core.text import fold_name
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.projects import Project
from lorebank_core.values.times import time_bound, timestamp
from lorebank_core.values.tokens import SIGN_IN_LIFETIME, Token, require_token_manager

_NAME = re.compile(r"\w[\w .@+-]{0,63}")
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) ?([smhdwy]?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400, "y": 365 * 86400}


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def are_required(self) -> bool:
        """From the first token on, and for good."""
        with self._database.read() as connection:
            return connection.execute("SELECT 1 FROM tokens").fetchone() is not None

    def create(
        self,
        caller: Caller,
        name: str,
        role: Role,
        projects: Sequence[Project] = (),
        expires: str | None = None,
    ) -> str:
        """Returns the secret, which cannot be had again."""
        require_token_manager(caller)
        if not _NAME.fullmatch(name := name.strip()):
            raise InvalidInputError("A token's name has up to 64 letters, digits, spaces and . @ + - _.")
        secret = f"lorebank_{secrets.token_hex(24)}"
        limits = json.dumps([project.id for project in projects]) if projects else None
        with self._database.write() as connection:
            if self._active_named(name):
                raise InvalidInputError(
                    f"There is already a token {name!r}. Revoke it, or choose another name."
                )
            connection.execute(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, NULL)",
                (_hashed(secret), name, role.name.lower(), limits, timestamp(), _expiry(expires)),
            )
        return secret

    def listed(self, caller: Caller) -> list[Token]:
        require_token_manager(caller)
        return self._where("1")

    def revoke(self, caller: Caller, name: str) -> None:
        require_token_manager(caller)
        with self._database.write() as connection:
            tokens = [t for t in self._where("revoked_at IS NULL") if fold_name(t.name) == fold_name(name)]
            if not tokens:
                raise NotFoundError(f"There is no token {name[:64]!r} to revoke. See `lorebank token list`.")
            for token in tokens:
                connection.execute(
                    "UPDATE tokens SET revoked_at = ? WHERE hash = ?", (timestamp(), token.hash)
                )

    def by_secret(self, secret: str) -> Token | None:
        return self._active("hash = ?", _hashed(secret))

    def by_sign_in(self, cookie: str) -> Token | None:
        signed_in = "SELECT token_hash FROM sign_ins WHERE hash = ? AND expires_at > ?"
        return self._active(f"hash = ({signed_in})", _hashed(cookie), timestamp())

    def sign_in(self, token: Token) -> str:
        """A secret for a cookie, so that the browser need not keep the token."""
        cookie, until = secrets.token_urlsafe(32), timestamp(datetime.now(UTC) + SIGN_IN_LIFETIME)
        with self._database.write() as connection:
            connection.execute("DELETE FROM sign_ins WHERE expires_at <= ?", (timestamp(),))
            connection.execute("INSERT INTO sign_ins VALUES (?, ?, ?)", (_hashed(cookie), token.hash, until))
        return cookie

    def sign_out(self, cookie: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM sign_ins WHERE hash = ?", (_hashed(cookie),))

    def _active_named(self, name: str) -> bool:
        return any(fold_name(t.name) == fold_name(name) and t.state == "active" for t in self._where("1"))

    def _active(self, condition: str, *parameters: str) -> Token | None:
        return next((token for token in self._where(condition, *parameters) if token.state == "active"), None)

    def _where(self, condition: str, *parameters: str) -> list[Token]:
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT * FROM tokens WHERE {condition} ORDER BY created_at", parameters
            )
            return [
                Token(
                    hash_, name, Role[role.upper()], frozenset(json.loads(limits)) if limits else None, *times
                )
                for hash_, name, role, limits, *times in rows
            ]


def _hashed(secret: str) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _expiry(text: str | None) -> str | None:
    if not text or text.strip() == "never":
        return None
    try:
        if duration := _DURATION.fullmatch(text.strip()):
            return timestamp(
                datetime.now(UTC) + timedelta(seconds=float(duration[1]) * _SECONDS[duration[2]])
            )
        moment = time_bound(text, is_end=True)
    except (InvalidInputError, OverflowError):
        moment = None
    if moment is None or moment <= timestamp():
        raise InvalidInputError("A token expires after a time such as 12h, 90d or 1y, or on a date to come.")
    return moment
