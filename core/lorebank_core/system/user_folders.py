"""Where a user's store, config file and models are kept unless a setting says otherwise.

On Windows that is outside AppData. Claude Desktop is an MSIX package, and each file that a program started by
it creates in AppData goes to a private folder. It would get a second store, or a write-ahead log of its own
for a shared one. What earlier releases kept in either place is still used there.
"""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

DATABASE_FILE = "lorebank.db"
"""The name of the database file in the data folder."""
FOLDER_VARIABLES = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
"""The environment variables that move the data, config and cache folders, except on Windows."""
IS_WINDOWS = os.name == "nt"

_NAME = "lorebank"
_CONFIG_FILE = "config.toml"


def data_folder() -> Path:
    return _windows_path(DATABASE_FILE).parent if IS_WINDOWS else _systems_data_folder()


def config_file() -> Path:
    if IS_WINDOWS:
        return _windows_path(_CONFIG_FILE)
    return platformdirs.user_config_path(_NAME, appauthor=False) / _CONFIG_FILE


def model_folder() -> Path:
    if IS_WINDOWS:
        return _windows_path("Cache/models")
    return platformdirs.user_cache_path(_NAME, appauthor=False) / "models"


def stores() -> list[Path]:
    """Each store that Lorebank may have made for this user by default, whoever started it."""
    if IS_WINDOWS:
        folders = [_outside_app_data(), *_in_app_data()]
    else:
        home = Path(os.path.expanduser("~"))
        without_variable = (home / each / _NAME for each in (".local/share", "Library/Application Support"))
        folders = [_systems_data_folder(), *without_variable]
    return [folder for folder in dict.fromkeys(folders) if os.path.isfile(folder / DATABASE_FILE)]


def safer_place_for(store: Path) -> Path | None:
    """Where a store should be moved, if it is in the part of AppData that Claude Desktop has a copy of."""
    if not IS_WINDOWS or not store.is_relative_to(_systems_data_folder().parent):
        return None
    return _outside_app_data() if store in _in_app_data()[1:] or any(_packages().glob("Claude_*")) else None


def can_be_made(folder: Path) -> bool:
    """Whether a folder exists, or this user may create it."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.exists(each)), None)
    return nearest is not None and nearest.is_dir() and (nearest == folder or os.access(nearest, os.W_OK))


def make_data_folder_around(path: Path, data_dir: Path) -> None:
    """If a path that is about to be made lies in the data folder, makes that first, for its owner alone."""
    if path.is_relative_to(data_dir):
        with suppress(OSError):  # Whoever makes the path says what is wrong.
            data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)


def _windows_path(name: str) -> Path:
    """The first place that has this file or folder, or else where a new one belongs."""
    ours = _outside_app_data() / name
    if os.path.exists(ours):
        return ours
    return next((folder / name for folder in _in_app_data() if os.path.exists(folder / name)), ours)


def _outside_app_data() -> Path:
    return Path(os.path.expanduser("~"), f".{_NAME}")


def _in_app_data() -> list[Path]:
    """Returns the AppData folder of earlier releases, then each Windows package's private copy of it."""
    return [_systems_data_folder(), *sorted(_packages().glob(f"*/LocalCache/Local/{_NAME}"))]


def _packages() -> Path:
    return _systems_data_folder().parent / "Packages"


def _systems_data_folder() -> Path:
    return platformdirs.user_data_path(_NAME, appauthor=False)
