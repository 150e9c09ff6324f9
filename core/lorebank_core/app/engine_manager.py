"""Which engine is in use. After `reindex`, another takes its place."""

import logging
import time
from contextlib import ExitStack, suppress

from lorebank_core.app.engine import Engine, EngineFactory
from lorebank_core.backends import providers
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.index.spec import IndexSpec
from lorebank_core.store.store import Store
from lorebank_core.system.periodic import PeriodicTask

log = logging.getLogger(__name__)

FOLLOW_SECONDS = 1.0
"""How often a running process looks whether `reindex` has switched the store to another index."""


class EngineManager:
    """Holds the current engine. A use case takes it once, and keeps to that one for its call."""

    def __init__(self, store: Store, factory: EngineFactory) -> None:
        self._store = store
        self._factory = factory
        self._engine: Engine | None = None
        self._engine_parts = ExitStack()
        self._follower = PeriodicTask("model", self._follow)
        # On a thread of its own, since an endpoint may take minutes to load its model.
        self._reloader = PeriodicTask("endpoint", self._reload_model)

    @property
    def is_open(self) -> bool:
        return self._engine is not None

    @property
    def current(self) -> Engine:
        if self._engine is None:
            raise RuntimeError("This use case needs the index, which Mode.STORE does not open.")
        return self._engine

    def open(self, spec: IndexSpec) -> None:
        parts = ExitStack()
        self._engine = parts.enter_context(self._factory.open(spec))
        self._engine_parts = parts

    def follow_store(self) -> None:
        """From now on, switches engines whenever the store's spec changes."""
        self._follower.start()
        self._reloader.start()

    def close(self) -> None:
        self._follower.stop()
        self._reloader.stop()
        self._engine_parts.close()

    def _follow(self) -> float:
        old, old_parts = self.current, self._engine_parts
        spec = providers.stored_spec(self._store)
        if spec and spec != old.spec:
            self.open(spec)
            log.info("Switched to the index %s", self.current.index.name)
            providers.load_in_background(self.current.embedder.load)
            for task in old.background_tasks.values():
                task.stop()
            time.sleep(FOLLOW_SECONDS)  # For the calls that are under way.
            old_parts.close()
            self.current.indexer.rescan()
        return FOLLOW_SECONDS

    def _reload_model(self) -> float:
        """Without this, an idle gateway would stay unready after its endpoint is back."""
        engine = self.current
        if engine.spec.is_remote and engine.embedder.state().problem:
            with suppress(ModelUnavailableError):
                engine.embedder.load()
        return FOLLOW_SECONDS
