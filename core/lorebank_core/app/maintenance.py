"""Use cases that need a second Lorebank beside this one: changing the model, and the self-test."""

import dataclasses
import secrets
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from lorebank_core.app.health import Health
from lorebank_core.app.indexing import Indexing
from lorebank_core.app.search import Search
from lorebank_core.backends import providers
from lorebank_core.backends.old_indexes import drop_old_index, reindex_lock
from lorebank_core.errors import UnavailableError
from lorebank_core.index.spec import IndexSpec, requested_spec
from lorebank_core.records.memories import Memories
from lorebank_core.settings import Settings
from lorebank_core.store.meta import SPEC_BEING_BUILT, SPEC_RETIRED
from lorebank_core.store.store import Store
from lorebank_core.values.call import Call
from lorebank_core.values.mode import Mode
from lorebank_core.values.status import OnProgress, ReindexResult, Status
from lorebank_core.values.writes import Draft
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.source_set import SourceSet

FOLLOW_SECONDS = 1.0
"""How often a running process looks whether `reindex` has switched the store to another index."""


class OtherInstance(Protocol):
    """The part of the facade that is used here. The facade itself imports this module."""

    @property
    def memories(self) -> Memories: ...

    @property
    def search(self) -> Search: ...

    @property
    def indexing(self) -> Indexing: ...

    @property
    def health(self) -> Health: ...


OpenOther = Callable[[Settings, Mode, IndexSpec], AbstractContextManager[OtherInstance]]
"""Opens a Lorebank that keeps to one index spec, whatever its store says."""


class Maintenance:
    """Rebuilds the index, and tries the whole product out."""

    def __init__(self, settings: Settings, store: Store, open_other: OpenOther) -> None:
        self._settings = settings
        self._store = store
        self._open_other = open_other

    def reindex(self, call: Call, on_progress: OnProgress) -> ReindexResult:
        """Builds an index for the settings' model beside the old one, and switches to it when it is whole.

        After an interruption, it goes on from where it was.
        """
        call.caller.require_full_access("Reindexing")
        with reindex_lock(self._store):
            self._drop_index(call, SPEC_RETIRED)
            old = providers.stored_spec(self._store)
            new = self._begin_next_spec(call, old)
            status = self._build(call, new, on_progress)
            with self._store.write():
                providers.save_spec(self._store, new)
                providers.save_spec(self._store, None, SPEC_BEING_BUILT)
                providers.save_spec(self._store, old, SPEC_RETIRED)
            if old:
                time.sleep(3 * FOLLOW_SECONDS)  # Running clients switch meanwhile.
                self._drop_index(call, SPEC_RETIRED)
        return ReindexResult(new.label, status)

    def self_test(self, call: Call) -> None:
        """Finds a file, and writes, finds and deletes a record, in a scratch store with this model."""
        spec, word = providers.spec_to_use(self._settings, self._store), f"probe{secrets.token_hex(4)}"
        call = Call(dataclasses.replace(call.caller, write_refusal=""))
        with tempfile.TemporaryDirectory(prefix="lorebank-doctor-", ignore_cleanup_errors=True) as folder:
            notes = Path(folder, "notes")
            notes.mkdir()
            (notes / "note.md").write_text(f"# Note\n\nThe word is {word}.\n")
            with self._open_other(
                self._scratch_settings(Path(folder, "store"), notes), Mode.INDEX, spec
            ) as scratch:
                scratch.indexing.catch_up(call)
                record = scratch.memories.add(call, Draft(f"The word is {word}."))
                found = len(scratch.search.everything(call, word, 5).hits)
                scratch.memories.delete(call, record.id)
                left = len(scratch.search.everything(call, word, 5).hits)
        if (found, left) != (2, 1):
            raise UnavailableError(
                f"A scratch store gave {found} hits of 2, then {left} of 1. Run again with --debug."
            )

    def _begin_next_spec(self, call: Call, old: IndexSpec | None) -> IndexSpec:
        requested = requested_spec(self._settings, old)
        if not requested.asks_for_dimensions:
            requested = replace(requested, dimensions=0)  # The model behind a name may have changed.
        new = replace(
            providers.measured(self._settings, requested), generation=old.generation + 1 if old else 0
        )
        abandoned = providers.stored_spec(self._store, SPEC_BEING_BUILT)
        if abandoned and not abandoned.is_like(new):
            self._drop_index(call, SPEC_BEING_BUILT)
        self._store.meta.note_build_begun()
        providers.save_spec(self._store, new, SPEC_BEING_BUILT)
        return new

    def _build(self, call: Call, spec: IndexSpec, on_progress: OnProgress) -> Status:
        if self._settings.directory or self._settings.source_path:
            registrar = Registrar(self._store)  # So that the store knows these folders too.
            SourceSet.from_settings(
                self._settings, registrar.register, registrar.stays_apart, stored=self._store.sources
            )
        try:
            with self._open_other(self._settings, Mode.REINDEX, spec) as other:
                other.indexing.catch_up(call, on_progress)
                status = other.health.status(call)
                if status.problems:
                    raise UnavailableError(" ".join(status.problems.values()))
        except UnavailableError as error:
            raise UnavailableError(
                f"{error} The old index is still in use; the same command goes on."
            ) from error
        return status

    def _drop_index(self, call: Call, key: str) -> None:
        if problem := drop_old_index(self._settings, self._store, key):
            call.notices.append(problem)

    def _scratch_settings(self, data_dir: Path, notes: Path) -> Settings:
        """Settings with an embedded index, and of the real store's only the means to reach its model."""
        kept = [
            name
            for name in Settings.model_fields
            if name.startswith(("model_", "embedding_", "azure_openai_"))
        ]
        fresh = Settings(data_dir=data_dir, source_path=[notes], watch=False)
        return fresh.model_copy(update={name: getattr(self._settings, name) for name in kept})
