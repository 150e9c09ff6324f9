"""Taking what has been erased from the database's rows off the disk."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from lorebank_core.backends import providers
from lorebank_core.backends.old_indexes import drop_earlier_versions, drop_old_index
from lorebank_core.erasing import copies
from lorebank_core.errors import LorebankError, UnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.edge.folders import every_index, own_folder, remove_index
from lorebank_core.index.protocol import Delete
from lorebank_core.index.spec import IndexSpec
from lorebank_core.settings import DATABASE_FILE, Settings
from lorebank_core.store.meta import SPEC_BEING_BUILT, SPEC_IN_USE, SPEC_RETIRED
from lorebank_core.store.store import Store
from lorebank_core.system.history_folder import HistoryFolder
from lorebank_core.system.removing import remove_folder
from lorebank_core.values.call import Call

log = logging.getLogger(__name__)

_WAIT_SECONDS = 60.0
"""How long to wait for a reader of the database, or for a command that has a copy of it."""
_TURN_SECONDS = 1800.0
"""How long to wait for another erasure, which may be rewriting a large index."""
# An error's message may quote a text, and the hook keeps hashes of a briefing's words.
_MAY_QUOTE = ("index*/*/log", "resident-*/log", "hooks/*/briefing")


class Remains(Struct):
    """Where erased things may still be. The store keeps this until they are gone."""

    points: list[Delete] = []
    since: float = field(default_factory=time.time)
    """When the earliest of the erased things may have come into the database."""
    has_sources: bool = False
    mirrored: list[str] = []
    """The names of the clones, and of the files about them, in the data folder's `mirrors`."""


class Eraser:
    """Takes erased text off the disk. Each place is rewritten once, however many things were erased."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._data_dir = settings.data_dir
        self._tried: set[str] = set()

    @property
    def is_unfinished(self) -> bool:
        """Whether an erasure has failed or was killed. Its command may then be repeated as it was."""
        return bool(self._store.meta.unfinished_erasures())

    def damaged_files(self) -> list[Path]:
        """Returns the damaged database files that an erasure may have to delete."""
        return sorted(self._data_dir.glob("damaged-*.db"))

    @contextmanager
    def erasing(self, call: Call) -> Iterator[Remains]:
        """A transaction that erases rows, and says where their remains are. Those are gone when it ends."""
        remains = Remains()
        with self._store.write():
            yield remains
            text = msgspec.json.encode(remains).decode()
            own = {self._store.meta.note_erasure(text): text}
        deadline = time.monotonic() + _TURN_SECONDS
        while (notices := self._sweep_unless_busy(own)) is None:
            if time.monotonic() > deadline:
                raise _unfinished(["Another erasure does not end. Resume or end its process."])
            time.sleep(0.1)
        call.notices.extend(notices)

    def finish_abandoned(self) -> None:
        """Tries each unfinished erasure once: a rewrite is too costly to repeat while its obstacle lasts."""
        if untried := self._store.meta.unfinished_erasures().keys() - self._tried:
            try:
                if (notices := self._sweep_unless_busy({})) is None:
                    return
            except UnavailableError as error:
                notices = [str(error)]
            self._tried |= untried
            for notice in notices:
                log.warning("%s", notice)

    def _sweep_unless_busy(self, own: dict[str, str]) -> list[str] | None:
        with self._store.exclusive("erasing") as is_ours:
            if not is_ours:
                return None
            noted = self._store.meta.unfinished_erasures() | own
            every = [msgspec.json.decode(text, type=Remains) for text in noted.values()]
            notices = self._sweep(every) if every else []
            self._store.meta.finish_erasures(list(noted))
        return notices

    def _sweep(self, every: list[Remains]) -> list[str]:
        """Clears all remains, going on past failures to leave little. Returns what to tell the user."""
        notices: list[str | None] = []
        problems: list[str] = []

        def attempt(step: Callable[[], str | None]) -> None:
            try:
                notices.append(step())
            except LorebankError as error:
                problems.append(str(error))
            except OSError as error:
                problems.append(f"{error.filename or self._data_dir}: {error.strerror}.")

        rows, history = self._store.erasures.rows(), HistoryFolder(self._data_dir)
        if has_sources := any(each.has_sources for each in every):
            attempt(history.stop_writers)
        attempt(partial(copies.keep_beside_database, self._data_dir, rows))
        attempt(partial(copies.await_copying, self._data_dir, _WAIT_SECONDS))
        attempt(partial(self._store.erase_free_pages, _WAIT_SECONDS))
        since = min(each.since for each in every)
        for copy in copies.copies_in(self._data_dir):
            attempt(partial(copies.erase_from_copy, copy, self._data_dir, rows, since))
        for step in self._steps_in_indexes([change for each in every for change in each.points]):
            attempt(step)
        if has_sources:
            attempt(history.clear)
        for name in (name for each in every for name in each.mirrored):
            attempt(partial(_remove, self._settings.mirror_folder / name))
        if self._settings.database_url and (other := self._data_dir / DATABASE_FILE).exists():
            notices.append(f"{other} is another store, and was left as it is.")
        if problems:
            raise _unfinished([*problems, *filter(None, notices)])
        for file in (file for pattern in _MAY_QUOTE for file in self._data_dir.glob(pattern)):
            with suppress(FileNotFoundError):
                os.truncate(file, 0)
        return list(dict.fromkeys(filter(None, notices)))

    def _steps_in_indexes(self, points: list[Delete]) -> Iterator[Callable[[], str | None]]:
        """Yields steps that rewrite the index in use and one that `reindex` is filling, and remove others."""
        settings, store = self._settings, self._store
        # They are listed first, since an index is made only after its spec is stored.
        folders, own = every_index(self._data_dir), own_folder(self._data_dir)
        with store.read():
            specs = [
                *filter(None, (providers.stored_spec(store, key) for key in (SPEC_IN_USE, SPEC_BEING_BUILT)))
            ]
            kept = {own / spec.index_name(store.meta.store_id()): spec for spec in specs}
        for folder in folders:
            if folder in kept:
                yield partial(self._erase_in_embedded, folder.name, kept[folder], points)
            else:
                yield partial(remove_index, folder)
        if providers.has_remote_index(settings):
            yield from (partial(self._erase_in_remote, spec, points) for spec in specs)
            yield partial(drop_old_index, settings, store, SPEC_RETIRED)
            yield partial(drop_earlier_versions, settings, store)

    def _erase_in_embedded(self, name: str, spec: IndexSpec, points: list[Delete]) -> None:
        with closing(EdgeIndex(self._data_dir, name, spec.dimensions)) as index:
            index.erase(points)

    def _erase_in_remote(self, spec: IndexSpec, points: list[Delete]) -> str | None:
        with closing(providers.open_store_index(self._settings, self._store, spec)) as index:
            return index.erase(points) if points else None


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


def _unfinished(problems: list[str]) -> UnavailableError:
    return UnavailableError(
        f"It is no longer served, but is not yet gone from the disk. {' '.join(problems)} "
        "Then repeat the command. The next server to start finishes it too."
    )
