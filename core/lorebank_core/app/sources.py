"""Which sources a process serves, by what it is started for."""

from functools import partial

from lorebank_core.settings import Settings
from lorebank_core.store.store import Store
from lorebank_core.values.mode import Mode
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
        if known:
            return SourceSet(
                lambda: list(known.values()), partial(_register_new, registry, registrar), store.sources
            )
    return SourceSet.from_settings(
        settings, registrar.register, registrar.stays_apart, started_in, store.sources
    )


def _register_new(registry: ProjectRegistry, registrar: Registrar, sources: list[Source]) -> None:
    """Registers a client's own checkout, and leaves the known sources to whoever serves them."""
    known = registry.projects_by_source()
    registrar.register([source for source in sources if source.id not in known])
