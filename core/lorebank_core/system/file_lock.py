"""Taking a lock file that others hold only for a moment."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_WAIT_SECONDS = 10.0


@contextmanager
def held(path: Path, mode: int) -> Iterator[None]:
    """Holds a file lock for the length of the block. Raises OSError if the lock cannot be taken in time."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, timeout=_WAIT_SECONDS, mode=mode))
        except Timeout as error:
            reason = f"another process holds {path.name}, perhaps a suspended one"
            raise OSError(errno.EBUSY, reason, str(path)) from error
        yield
