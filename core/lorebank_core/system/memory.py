"""Giving freed memory back to the system."""

import mmap
import os
import sys
from contextlib import suppress
from pathlib import Path

_M_ARENA_MAX = -8


def release_free_memory() -> None:
    """Returns freed memory to the system after large work. glibc keeps it for the thread that freed it."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)


def release_mapped_pages(folder: Path, but: str | None = None) -> None:
    """Lets go of the pages of the files in a folder, which stay in the system's cache while it has room.

    No other thread may unmap one meanwhile. Files with `but` in their path keep their pages.
    """
    if sys.platform != "linux":
        return
    import ctypes

    madvise, prefix = ctypes.CDLL(None).madvise, os.path.join(os.path.realpath(folder), "")
    with suppress(FileNotFoundError):  # /proc is not mounted.
        for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).split("\n"):
            if prefix not in line:
                continue
            addresses, permissions, *_, path = line.split(maxsplit=5)
            # From a private mapping, it would drop what has been written.
            if (
                permissions.endswith("s")
                and path.startswith(prefix)
                and not (but and but in path.removeprefix(prefix))
            ):
                start, end = (int(address, 16) for address in addresses.split("-"))
                madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def share_heaps() -> None:
    """Makes all threads share one heap. glibc would give each its own, which would stay at its peak size."""
    if sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            set_option(_M_ARENA_MAX, 1)
