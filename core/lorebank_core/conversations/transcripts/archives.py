"""Importing a file, a folder, or a zip or tar archive of one."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from lorebank_core.conversations.transcripts.collector import import_from
from lorebank_core.conversations.transcripts.reading import Destination
from lorebank_core.errors import InvalidInputError
from lorebank_core.system.scratch import scratch_folder
from lorebank_core.values.conversations import ImportedConversations

_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def import_archive(path: Path, destination: Destination, data_dir: Path) -> ImportedConversations:
    if not path.exists():
        raise InvalidInputError(f"There is nothing at {path}.")
    if path.is_dir() or not path.name.endswith((".zip", *_TAR_SUFFIXES)):
        return import_from(path, destination)
    data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with scratch_folder(data_dir) as folder:
        try:
            _unpack(path, folder / "unpacked")
        except (OSError, EOFError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
            raise InvalidInputError(f"Cannot unpack {path}: {error}.") from error
        return import_from(folder / "unpacked", destination)


def _unpack(path: Path, folder: Path) -> None:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    else:
        with tarfile.open(path) as tar:
            tar.extractall(folder, (each for each in tar if each.isfile()), filter="data")
