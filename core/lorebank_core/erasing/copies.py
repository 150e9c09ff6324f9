"""Erasing from the copies of the database that lie in the data folder: backups, and files set aside."""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from lorebank_core.errors import InvalidInputError, StoreDamagedError, StoreUnavailableError
from lorebank_core.settings import DATABASE_FILE
from lorebank_core.store.backup import BACKUP_SIGNATURE, BACKUP_SIGNATURE_OFFSET, copy_checked_backup
from lorebank_core.store.database_file import LOG_SUFFIX, SIDE_SUFFIXES
from lorebank_core.store.erasures import ErasureRows
from lorebank_core.store.store import ConstraintError, Store
from lorebank_core.system.atomic_write import atomic_write, drafts_in
from lorebank_core.system.file_identity import identity_of
from lorebank_core.system.scratch import await_scratch, scratch_folder

_ERASED_FILE = "erased.json"
_SET_ASIDE = ("damaged-*.db*", "moved-*.db*", "before-restore-*.db*")
_JOURNAL_OFFSET, _WRITE_AHEAD = 18, b"\2"
# A file's time is coarser than the clock's.
_CLOCK_SECONDS = 2.0


def folders_of_copies(data_dir: Path) -> list[Path]:
    return [data_dir, data_dir / "backups"]


def await_copying(data_dir: Path, seconds: float) -> None:
    """Waits for the backups, imports and restores under way, and removes what killed ones have left.

    Raises OSError.
    """
    drafts = [draft for folder in folders_of_copies(data_dir) for draft in drafts_in(folder)]
    # The first page of a copy, with its signature, is the last to be written.
    drafts = [each for each in drafts if _head_of(each)[:1] in (b"S", b"\0")]
    await_scratch(data_dir, seconds)
    for draft in drafts:
        draft.unlink(missing_ok=True)


def copies_in(data_dir: Path) -> list[Path]:
    """Lists the database's copies. A moved one that has left only its log is listed, though it is absent."""
    found = {
        path.with_suffix(".db") for pattern in _SET_ASIDE for path in data_dir.glob(pattern) if path.is_file()
    }
    # The live database is not opened: closing it would end this process's locks on it.
    live = [data_dir / f"{DATABASE_FILE}{end}" for end in ("", *SIDE_SUFFIXES)]
    for path in (each for folder in folders_of_copies(data_dir) for each in folder.glob("[!.]*")):
        if path in live or identity_of(path) in map(identity_of, live):
            continue
        # One that is another user's is named too, so that the erasure fails on it.
        if _has_signature(path) if os.access(path, os.R_OK) else path.suffix == ".db":
            found.add(path)
    return sorted(found)


def erase_from_copy(path: Path, data_dir: Path, rows: ErasureRows, since: float) -> str | None:
    """Leaves a copy as a backup without what is erased. Returns what to tell the user. Raises OSError.

    Nothing can be erased from a damaged one. That is deleted, unless it was last written before `since`.
    """
    files = [each for each in (path, Path(f"{path}{LOG_SUFFIX}")) if each.exists() and each.stat().st_size]
    written = max((each.stat().st_mtime for each in files), default=0)
    notice = None
    try:
        if not _rewrite(path, data_dir, rows):
            return None
    except (InvalidInputError, StoreUnavailableError, ConstraintError, msgspec.DecodeError) as error:
        if _has_signature(path) and not _shows_damage(error):
            raise
        if written < since - _CLOCK_SECONDS:
            return None
        path.unlink(missing_ok=True)
        notice = f"Deleted {path}: it may have held the text, and was too damaged to erase that from it."
    for end in SIDE_SUFFIXES:
        Path(f"{path}{end}").unlink(missing_ok=True)
    return notice


def keep_beside_database(data_dir: Path, rows: ErasureRows) -> None:
    """Saves the erasures in a file, for a restore after the database is lost. Forgotten sources are left out,
    since they may be served again."""
    lasting = {table: each for table, each in rows.items() if table != "forgotten_sources"}
    earlier = kept_beside_database(data_dir)
    merged = {table: list({*map(tuple, [*each, *earlier.get(table, ())])}) for table, each in lasting.items()}
    with atomic_write(data_dir / _ERASED_FILE) as draft:
        draft.write_bytes(msgspec.json.encode(merged))


def kept_beside_database(data_dir: Path) -> ErasureRows:
    with suppress(OSError, msgspec.DecodeError):  # The database has the same, unless it is lost as well.
        return msgspec.json.decode(
            (data_dir / _ERASED_FILE).read_bytes(), type=dict[str, list[list[str | float]]]
        )
    return {}


def _rewrite(path: Path, data_dir: Path, rows: ErasureRows) -> bool:
    """Erases from a copy, and returns whether that was needed. The file keeps its time and its mode, and gets
    the current format."""
    # A file that was in use may have text in its free pages, too.
    was_in_use = _head_of(path)[_JOURNAL_OFFSET:].startswith(_WRITE_AHEAD)
    with scratch_folder(data_dir) as folder:
        copy_checked_backup(path, folder / "copy.db")
        with closing(Store(folder / "copy.db")) as copy:
            if not (copy.erasures.take_over(rows) or was_in_use):
                return False
            with atomic_write(path) as draft:
                copy.copy_to(draft)
                shutil.copystat(path, draft)
    return True


def _shows_damage(error: Exception) -> bool:
    """Whether an error means a damaged file. A full disk or a newer format must not cost a good backup."""
    if isinstance(error, InvalidInputError):
        name = getattr(error.__cause__, "sqlite_errorname", "SQLITE_CORRUPT")  # A failed check has none.
        return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return isinstance(error, StoreDamagedError) or not isinstance(error, StoreUnavailableError)


def _has_signature(path: Path) -> bool:
    return _head_of(path)[BACKUP_SIGNATURE_OFFSET:] == BACKUP_SIGNATURE


def _head_of(path: Path) -> bytes:
    with suppress(FileNotFoundError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(BACKUP_SIGNATURE_OFFSET + len(BACKUP_SIGNATURE))
    return b""
