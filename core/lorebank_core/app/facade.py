"""The front door of core."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from lorebank_core.app.browsing import Browsing
from lorebank_core.app.health import Health
from lorebank_core.app.indexing import Indexing
from lorebank_core.app.maintenance import Maintenance
from lorebank_core.app.projects import Projects
from lorebank_core.app.search import Search
from lorebank_core.app.tokens import Tokens
from lorebank_core.backends.models import download_models
from lorebank_core.context.use_cases import ProjectContext
from lorebank_core.conversations.use_cases import Conversations
from lorebank_core.publishing.use_cases import Publishing
from lorebank_core.recall.deliveries import DeliveryLog
from lorebank_core.recall.use_cases import Recall
from lorebank_core.records.branches import BranchFollower
from lorebank_core.records.history import History
from lorebank_core.records.memories import Memories
from lorebank_core.review.use_cases import Review
from lorebank_core.transfer.use_cases import Transfer, restore_damaged
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Caller
from lorebank_core.workspace.resolver import CallResolver


class Replicas(Protocol):
    """Messaging between gateways. `tell` and `ask` wait for Redis, and raise UnavailableError without it."""

    def listen(self, topic: str, listener: Callable[[bytes, Callable[[bytes | None], None]], None]) -> None:
        """Registers a listener for other gateways' messages. It also gets a function to answer questions."""

    def tell(self, topic: str, body: bytes) -> None: ...

    def ask(self, topic: str, body: bytes) -> bytes | None: ...


@dataclass(frozen=True)
class Lorebank:
    """Every use case, by topic.

    Tools, pages and commands resolve a call, pass it to one use case, and present the result.
    Use cases take and return only the types in `lorebank_core.values`, and fail with a LorebankError.
    """

    memories: Memories
    branches: BranchFollower
    search: Search
    context: ProjectContext
    publishing: Publishing
    review: Review
    browsing: Browsing
    conversations: Conversations
    recall: Recall
    deliveries: DeliveryLog
    history: History
    projects: Projects
    tokens: Tokens
    transfer: Transfer
    indexing: Indexing
    maintenance: Maintenance
    health: Health
    replicas: Replicas | None
    """The channel to the other gateways. None unless this is a gateway with Redis."""
    _resolver: CallResolver
    _write_refusal: str

    def resolve(self, caller: Caller, project: str | None = None, path: str | None = None) -> Call:
        """Finds the project, checkout and branch of a call that names this project or file, or neither."""
        call = self._resolver.resolve(replace(caller, write_refusal=self._write_refusal), project, path)
        self.branches.follow(call)
        return call

    download_models = staticmethod(download_models)
    restore_damaged = staticmethod(restore_damaged)
