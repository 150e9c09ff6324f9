"""The folders in which embedded indexes lie."""

import contextlib
import os
import secrets
import shutil
from pathlib import Path

from lorebank_core.errors import IndexUnavailableError


def own_folder(data_dir: Path) -> Path:
    """Returns the folder for this user's indexes.

    An index is its owner's alone; another user of the same data folder gets another.
    """
    default = data_dir / "index"
    with contextlib.suppress(OSError):
        default.mkdir(parents=True, exist_ok=True, mode=0o700)
        if hasattr(os, "getuid"):
            # Root can write anywhere, so for root only the owner tells.
            is_root_in_foreign_folder = os.getuid() == 0 and default.stat().st_uid != 0
            if is_root_in_foreign_folder or not os.access(default, os.W_OK):
                return data_dir / f"index-{os.getuid()}"
    return default


def every_index(data_dir: Path) -> list[Path]:
    """Lists all users' index folders. If a user's indexes cannot be listed, their parent folder stands in."""
    found: list[Path] = []
    for folder in (data_dir / "index", *data_dir.glob("index-[0-9]*")):
        try:
            found += (each for each in folder.iterdir() if each.is_dir())
        except PermissionError:
            found.append(folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
    return found


def remove_index(folder: Path) -> None:
    """Removes an index even if it is in use. Its host notices that, and ends without another write."""
    # Under a new name, a host that is still writing cannot add to it.
    aside = folder.with_name(f"{folder.name.partition('.')[0]}.{secrets.token_hex(4)}")
    try:
        if folder.exists():
            os.listdir(folder)  # Another user's could be renamed, and then not be emptied.
            shutil.rmtree(folder.rename(aside))
    except OSError as error:
        if folder.exists() or aside.exists():
            raise IndexUnavailableError(
                f"The index in {folder} cannot be removed ({error.strerror}). Delete it as its owner."
            ) from error
