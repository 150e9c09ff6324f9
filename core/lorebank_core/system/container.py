"""What differs inside our own image."""

import os
from pathlib import Path

from lorebank_core.system.mounts import mount_of

PROJECTS_FOLDER = Path("/projects")
DATA_FOLDER = Path("/data")
TRANSIENT_WARNING = (
    "No volume is mounted at /data, so records will not last beyond this container. Add -v lorebank:/data."
)

_IN_MEMORY = Path("/dev/shm/lorebank")


def is_transient(data_dir: Path) -> bool:
    if data_dir != DATA_FOLDER or not any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))):
        return data_dir == _IN_MEMORY
    mount = mount_of(data_dir)
    return mount is not None and (mount.point != data_dir or mount.kind == "tmpfs")


def usable(data_dir: Path) -> Path:
    """With a read-only root and no volume, memory is the only place left."""
    is_read_only = is_transient(data_dir) and data_dir.exists() and not os.access(data_dir, os.W_OK)
    return _IN_MEMORY if is_read_only else data_dir


def name_on_host(folder: Path) -> str | None:
    """What a single project is called outside, when it is mounted as all of /projects."""
    mount = mount_of(folder) if folder == PROJECTS_FOLDER else None
    return (Path(mount.root).name or None) if mount and mount.point == folder else None
