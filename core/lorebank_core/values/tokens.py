"""Access tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.projects import Project
from lorebank_core.values.times import timestamp

SIGN_IN_LIFETIME = timedelta(days=14)


@dataclass(frozen=True)
class Token:
    """An access token, without its secret."""

    hash: str
    name: str
    role: Role
    projects: frozenset[str] | None
    created_at: str
    expires_at: str | None
    revoked_at: str | None
    author_id: str
    is_owners_secret: bool = False
    """Whether this stands for the owner's secret in the data folder, and is not a stored token."""

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timestamp() else "active"

    def names_among(self, known: Sequence[Project]) -> list[str] | None:
        """The names of the token's projects; None if it is not limited.

        A project that has been merged into another is gone: a merge never widens a token."""
        return None if self.projects is None else [each.name for each in known if each.id in self.projects]

    def reach(self, known: Sequence[Project]) -> str:
        names = self.names_among(known)
        return "all" if names is None else ", ".join(names) or "none"

    def caller(self) -> Caller:
        return Caller(
            author=self.name,
            role=self.role,
            projects=self.projects,
            known_author_id=self.author_id,
            is_owner=self.is_owners_secret,
        )


@dataclass(frozen=True)
class NewToken:
    secret: str
    """The token's secret, which cannot be retrieved later."""
    is_first: bool
    """Whether this is the store's first token, after which the gateway asks everyone for one."""
    new_projects: list[str]
    """The names of the projects that were created for the token."""
    namesake_id: str | None = None
    """The id of another author of the same name, whose private records and conversations the token lacks."""
    is_owners: bool = False
