"""Backing up and restoring the database while others use it."""

import os
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from lorebank_core.errors import RefusedError
from lorebank_core.store.backup import BACKUP_SIGNATURE, BACKUP_SIGNATURE_OFFSET, copy_checked_backup
from lorebank_core.store.store import Store
from lorebank_core.transfer.output import replacing
from lorebank_core.workspace.registrar import Registrar
from lorebank_core.workspace.registry import ProjectRegistry


def back_up(store: Store, path: Path) -> None:
    if os.path.realpath(path).startswith(os.path.realpath(store.path)):
        raise RefusedError("That is the name of the live database. Choose another.")
    with replacing(path, BACKUP_SIGNATURE, BACKUP_SIGNATURE_OFFSET) as draft:
        store.copy_to(draft)


def restore(store: Store, path: Path) -> Path:
    """Replaces the store's contents with a backup's. Returns the file that keeps what it held before."""
    previous = store.path.with_name(f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db")
    with tempfile.TemporaryDirectory(dir=store.path.parent) as folder:
        staged = Path(folder, "staged.db")
        copy_checked_backup(path, staged)
        with closing(Store(staged)) as migrated:
            # Running clients go on serving their folders.
            served = [source for source, _, _ in ProjectRegistry(store).sources() if source.is_here()]
            Registrar(migrated).register(served)
        # With the write lock held, so that the copy misses nothing.
        store.replace_contents(staged, before=lambda: back_up(store, previous))
    return previous
