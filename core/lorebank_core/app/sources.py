"""Which sources a process serves, by what it is started for."""

from functools import partial
from pathlib import Path

from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.values.mode import Mode
from lorebank_core.workspace.discovery import client_checkout_sources, discover_sources
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.source_set import SourceSet
from lorebank_core.workspace.sources import Source

_USES_KNOWN_SOURCES = (Mode.REINDEX, Mode.INSPECT, Mode.EVERY_SOURCE)


def sources_for(mode: Mode, settings: Settings, store: Store, started_in: str | None) -> SourceSet:
    if mode is Mode.STORE:
        return SourceSet(list)
    registry, registrar = ProjectRegistry(store), Registrar(store)
    if mode in _USES_KNOWN_SOURCES and not (settings.directory or settings.source_path):
        ours = (
            source for source, _, _ in registry.sources() if source.is_here() or not source.folder.exists()
        )
        # A folder that was served with different exclusions counts once, as it was served last.
        known = {source.folder_id: source for source in ours}
        if known and mode is Mode.EVERY_SOURCE and started_in:
            known |= {each.folder_id: each for each in _new_here(settings, list(known.values()), started_in)}
        if known:
            return SourceSet(
                lambda: list(known.values()), partial(_register_new, registry, registrar), store.sources
            )
    return SourceSet.from_settings(
        settings, registrar.register, registrar.stays_apart, started_in, store.sources
    )


def _new_here(settings: Settings, known: list[Source], folder: str) -> list[Source]:
    """The repository that a command is run in, if the store has nothing of it yet."""
    here = discover_sources(settings, Path(folder))
    is_known = client_checkout_sources(known, Path(folder)) or any(
        one.folder.is_relative_to(other.folder) or (other.folder.is_relative_to(one.folder) and not one.loose)
        for one in known
        for other in here[:1]
    )
    return [] if is_known else here


def _register_new(registry: ProjectRegistry, registrar: Registrar, sources: list[Source]) -> None:
    """Registers a client's own checkout, and leaves the known sources to whoever serves them."""
    known = registry.projects_by_source()
    registrar.register([source for source in sources if source.id not in known])
