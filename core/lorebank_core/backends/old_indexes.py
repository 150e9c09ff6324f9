"""Removing the indexes that an upgrade leaves behind, and those that `reindex` does when it is killed."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lorebank_core.backends import providers
from lorebank_core.errors import ConflictError, LorebankError
from lorebank_core.index.edge.folders import every_index, remove_index
from lorebank_core.index.spec import INDEX_VERSION, is_of_earlier_version
from lorebank_core.settings import Settings
from lorebank_core.store.meta import SPEC_BEING_BUILT, SPEC_IN_USE, SPEC_RETIRED
from lorebank_core.store.store import Store
from lorebank_core.values.times import timestamp

log = logging.getLogger(__name__)

# For so long, running `reindex` again goes on with the index that it had begun.
_UNFINISHED_KEPT = timedelta(days=1)


@contextmanager
def reindex_lock(store: Store) -> Iterator[None]:
    with store.exclusive("reindex") as is_ours:
        if not is_ours:
            raise ConflictError("Another `lorebank reindex` is at work on this store. Wait for it.")
        yield


def drop_old_index(settings: Settings, store: Store, key: str) -> str | None:
    """Removes the index whose spec the store has under a key. Returns why not, if it is still there."""
    spec = providers.stored_spec(store, key)
    if spec is None:
        return None
    # In a new store, a server may have taken up the very index that `reindex` had begun.
    in_use = providers.stored_spec(store)
    try:
        if in_use is None or in_use.index_name("") != spec.index_name(""):
            with closing(providers.open_store_index(settings, store, spec)) as index:
                index.drop()
    except LorebankError as error:
        return f"The index of {spec.model} was not removed yet. {error}"
    providers.save_spec(store, None, key)
    return None


def remove_earlier_versions(data_dir: Path) -> None:
    """Nothing erases from the embedded indexes that an upgrade has replaced, so they must not stay."""
    for folder in every_index(data_dir):
        if is_of_earlier_version(folder.name.partition(".")[0]):
            try:
                remove_index(folder)
            except LorebankError as error:
                log.debug("%s", error)  # An erasure fails on it, and says so.


def drop_earlier_versions(settings: Settings, store: Store) -> None:
    """Drops earlier index versions from a Qdrant server or Azure, where only the store's specs name them."""
    for key in (SPEC_IN_USE, SPEC_BEING_BUILT, SPEC_RETIRED):
        if spec := providers.stored_spec(store, key):
            for version in range(1, INDEX_VERSION):
                with closing(providers.open_store_index(settings, store, spec, version)) as index:
                    index.drop()


def clear_old_indexes(settings: Settings, store: Store) -> None:
    """Removes a server's indexes of earlier releases, and those that no `reindex` is at work on."""
    if providers.has_remote_index(settings):
        try:
            drop_earlier_versions(settings, store)
        except LorebankError as error:
            log.debug("%s", error)
    if _abandoned(store):
        try:
            with reindex_lock(store):
                for key in _abandoned(store):
                    if problem := drop_old_index(settings, store, key):
                        log.debug("%s", problem)
        except ConflictError:
            pass  # That one clears up after itself.


def _abandoned(store: Store) -> list[str]:
    keys = [SPEC_RETIRED]
    if (store.meta.build_begun_at() or "") < timestamp(datetime.now(UTC) - _UNFINISHED_KEPT):
        keys.append(SPEC_BEING_BUILT)
    return [key for key in keys if store.meta.index_spec(key)]
