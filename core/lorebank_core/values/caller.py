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
    """The program that it uses."""

    role: Role = Role.ADMIN
    projects: frozenset[str] | None = None
    """The ids of the only projects that it may know of, if it is limited."""

    write_refusal: str = ""
    """Why it may write nothing here, whatever its role."""

    hidden_projects: frozenset[str] = frozenset()
    """The ids of those that hold nothing for it, whose very names are somebody else's business."""

    goes_by_login: bool = False
    """It has no token and has chosen no name. On a store of its own it is the owner, whatever its login."""

    is_owner: bool = False
    """It runs this store, and is served the notes that git ignores. Resolving a call sets it for a local
    caller, and for a token of the owner's."""

    stands_in_for: str = ""
    """The id of another author whose unassigned records it sees, though not their private ones."""

    known_author_id: str = ""
    """See `author_id`."""
    folder: ClientFolder | None = None
    """Where it works, if that is known."""

    max_reply_tokens: int | None = None
    """The largest reply that its client takes, if that is set."""

    uses_original: bool = False
    """It calls a tool of an original's toolset, which keeps that product's reach and size of reply, and has
    no commits or conversations."""

    tools: frozenset[str] = frozenset()
    """Those that it is offered. A notice sends it to no other."""

    host_folders: dict[str, str] = field(default_factory=dict)
    """Source id to the folder's path on the caller's machine, learnt from the paths that it sends."""

    @property
    def author_id(self) -> str:
        """Whose private records and conversations it has. Only without a token does the name decide."""
        return self.known_author_id or local_author_id(self.author)

    @property
    def known_client(self) -> str | None:
        """Our own name for its program, if we know that."""
        name = self.client.lower()
        return next((client for part, client in _CLIENT_BY_NAME.items() if part in name), None)

    @property
    def has_full_access(self) -> bool:
        """Whether it is an admin of every project. An admin of one must not reach the rest by any means."""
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
    """Whoever runs a command on the store may also give an id for a name, and so act for a token's author."""
    if AUTHOR_ID.fullmatch(name):
        return name
    return f"local-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}"
