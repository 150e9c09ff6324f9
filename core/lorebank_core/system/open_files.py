"""This process's limit of open files, which is 256 on macOS and often 1,024 on Linux."""

import sys
from contextlib import suppress

WANTED_OPEN_FILES = 10_240


def allow_many_open_files() -> int:
    """Raises the limit as far as the system lets us. Returns how many may be open."""
    if sys.platform == "win32":
        return WANTED_OPEN_FILES
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, WANTED_OPEN_FILES)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
