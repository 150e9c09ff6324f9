"""The resident's open Lorebanks. Clients with the same settings and sources share one."""

import os
import threading
from collections import Counter
from collections.abc import Hashable
from pathlib import Path

from lorebank_cli.runtime import Runtime
from lorebank_core.git.checkout import project_checkout_around
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode

# These go with each call, or matter only to the client's own process.
_OF_THE_CLIENT = {
    *("author", "project", "toolsets", "read_only", "max_reply_tokens", "max_monitor_seconds"),
    *("debug", "log_format", "token", "ca_file", "hooks"),
}


class Apps:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runtimes: dict[Hashable, Runtime] = {}
        self._users: Counter[Runtime] = Counter()

    def acquire(
        self, settings: Settings, mode: Mode, started_in: str | None, added: tuple[str, ...] = ()
    ) -> Runtime:
        """Returns the shared Runtime for a client. `added` are its other folders, which bring sources."""
        deciding = added if settings.directory or settings.source_path else (started_in, *added)
        key = (
            mode,
            tuple(
                (name, tuple(value) if isinstance(value, list) else value)
                for name, value in settings
                if name not in _OF_THE_CLIENT
            ),
            tuple(map(_place_of, deciding)),
            settings.conversations and (settings.author, settings.goes_by_login),  # Whose they become.
            # One that does not watch has only seen what was there when it was opened.
            None if settings.watch else object(),
        )
        known = self._runtimes.get(key)
        # A database's server may keep us waiting, which must not hold up the clients of another.
        lost = known if known and known.has_lost_database() else None
        with self._lock:
            if self._runtimes.get(key) in (None, lost):
                self._runtimes[key] = Runtime(settings, mode, started_in, added)
            self._users[self._runtimes[key]] += 1
            return self._runtimes[key]

    def release(self, runtime: Runtime) -> None:
        with self._lock:
            self._users -= Counter([runtime])
            if runtime in self._users:
                return
            self._runtimes = {key: each for key, each in self._runtimes.items() if each is not runtime}
        runtime.close()


def may_bring_sources(settings: Settings, started_in: str | None, folder: str) -> bool:
    """Whether a folder may add sources. Without DIR, any other folder may, if only after a `git init`."""
    has_own_sources = settings.directory or settings.source_path
    return not has_own_sources and os.path.isdir(folder) and _place_of(folder) != _place_of(started_in)


def _place_of(folder: str | None) -> Path | None:
    """Returns the root of the checkout that a folder is in, or else the folder itself."""
    checkout = project_checkout_around(Path(folder)) if folder else None
    return checkout.root if checkout else Path(folder) if folder else None
