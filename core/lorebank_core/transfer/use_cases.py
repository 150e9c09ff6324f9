"""Use cases: taking records out of the store, and putting them in."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from lorebank_core.errors import ConflictError, InvalidInputError, LorebankError, StoreDamagedError
from lorebank_core.records.sessions import Sessions
from lorebank_core.settings import AUTHOR_NAME, DATABASE_FILE, NO_NAME, Settings
from lorebank_core.store.record_query import RecordQuery
from lorebank_core.store.store import Store, open_store
from lorebank_core.system.scratch import scratch_folder
from lorebank_core.transfer.backup import back_up, restore, restore_over_damage, state_of
from lorebank_core.transfer.export import export_pages, export_to, write_export
from lorebank_core.transfer.foreign.batch import ImportBatch
from lorebank_core.transfer.foreign.importer import ForeignImporter
from lorebank_core.transfer.formats import open_import
from lorebank_core.transfer.importing import import_export
from lorebank_core.transfer.selection import Selection, contents_of
from lorebank_core.values.call import Call
from lorebank_core.values.caller import Role
from lorebank_core.values.scopes import sole_reader_of
from lorebank_core.values.transfer import (
    ExportChoice,
    ExportSummary,
    ImportSummary,
    RestorePlan,
    RestoreResult,
)
from lorebank_core.workspace.authors import adopt_owner, operator, unreachable_authors
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.resolver import CallResolver
from lorebank_core.workspace.scopes import Scopes
from lorebank_core.workspace.workspace import Workspace

_TRANSFERRING = "Exporting, importing, backing up and restoring"
_SHARED = ExportChoice()


class Transfer:
    """Export and import, backup and restore. All work while other processes use the store."""

    def __init__(self, settings: Settings, store: Store, workspace: Workspace, scopes: Scopes) -> None:
        self._settings = settings
        self._store = store
        self._workspace = workspace
        self._scopes = scopes

    def export(self, call: Call, target: Path | BinaryIO, choice: ExportChoice = _SHARED) -> ExportSummary:
        """Writes the project that the call names, or else all, as JSON Lines."""
        selection = self._selection(call, choice)
        if isinstance(target, Path):
            return export_to(self._store, target, selection)
        return write_export(self._store, target, selection)

    def export_pages(self, call: Call, folder: Path) -> list[Path]:
        """Writes the readable pages of the call's project, or those of every project in a subfolder each."""
        chosen = self._selection(call, _SHARED).scope
        labels = {
            scope: self._scopes.name_of(scope) or scope.replace(":", "-")
            for scope in ([chosen] if chosen else self._store.records.scopes())
            if not sole_reader_of(scope)
        }
        return export_pages(self._store, labels, folder, flat=bool(chosen))

    def count_left_out(self, call: Call) -> int:
        """How many records the pages lack, for being private or unassigned."""
        with self._store.read():
            return contents_of(self._store, self._selection(call, _SHARED)).left_out_records

    def _selection(self, call: Call, choice: ExportChoice) -> Selection:
        call.caller.require_full_access(_TRANSFERRING)
        call.require_known_project()
        new_names = {}
        if choice.own_name is not None:
            if not re.fullmatch(AUTHOR_NAME, choice.own_name.strip()):
                raise InvalidInputError("An author's name is one line of 1 to 100 characters.")
            owner = self._store.authors.owner()
            own = [NO_NAME, call.caller.author, *([owner.login] if owner else [])]
            new_names = dict.fromkeys(own, choice.own_name.strip())
        return Selection(call.scope if call.project_name else None, choice.with_private, new_names)

    def import_(
        self, call: Call, source: Path | BinaryIO, *, dry_run: bool = False, foreign_flags: Sequence[str] = ()
    ) -> ImportSummary:
        """Adds the records of an export or of another product.

        It is tried on a copy first, so a damaged file adds nothing although the import commits in steps.
        `foreign_flags` are those that the user has given and that only another product's records follow.
        """
        call.caller.require_full_access(_TRANSFERRING)
        if not dry_run:
            call.caller.require(Role.WRITE)
        with _as_file(source, self._settings) as path:
            with scratch_folder(self._settings.data_dir) as folder:
                self._store.copy_to(folder / "trial.db")
                with closing(Store(folder / "trial.db")) as copy:
                    summary = self._import_into(
                        copy, call if dry_run else replace(call, notices=[]), path, foreign_flags
                    )
            if dry_run:
                summary.dry_run = True
                return summary
            try:
                return self._import_into(self._store, call, path)
            except LorebankError as error:
                raise type(error)(
                    "The import stopped, perhaps part of the way. Run it again: that adds nothing twice. "
                    f"What stopped it: {error}"
                ) from error

    def was_imported(self, path: Path) -> bool:
        """Whether this file of another product has been imported. Our own exports are not noted."""
        return self._store.meta.was_imported(path)

    def is_empty(self) -> bool:
        """Whether nothing was ever stored, so that a restore would replace nothing."""
        return not (self._store.log.head() or self._store.conversations.total())

    def count_conversations(self, call: Call) -> int:
        """Counts the conversations of all authors, as a backup holds them."""
        call.caller.require_full_access(_TRANSFERRING)
        return self._store.conversations.total()

    def has_private_records(self, call: Call) -> bool:
        call.caller.require_full_access(_TRANSFERRING)
        return any(map(sole_reader_of, self._store.records.scopes()))

    def plan_restore(self, call: Call) -> RestorePlan:
        """What a restore would replace. Raises StoreDamagedError if only `restore_damaged` can."""
        call.caller.require_full_access(_TRANSFERRING)
        store = self._store
        with store.read():
            store.require_whole()
            return RestorePlan(store.records.count(RecordQuery(store.records.scopes())), state_of(store))

    def back_up(self, call: Call, target: Path | BinaryIO) -> None:
        call.caller.require_full_access(_TRANSFERRING)
        if isinstance(target, Path):
            back_up(self._store, target)
            return
        with scratch_folder(self._settings.data_dir) as folder:
            copy = folder / "backup.db"
            back_up(self._store, copy)
            with copy.open("rb") as content:
                shutil.copyfileobj(content, target)

    def restore(self, call: Call, source: Path | BinaryIO, plan: RestorePlan | None = None) -> RestoreResult:
        """Replaces the store's contents with a backup's, and keeps the old ones beside the database.

        With a plan, it replaces only what the store held then.
        """
        call.caller.require_full_access(_TRANSFERRING)
        call.caller.require(Role.WRITE)
        known = {token.hash for token in self._store.tokens.all()}
        with _as_file(source, self._settings) as path:
            previous = restore(self._store, self._settings, path, plan.state if plan else None)
        return RestoreResult(
            previous, _active_tokens(self._store, known), unreachable_authors(self._store, call.caller)
        )

    def _import_into(
        self, store: Store, call: Call, path: Path, foreign_flags: Sequence[str] = ()
    ) -> ImportSummary:
        settings, is_shared = self._settings, store is self._store
        with open_import(path, store) as contents:
            if not isinstance(contents, ImportBatch):
                if foreign_flags:
                    raise InvalidInputError(
                        f"{', '.join(foreign_flags)} would have no effect: a Lorebank export has its own "
                        "projects and authors. Choose them with `export --project` and `export --as`."
                    )
                return self._import_export(store, call, contents)
            workspace = Workspace(settings, ProjectRegistry(store), self._workspace.source_set)
            importer = ForeignImporter(
                store,
                CallResolver(store, workspace),
                Scopes(store, workspace),
                Sessions(store, timedelta(minutes=settings.idle_minutes)),
                call,
                allow_secrets=settings.allow_secrets,
            )
            summary = importer.import_all(contents, is_shared=is_shared)
        store.meta.note_imported(path)
        return summary

    def _import_export(self, store: Store, call: Call, lines: Iterator[str]) -> ImportSummary:
        summary, has_private, owner = import_export(store, lines, is_shared=store is self._store)
        if has_private:
            # Whoever runs a team's server does not become the teammate whose export this is.
            if not store.tokens.has_any():
                adopt_owner(store, self._settings, owner)
            summary.unreachable_authors = unreachable_authors(store, call.caller)
        return summary


def restore_damaged(settings: Settings, source: Path | BinaryIO) -> RestoreResult:
    """Replaces a database that is too damaged to open. Whoever has it open must be restarted."""
    database = settings.data_dir / DATABASE_FILE
    with _as_file(source, settings) as path:
        with suppress(StoreDamagedError), closing(Store(database)) as store:
            store.require_whole()
            raise ConflictError("The database is no longer damaged, so nothing was restored.")
        previous = restore_over_damage(database, path)
    with closing(Store(database)) as store:
        if store.authors.owner() is None:
            adopt_owner(store, settings, None)
    with closing(open_store(settings)) as store:
        return RestoreResult(
            previous, _active_tokens(store, set()), unreachable_authors(store, operator(settings))
        )


def _active_tokens(store: Store, except_hashes: set[str]) -> list[str]:
    return [
        each.name for each in store.tokens.all() if each.state == "active" and each.hash not in except_hashes
    ]


@contextmanager
def _as_file(source: Path | BinaryIO, settings: Settings) -> Iterator[Path]:
    if isinstance(source, Path):
        yield source
        return
    with scratch_folder(settings.data_dir) as folder:
        with (folder / "stdin").open("wb") as file:
            shutil.copyfileobj(source, file)
        yield folder / "stdin"
