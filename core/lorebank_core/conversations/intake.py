"""Taking conversations into the store: from this machine's clients, or from whoever sends them."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from lorebank_core.conversations.places import ConversationPlaces
from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.system.cancellation import Patience
from lorebank_core.system.container import PROJECTS_FOLDER, is_container
from lorebank_core.system.periodic import PeriodicTask
from lorebank_core.values.caller import Caller
from lorebank_core.values.conversations import Closing, Outcome, Part, Receipt, TranscriptState, Whereabouts
from lorebank_core.workspace.authors import identified, operator
from lorebank_core.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lorebank_core.conversations.transcripts.collector import Collector

_REST_FACTOR = 100
_LONGEST_REST_SECONDS = 300.0


class Intake:
    """The Destination for one caller's conversations."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        caller: Caller,
        *,
        only_served: bool,
        trusts_names: bool = True,
        project_id: str | None = None,
    ) -> None:
        """With `only_served`, a project must have its folder here. With `project_id`, every conversation goes
        to that project."""
        self._store = store
        self._workspace = workspace
        self._places = ConversationPlaces(store, workspace, caller, trusts_names=trusts_names)
        self._caller = caller
        self._only_served = only_served
        self._project_id = project_id
        self.on_change: Callable[[], None] = lambda: None

    @property
    def _owner(self) -> str:
        """The caller's author id. It is looked up each time, since a restore may change the owner's id."""
        return identified(self._store, self._caller).author_id

    def states(self) -> dict[str, TranscriptState]:
        return self._store.transcripts.of(self._owner)

    def note(self, key: str, state: TranscriptState) -> None:
        self._store.transcripts.note(self._owner, key, state)

    def project_of(self, where: Whereabouts) -> str | None:
        if self._project_id:
            return self._project_id
        project = self._places.project_of(where)
        is_wanted = project and (not self._only_served or self._workspace.sources(self._caller, project))
        return project.id if project and is_wanted else None

    def put(self, part: Part, *, is_named: bool) -> Receipt:
        if (project_id := self.project_of(part.conversation.whereabouts)) is None:
            return Receipt(Outcome.NOT_SERVED)
        receipt = self._store.conversations.put(self._owner, project_id, part, is_named=is_named)
        self.on_change()
        return receipt

    def close(self, closing: Closing) -> Receipt:
        if (project_id := self.project_of(closing.conversation.whereabouts)) is None:
            return Receipt(Outcome.NOT_SERVED)
        receipt = self._store.conversations.close(self._owner, project_id, closing)
        self.on_change()
        return receipt


class LocalReading:
    """Follows this machine's transcripts, if that is switched on."""

    def __init__(self, settings: Settings, store: Store, workspace: Workspace) -> None:
        self._settings = settings
        # A container that is not told the host's paths has nothing but names to go by.
        is_mounted = is_container() and bool(
            settings.directory and settings.directory.is_relative_to(PROJECTS_FOLDER)
        )
        trusts_names = is_mounted and not settings.host_root
        self.intake = Intake(
            store, workspace, operator(settings), only_served=True, trusts_names=trusts_names
        )
        self.task = PeriodicTask("conversations", self._step)
        self._collector: Collector | None = None
        self._read_from: float | None = None
        """When the last whole reading began."""

    @property
    def is_behind(self) -> bool:
        """Whether the first reading is still going on."""
        return self._collector is not None and self._read_from is None

    def start(self) -> None:
        from lorebank_core.conversations.transcripts.collector import Collector

        self._collector = Collector.of_this_machine(self._settings.conversation_path, self.intake)
        self.task.start()

    def stop(self) -> None:
        if self._collector:
            self._collector.is_stopped = True
        self.task.stop()

    def await_first(self, patience: Patience) -> None:
        """Waits briefly for the first reading. Later, triggers a new reading for the next call if due."""
        patience.wait_until(lambda: not (self.is_behind and patience.is_starting))
        if self._read_from and time.monotonic() - self._read_from > self._settings.rescan_seconds / 3:
            self.task.wake()

    def await_fresh(self, patience: Patience) -> None:
        """Waits a moment for what has been written until now."""
        asked = time.monotonic()
        if self._read_from is None:
            self.await_first(patience)
            return
        self.task.wake()
        patience.wait_until(lambda: (self._read_from or 0) >= asked)

    def _step(self) -> float:
        started, worked = time.monotonic(), time.thread_time()
        if self._collector:
            self._collector.collect()
        self._read_from = started
        return max(
            self._settings.rescan_seconds,
            min(_REST_FACTOR * (time.thread_time() - worked), _LONGEST_REST_SECONDS),
        )
