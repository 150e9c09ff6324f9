"""Callers: who is asking, and what they may do."""

import hashlib
import re
from dataclasses import dataclass, field
from enum import IntEnum

from lorebank_core.errors import RefusedError
from lorebank_core.values.client_folder import ClientFolder

AUTHOR_ID = re.compile("(?:local|token)-[0-9a-f]{16}")
ANONYMOUS = f"local-{0:016}"
"""The author id of everybody who calls a gateway without a token or the owner's secret."""

# By a part of the name that each gives in MCP's handshake.
_CLIENT_BY_NAME = {
    "claude-code": "claude-code",
    "codex": "codex",
    "gemini": "gemini",
    "cursor": "cursor",
    "cline": "cline",
    "visual studio code": "vscode",
}


class Role(IntEnum):
    """What a caller may do. Each role includes those before it."""

    READ = 1
    WRITE = 2
    ADMIN = 3


@dataclass(frozen=True)
class Caller:
    """The person or agent behind a connection."""

    project: str | None = None
    """The connection's project, for calls that name none."""

    local: bool = False
    """The caller started this process, so it can already read whatever the process can."""

    author: str = "local"
    client: str = ""
    """The name of the client program that the caller uses."""

    role: Role = Role.ADMIN
    projects: frozenset[str] | None = None
    """The ids of the only projects that the caller may know of. None if the caller is not limited."""

    write_refusal: str = ""
    """Why the caller may write nothing here, whatever its role. Empty if there is no such reason."""

    hidden_projects: frozenset[str] = frozenset()
    """The ids of the projects that hold nothing for the caller, who must not learn even their names."""

    goes_by_login: bool = False
    """The caller has no token and no chosen name. On its own store it is the owner, whatever its login."""

    is_owner: bool = False
    """Whether the caller runs this store, and so is served the notes that git ignores. Resolving a call sets
    this for a local caller, and for a token of the owner's."""

    stands_in_for: str = ""
    """The id of another author whose unassigned records the caller sees, though not their private ones."""

    known_author_id: str = ""
    """The author id from a token or from the store. If empty, `author_id` is derived from the name."""
    folder: ClientFolder | None = None

    max_reply_tokens: int | None = None
    """The size of the largest reply that the caller's client accepts, if set."""

    uses_original: bool = False
    """Whether the caller uses a tool from an original product's toolset. Such a tool keeps that product's
    reach and reply size, and sees no commits or conversations."""

    tools: frozenset[str] = frozenset()
    """The names of the tools that the caller is offered. A notice never refers it to any other tool."""

    host_folders: dict[str, str] = field(default_factory=dict)
    """Source id to the folder's path on the caller's machine, learnt from the paths that it sends."""

    @property
    def author_id(self) -> str:
        """The id that owns the caller's private records and conversations. Only without a token is it derived
        from the name."""
        return self.known_author_id or local_author_id(self.author)

    @property
    def known_client(self) -> str | None:
        """Lorebank's own name for the caller's client program, or None for an unknown client."""
        name = self.client.lower()
        return next((client for part, client in _CLIENT_BY_NAME.items() if part in name), None)

    @property
    def has_full_access(self) -> bool:
        """Whether the caller is an admin of every project. An admin of one must never reach the rest."""
        return self.role is Role.ADMIN and self.projects is None

    def require_full_access(self, what: str) -> None:
        if not self.has_full_access:
            raise RefusedError(f"{what} is for admins who are not limited to projects.")

    def require_own_identity(self, what: str) -> None:
        if self.author_id == ANONYMOUS:
            raise RefusedError(
                f"{what} cannot be kept for a caller without a token, who could be anybody. "
                "Run `lorebank configure` on the server's machine, or use a token."
            )

    def may_know(self, project_id: str) -> bool:
        return (
            project_id not in self.hidden_projects if self.projects is None else project_id in self.projects
        )

    def require(self, role: Role) -> None:
        if self.role < role:
            raise RefusedError(f"This needs the {role.name.lower()} role; yours is {self.role.name.lower()}.")
        if role >= Role.WRITE and self.write_refusal:
            raise RefusedError(self.write_refusal)


def local_author_id(name: str) -> str:
    """Returns the author id for a name. An id is returned unchanged, so whoever runs a command on the store
    can act for a token's author."""
    if AUTHOR_ID.fullmatch(name):
        return name
    return f"local-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}"
