"""Which of other products' files a store has taken in, so that it stops advising it."""

import os
from pathlib import Path

from lorebank_core.store.database import Database


def mark_imported(database: Database, path: Path) -> None:
    database.set_meta(_key_of(path), "yes")


def was_imported(database: Database, path: Path) -> bool:
    return database.meta(_key_of(path)) is not None


def _key_of(path: Path) -> str:
    return f"imported:{Path(os.path.realpath(path)).as_uri()}"
