"""The hook's short way: handing the event to the resident, before anything else is imported.

Most hooks have nothing to say, and a client waits for each. A conversation's first hook takes the long way,
and has the resident remember its settings. The resident then leaves a link to its socket, under a name that
this module can work out without reading any. It imports only compiled modules.
"""

import marshal
import os
import select
import sys
import time

CLIENT = "hook"
SECONDS = 1
"""What any hook but a session's first may take."""

VERSION = 3
"""A copy of `local_service.VERSION`, because that module is too slow to import."""
ANSWERED = b"="
"""The prefix of an answer from the resident. Any other reply tells the hook to take the long way."""


def given_seconds() -> int | None:
    text = os.environ.get("LOREBANK_HOOK_SECONDS", "")
    return int(text) if text.isdecimal() and len(text) < 5 else None


def _identity() -> bytes:
    """All that a hook's settings depend on, besides its event and the files that they are read from."""
    try:
        namespaces = [os.readlink(f"/proc/self/ns/{name}") for name in ("mnt", "net", "pid", "user")]
    except OSError:  # Only Linux has them.
        namespaces = []
    traits = (sys.argv, sorted(os.environ.items()), namespaces, __file__, os.stat(__file__).st_mtime_ns)
    return ascii(traits).encode()


def _link(identity: bytes) -> str:
    if sys.platform == "win32":
        return ""
    base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    return os.path.join(base, f"lorebank-hooks-{os.geteuid()}", f"{int.from_bytes(identity) % (2**61 - 1):x}")


def is_private(folder: str) -> bool:
    """Whether only this user can put a link in a folder. Raises OSError."""
    status = os.lstat(folder)
    return status.st_uid == os.geteuid() and status.st_mode & 0o170077 == 0o040000


class QuickHook:
    """One run of the hook. It is made at the very start, since the long way changes the environment."""

    def __init__(self) -> None:
        self.started = time.monotonic() - time.process_time()
        self.identity = _identity()
        self.link = _link(self.identity)
        self.event = b""
        """As much of stdin as has been read."""

    def is_answered(self) -> bool:
        """Prints the resident's answer, if it has one."""
        if not self.link or sys.stdin is None or sys.stdin.isatty():
            return False
        import _socket

        connection = _socket.socket(_socket.AF_UNIX)
        try:
            if not is_private(os.path.dirname(self.link)):
                return False
            connection.settimeout(SECONDS)
            connection.connect(self.link)
            self.event, is_whole = self._read(0)
            if not is_whole:
                return False
            hello = f'{{"version": {VERSION}, "secret": "", "client": "{CLIENT}"}}'.encode()
            messages = (hello, marshal.dumps((self.identity, os.getcwd(), self.event)))
            connection.sendall(b"".join(len(each).to_bytes(4) + each for each in messages))
            answer, is_whole = self._read(connection.fileno())
        except OSError:
            return False
        finally:
            connection.close()
        if is_answer := is_whole and answer.startswith(ANSWERED):
            sys.stdout.buffer.write(answer.removeprefix(ANSWERED))
        return is_answer

    def _read(self, descriptor: int) -> tuple[bytes, bool]:
        """Reads until the time is up. Also returns whether the end was reached."""
        deadline, parts = self.started + (given_seconds() or SECONDS), list[bytes]()
        while select.select([descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            parts.append(os.read(descriptor, 1 << 16))
            if not parts[-1]:
                return b"".join(parts), True
        return b"".join(parts), False
