"""A small file system of a test's own, which it can fill."""

import subprocess
import sys
from contextlib import contextmanager, suppress


class CannotMountError(Exception):
    """Only root may, and only on Linux."""


@contextmanager
def small_disk(folder, megabytes=200):
    folder.mkdir(exist_ok=True)
    line = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=0700", "none", folder]
    if sys.platform != "linux" or subprocess.run(line, capture_output=True).returncode:
        raise CannotMountError("mounting a small file system needs root on Linux")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    """Another program takes all the room that there is, until the end or until what this yields is called."""
    path = folder / "ballast"
    try:
        with path.open("wb", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(1 << 20))
        yield path.unlink
    finally:
        path.unlink(missing_ok=True)
