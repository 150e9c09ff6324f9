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
    """It is no stored token, but stands for the secret in the data folder."""

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timestamp() else "active"

    def names_among(self, known: Sequence[Project]) -> list[str] | None:
        """The names of its projects; None if it is not limited.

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
    """It cannot be had again."""
    is_first: bool
    """From now on the gateway asks everyone for a token."""
    new_projects: list[str]
    """The projects that were made for it."""
    namesake_id: str | None = None
    """The author id of somebody else of its name, whose private records and conversations it does not get."""
    is_owners: bool = False
