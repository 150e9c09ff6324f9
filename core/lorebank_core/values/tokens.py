"""Access tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from lorebank_core.errors import RefusedError
from lorebank_core.values.caller import Caller, Role
from lorebank_core.values.projects import Project
from lorebank_core.values.times import timestamp

SIGN_IN_LIFETIME = timedelta(days=14)


@dataclass(frozen=True)
class Token:
    hash: str
    name: str
    role: Role
    projects: frozenset[str] | None
    created_at: str
    expires_at: str | None
    revoked_at: str | None

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timestamp() else "active"

    def names_among(self, known: Sequence[Project]) -> list[str] | None:
        """A project that has been merged into another is gone: a merge never widens a token."""
        return None if self.projects is None else [each.name for each in known if each.id in self.projects]

    def reach(self, known: Sequence[Project]) -> str:
        names = self.names_among(known)
        return "all" if names is None else ", ".join(names) or "none"

    def caller(self) -> Caller:
        return Caller(author=self.name, role=self.role, projects=self.projects)


def manages_tokens(caller: Caller) -> bool:
    """An admin of one project could otherwise make a token for all."""
    return caller.role is Role.ADMIN and caller.projects is None


def require_token_manager(caller: Caller) -> None:
    if not manages_tokens(caller):
        raise RefusedError("Tokens are managed by admins who are not limited to projects.")
