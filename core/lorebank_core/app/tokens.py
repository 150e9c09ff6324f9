"""Use cases: access tokens, and the dashboard's sign-ins. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from lorebank_core.errors import InvalidInputError, NotFoundError, RefusedError
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.system.owner_secret import ensure_owner_secret, read_owner_secret
from lorebank_core.text import fold_name
from lorebank_core.values.call import Call
from lorebank_core.values.caller import ANONYMOUS, AUTHOR_ID, Caller, Role, local_author_id
from lorebank_core.values.times import time_bound, timestamp
from lorebank_core.values.tokens import SIGN_IN_LIFETIME, NewToken, Token
from lorebank_core.workspace.authors import identified, operator
from lorebank_core.workspace.registry import ProjectRegistry

OWNER = "owner"
"""Given in place of an author id, this stands for whoever runs the command."""

_MANAGING = "Managing tokens"
_LINK_LIFETIME = timedelta(minutes=5)
_NAME = re.compile(r"\w[\w .@+-]{0,63}")
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) ?([smhdwy]?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "": 86400, "w": 7 * 86400, "y": 365 * 86400}


class Tokens:
    """Makes and revokes tokens, and tells whose a secret is."""

    def __init__(self, settings: Settings, store: Store, registry: ProjectRegistry) -> None:
        self._settings = settings
        self._store = store
        self._registry = registry

    # Managing

    def create(
        self,
        call: Call,
        name: str,
        role: Role,
        projects: Sequence[str] = (),
        expires: str | None = None,
        author_id: str | None = None,
    ) -> NewToken:
        """Makes a token, limited to the projects of these names if there are any. It is a new author's,
        unless an `author_id` is given.

        Whoever started the process may name new projects, and cannot be locked out by the first token.
        """
        caller = call.caller
        caller.require_full_access(_MANAGING)
        caller.require(Role.WRITE)
        name = name.strip()
        if not _NAME.fullmatch(name):
            raise InvalidInputError("A token's name has up to 64 letters, digits, spaces and . @ + - _.")
        if author_id is not None:
            _require_operator(caller)
            if author_id != OWNER and not AUTHOR_ID.fullmatch(author_id):
                raise InvalidInputError(
                    f"That is no author id. Give {OWNER!r}, or see `lorebank token list`."
                )
        with self._store.write():
            is_first = not self.are_required()
            if is_first and not caller.is_owner and (role is not Role.ADMIN or projects):
                raise InvalidInputError("The first token must be an admin's, for all projects.")
            earlier = self._named(name)
            if any(token.state == "active" for token in earlier):
                raise InvalidInputError(
                    f"There is already a token {name!r}. Renew or revoke it, or choose another name."
                )
            new_projects = [each for each in projects if not self._registry.find(each)]
            project_named = self._registry.ensure if caller.local else self._registry.get
            limits = frozenset(project_named(each).id for each in projects) if projects else None
            # The first token that the owner makes in their own name is theirs.
            is_own = caller.is_owner and not earlier and fold_name(name) == fold_name(caller.author)
            if author_id == OWNER or (author_id is None and is_own):
                author_id = caller.author_id
            namesake_id = None if author_id else self._namesake_of(caller, name)
            secret = _new_secret()
            hashed = _hashed(secret)
            author_id = author_id or f"token-{hashed[:16]}"
            self._store.tokens.insert(
                Token(hashed, name, role, limits, timestamp(), _expiry(expires), None, author_id)
            )
        return NewToken(secret, is_first, new_projects, namesake_id, author_id == caller.author_id)

    def renew(self, call: Call, name: str, expires: str | None = None) -> str:
        """Replaces the latest token of a name, in any state, by one for the same author. Returns its secret.

        By default, it lasts as long as the old one was meant to.
        """
        _require_operator(call.caller)
        with self._store.write():
            named = sorted(self._named(name), key=lambda token: token.state == "active")
            if not named:
                raise NotFoundError(f"There is no token {name[:64]!r} to renew. See `lorebank token list`.")
            old, secret = named[-1], _new_secret()
            if not old.revoked_at:
                self._store.tokens.revoke(old.hash)
            self._store.tokens.insert(
                replace(
                    old,
                    hash=_hashed(secret),
                    created_at=timestamp(),
                    expires_at=_expiry(expires) if expires else _same_lifetime(old),
                    revoked_at=None,
                )
            )
        return secret

    def all(self, call: Call) -> list[Token]:
        call.caller.require_full_access(_MANAGING)
        return [self._with_parts(token) for token in self._store.tokens.all()]

    def revoke(self, call: Call, name: str) -> None:
        call.caller.require_full_access(_MANAGING)
        with self._store.write():
            tokens = [token for token in self._named(name) if not token.revoked_at]
            if not tokens:
                raise NotFoundError(f"There is no token {name[:64]!r} to revoke. See `lorebank token list`.")
            for token in tokens:
                self._store.tokens.revoke(token.hash)

    def owners_secret(self) -> str:
        """Returns the owner's secret, and creates it if there is none yet."""
        return ensure_owner_secret(self._settings.data_dir)

    # Authenticating, which comes before there is a call

    def are_required(self) -> bool:
        """Whether callers need a token: from the first one on, and for good."""
        return self._store.tokens.has_any()

    def anonymous(self, *, as_original: bool) -> Caller:
        """Whoever calls without a token. The originals share their one memory with every local client."""
        owner = identified(self._store, operator(self._settings)).author_id if as_original else ""
        return Caller(author=self._settings.author, known_author_id=ANONYMOUS, stands_in_for=owner)

    def by_secret(self, secret: str) -> Token | None:
        return self._by_hash(_hashed(secret))

    def by_sign_in(self, cookie: str) -> Token | None:
        secret_hash = self._store.tokens.signed_in_with(_hashed(cookie))
        return self._by_hash(secret_hash) if secret_hash else None

    def sign_in(self, secret: str) -> str | None:
        """Returns a cookie secret, so the browser need not keep the token. None for an inactive token."""
        token = self.by_secret(secret)
        return self._new_sign_in(token.hash, SIGN_IN_LIFETIME) if token else None

    def new_sign_in_code(self, secret_hash: str) -> str:
        """A code for a link. It works once, since it may be seen in a history or a list of processes."""
        return self._new_sign_in(secret_hash, _LINK_LIFETIME, "code ")

    def owners_sign_in_code(self) -> str:
        return self.new_sign_in_code(_hashed(self.owners_secret()))

    def sign_in_with_code(self, code: str) -> str | None:
        """Uses up a one-time code and returns a secret for a cookie. None if the code is not valid."""
        hashed = _hashed(f"code {code}")
        if not self._store.tokens.signed_in_with(hashed):
            return None  # A stranger's guess must not take the write lock.
        with self._store.write():
            secret_hash = self._store.tokens.signed_in_with(hashed)
            self._store.tokens.delete_sign_in(hashed)
            return self._new_sign_in(secret_hash, SIGN_IN_LIFETIME) if secret_hash else None

    def sign_out(self, cookie: str) -> None:
        self._store.tokens.delete_sign_in(_hashed(cookie))

    def _named(self, name: str) -> list[Token]:
        return [token for token in self._store.tokens.all() if fold_name(token.name) == fold_name(name)]

    def _new_sign_in(self, secret_hash: str, lifetime: timedelta, purpose: str = "") -> str:
        secret, expiry = secrets.token_urlsafe(32), timestamp(datetime.now(UTC) + lifetime)
        self._store.tokens.add_sign_in(_hashed(purpose + secret), secret_hash, expiry)
        return secret

    def _by_hash(self, secret_hash: str) -> Token | None:
        """An active token, or one that stands for the owner's secret."""
        if token := self._store.tokens.by_hash(secret_hash):
            return self._with_parts(token) if token.state == "active" else None
        settings = self._settings
        owners = read_owner_secret(settings.data_dir)
        if owners is None or not secrets.compare_digest(_hashed(owners), secret_hash):
            return None
        owner = identified(self._store, operator(settings))
        return Token(secret_hash, owner.author, Role.ADMIN, None, "", None, None, owner.author_id, True)

    def _namesake_of(self, maker: Caller, name: str) -> str | None:
        if earlier := self._named(name):
            return earlier[-1].author_id
        # An admin is not told who has something private.
        local = local_author_id(name)
        return local if maker.local and local in self._store.authors.with_own_content() else None

    def _with_parts(self, token: Token) -> Token:
        """A token for a project also reaches that project's parts."""
        if token.projects is None:
            return token
        parts = {part for part, whole in self._registry.parents().items() if whole in token.projects}
        return replace(token, projects=token.projects | parts)


def _require_operator(caller: Caller) -> None:
    """An admin who could make a token for another author could read what is private to them."""
    if not caller.local:
        raise RefusedError("Only whoever runs the server can give a token an earlier author.")


def _new_secret() -> str:
    return f"lorebank_{secrets.token_hex(24)}"


def _same_lifetime(token: Token) -> str | None:
    if token.expires_at is None:
        return None
    lifetime = datetime.fromisoformat(token.expires_at) - datetime.fromisoformat(token.created_at)
    now = datetime.now(UTC)
    return timestamp(now + min(lifetime, datetime.max.replace(tzinfo=UTC) - now))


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
