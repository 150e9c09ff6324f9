"""Use cases: taking records out of the store, and putting them in."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lorebank_core.records.sessions import Sessions
from lorebank_core.store.store import Store
from lorebank_core.transfer.backup import back_up, restore
from lorebank_core.transfer.export import export_pages, export_to, write_export
from lorebank_core.transfer.foreign.batch import ImportBatch
from lorebank_core.transfer.foreign.importer import ForeignImporter
from lorebank_core.transfer.formats import open_import
from lorebank_core.transfer.importing import import_export
from lorebank_core.values.call import Call
from lorebank_core.values.transfer import ImportSummary, RestoreResult
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes

_TRANSFERRING = "Exporting, importing, backing up and restoring"


class Transfer:
    """Export and import, backup and restore. All work while other processes use the store."""

    def __init__(
        self, store: Store, resolver: CallResolver, scopes: Scopes, sessions: Sessions, *, allow_secrets: bool
    ) -> None:
        self._store = store
        self._resolver = resolver
        self._scopes = scopes
        self._sessions = sessions
        self._allow_secrets = allow_secrets

    def export(self, call: Call, target: Path | BinaryIO) -> Counter[str]:
        """Writes the whole store as JSON Lines. Returns how many lines of each type there were."""
        call.caller.require_full_access(_TRANSFERRING)
        return (
            export_to(self._store, target) if isinstance(target, Path) else write_export(self._store, target)
        )

    def export_pages(self, call: Call, folder: Path) -> list[Path]:
        """Writes the readable pages of the call's project, or those of every project in a subfolder each."""
        call.caller.require_full_access(_TRANSFERRING)
        call.require_known_project()
        scopes = [call.scope] if call.scope else self._scopes.visible(call.caller)
        labels = {scope: self._scopes.name_of(scope) or scope.replace(":", "-") for scope in scopes}
        return export_pages(self._store, labels, folder, flat=bool(call.scope))

    def import_(self, call: Call, source: Path | BinaryIO, *, dry_run: bool = False) -> ImportSummary:
        """Adds the records of an export or of another product: all of them, or none."""
        call.caller.require_full_access(_TRANSFERRING)
        store = self._store
        with (
            self._as_file(source) as path,
            open_import(path, store) as contents,
            store.write(dry_run=dry_run),
        ):
            if isinstance(contents, ImportBatch):
                importer = ForeignImporter(
                    store,
                    self._resolver,
                    self._scopes,
                    self._sessions,
                    call,
                    allow_secrets=self._allow_secrets,
                )
                summary = importer.import_all(contents)
                store.meta.note_imported(path)
            else:
                summary = import_export(store, contents)
        summary.dry_run = dry_run
        return summary

    def was_imported(self, path: Path) -> bool:
        """Whether this file of another product has been imported."""
        return self._store.meta.was_imported(path)

    def is_empty(self) -> bool:
        """Whether no record was ever written, so that a restore would replace nothing."""
        return not self._store.log.head()

    def back_up(self, call: Call, target: Path | BinaryIO) -> None:
        call.caller.require_full_access(_TRANSFERRING)
        if isinstance(target, Path):
            back_up(self._store, target)
            return
        with self._scratch_file("backup.db") as copy:
            back_up(self._store, copy)
            with copy.open("rb") as content:
                shutil.copyfileobj(content, target)

    def restore(self, call: Call, source: Path | BinaryIO) -> RestoreResult:
        """Replaces the store's contents with a backup's, and keeps the old ones beside the database."""
        call.caller.require_full_access(_TRANSFERRING)
        known = {token.hash for token in self._store.tokens.all()}
        with self._as_file(source) as path:
            previous = restore(self._store, path)
        added = [token for token in self._store.tokens.all() if token.hash not in known]
        return RestoreResult(previous, [token.name for token in added if token.state == "active"])

    @contextmanager
    def _as_file(self, source: Path | BinaryIO) -> Iterator[Path]:
        if isinstance(source, Path):
            yield source
            return
        with self._scratch_file("stdin") as copy:
            with copy.open("wb") as file:
                shutil.copyfileobj(source, file)
            yield copy

    @contextmanager
    def _scratch_file(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._store.path.parent) as folder:
            yield Path(folder, name)
