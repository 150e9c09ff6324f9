"""Backing up and restoring the database while others use it."""

import os
from contextlib import closing, nullcontext
from pathlib import Path

from lorebank_core.erasing.copies import folders_of_copies, kept_beside_database
from lorebank_core.errors import ConflictError, RefusedError, StoreUnavailableError
from lorebank_core.settings import DATABASE_FILE, Settings
from lorebank_core.store.backup import (
    BACKUP_SIGNATURE,
    BACKUP_SIGNATURE_OFFSET,
    copy_checked_backup,
    readable_erasures,
    salvage_into,
)
from lorebank_core.store.database_file import dated_beside, replace_database
from lorebank_core.store.store import Store
from lorebank_core.system.scratch import scratch_folder
from lorebank_core.transfer.output import replacing
from lorebank_core.workspace.authors import adopt_owner
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.registry import ProjectRegistry


def back_up(store: Store, path: Path) -> None:
    if os.path.realpath(path).startswith(os.path.realpath(store.folder / DATABASE_FILE)):
        raise RefusedError("That is the name of the live database. Choose another.")
    # An erasure waits for scratch folders, and so does not miss a backup that is still being written.
    is_in_data_folder = path.resolve().parent in folders_of_copies(store.folder.resolve())
    with (
        scratch_folder(store.folder) if is_in_data_folder else nullcontext(),
        replacing(path, BACKUP_SIGNATURE, BACKUP_SIGNATURE_OFFSET) as draft,
    ):
        store.copy_to(draft)


def restore(store: Store, settings: Settings, path: Path, previewed: str | None) -> Path:
    """Replaces the store's contents with a backup's. Returns the file that keeps what it held before.

    With `previewed`, the store must still be at that `state_of`.
    """
    previous = dated_beside(store.folder / DATABASE_FILE, "before-restore")
    with scratch_folder(store.folder) as folder:
        staged = folder / "staged.db"
        copy_checked_backup(path, staged)
        with closing(Store(staged)) as migrated:
            _keep_projects_in_use(store, migrated)
            owner = migrated.authors.owner()
            is_from_elsewhere = migrated.meta.store_id() != store.meta.store_id()

        def keep_previous() -> None:
            """Copies the old store. Runs with the write lock held, so that the copy misses nothing."""
            if previewed not in (None, state_of(store)):
                raise ConflictError(
                    "Records have changed since the question was asked, so nothing was restored. Try again."
                )
            with replacing(folder / "previous.db", BACKUP_SIGNATURE) as draft:
                store.copy_to(draft)
            (folder / "previous.db").replace(previous)

        with store.write():
            # In the backup's copy, so that what was erased never reaches the database's files.
            with closing(Store(staged)) as migrated:
                migrated.erasures.take_over(store.erasures.rows(), kept_beside_database(store.folder))
            store.replace_contents(staged, before=keep_previous)
            # Whoever else has written to this very store is not its owner under an earlier login.
            if owner or is_from_elsewhere:
                adopt_owner(store, settings, owner.id if owner else None)
    return previous


def restore_over_damage(database: Path, path: Path) -> Path:
    """Puts a backup in the place of a database that cannot be read. Returns where that one is kept."""
    damaged = dated_beside(database, "damaged")
    with scratch_folder(database.parent) as folder:
        staged = folder / "staged.db"
        copy_checked_backup(path, folder / "backup.db")
        with closing(Store(folder / "backup.db")) as migrated:
            migrated.erasures.take_over(readable_erasures(database), kept_beside_database(database.parent))
            migrated.copy_to(staged)  # Without the free pages, which hold what was just erased.
        salvage_into(staged, database)
        try:
            replace_database(database, staged, damaged)
        except OSError as error:
            raise StoreUnavailableError(
                f"Cannot replace {database}: {error.strerror}. Close every Lorebank client, and try again."
            ) from error
    return damaged


def state_of(store: Store) -> str:
    """A text that changes with every change to the records."""
    with store.read():
        return store.log.uid_at(store.log.head())


def _keep_projects_in_use(store: Store, backup: Store) -> None:
    """Adds to a backup the later projects that tokens reach or clients serve, with the ids that they have."""
    registry = ProjectRegistry(store)
    served = [each for each in registry.sources() if each.source.is_here()]
    in_use = {each.project.id for each in served}
    in_use.update(*(token.projects for token in store.tokens.all() if token.projects))
    with backup.write():
        for project in registry.projects():
            if project.id in in_use and not backup.projects.exists(project.id):
                ProjectRegistry(backup).create(project.name, project.id)
                backup.projects.add_identity_keys(project.id, registry.keys_of(project.id), take_over=False)
        backup.sources.readmit([each.source.id for each in served])
        Registrar(backup).register([each.source for each in served])
