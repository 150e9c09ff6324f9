"""What differs when Lorebank runs in its own container image: the data folder, and the projects' mount."""

import os
from pathlib import Path

from lorebank_core.system.mounts import mount_of

PROJECTS_FOLDER = Path("/projects")
DATA_FOLDER = Path("/data")
NO_VOLUME = (
    "No volume is mounted at /data, so nothing can be stored: it would be lost with this container. "
    "Add -v lorebank:/data."
)

_IN_MEMORY = Path("/dev/shm/lorebank")


def is_transient(data_dir: Path) -> bool:
    """Whether the data folder will be lost with the container."""
    if data_dir == _IN_MEMORY:
        return True
    if data_dir != DATA_FOLDER or not is_container():
        return False
    mount = mount_of(data_dir)
    return mount is not None and (mount.point != data_dir or mount.kind == "tmpfs")


def is_container() -> bool:
    return os.path.exists("/.dockerenv") or os.path.exists("/run/.containerenv")


def writable_data_dir(data_dir: Path) -> Path:
    """Returns the data folder to use. With a read-only root and no volume, memory is the only place left."""
    is_read_only = is_transient(data_dir) and data_dir.exists() and not os.access(data_dir, os.W_OK)
    return _IN_MEMORY if is_read_only else data_dir


def name_on_host(folder: Path) -> str | None:
    """Returns a single project's name on the host, when it is mounted as all of /projects."""
    if folder != PROJECTS_FOLDER:
        return None
    mount = mount_of(folder)
    if mount is None or mount.point != folder:
        return None
    return Path(mount.root).name or None
