"""The sources that this process has, as folders come and go."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from lorebank_core.settings import Settings
from lorebank_core.workspace import names
from lorebank_core.workspace.discovery import discover_sources
from lorebank_core.workspace.sources import Source


class SourceSet:
    """The current sources. `refresh` discovers them again, and passes each that exists to `on_found`."""

    def __init__(
        self, discover: Callable[[], list[Source]], on_found: Callable[[Source], None] | None = None
    ) -> None:
        self._discover = discover
        self._on_found = on_found
        self._lock = threading.Lock()
        self.current: list[Source] = []
        self.parents: list[Path] = []
        """Folders in which a new subfolder is a new source."""
        self.refresh()

    @classmethod
    def from_settings(
        cls, settings: Settings, on_found: Callable[[Source], None] | None = None
    ) -> "SourceSet":
        try:
            working_directory = Path.cwd()
        except OSError:
            working_directory = None
        return cls(lambda: discover_sources(settings, working_directory), on_found)

    def refresh(self) -> list[Source]:
        with self._lock:
            discovered = self._discover()
            self.parents = [source.folder for source in discovered if source.loose]
            found = [
                source
                for source in discovered
                if not source.loose or source in self.current or _has_notes(source)
            ]
            paths = {source.path for source in discovered}
            # A folder that has vanished is still ours, so that its absence gets reported.
            vanished = [s for s in self.current if s.path not in paths and not os.path.exists(s.path)]
            if self._on_found:
                for source in found:
                    if os.path.isdir(source.path):
                        self._on_found(source)
            self.current = found + vanished
            return self.current


def _has_notes(source: Source) -> bool:
    return any(names.is_markdown(name) for name in names.names_in(source.folder))
