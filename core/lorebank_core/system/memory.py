"""Giving freed memory back to the system."""

import sys


def release_free_memory() -> None:
    """For the end of large work. glibc keeps what each thread has freed, for that thread alone."""
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
