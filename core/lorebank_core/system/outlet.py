"""Writing to a pipe whose reader may stop reading."""

import os
import threading
import time
from collections import deque
from contextlib import suppress


class Outlet:
    """A thread of its own does the writing, so whoever has something to write chooses how long to wait.

    It bypasses Python's streams, whose lock a blocked write would hold against the flush at exit.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._changed = threading.Condition()
        self._unwritten: deque[bytes] = deque()
        self.backlog = 0
        """How many bytes wait to be written."""
        threading.Thread(target=self._write, name="outlet", daemon=True).start()

    def put(self, data: bytes) -> None:
        with self._changed:
            self._unwritten.append(data)
            self.backlog += len(data)
            self._changed.notify_all()

    def drain(self, patience: float, down_to: int = 0) -> bool:
        """Waits until the backlog is that small. False if the reader takes nothing for `patience` seconds."""
        with self._changed:
            while (before := self.backlog) > down_to:
                if not self._changed.wait_for(lambda: self.backlog < before, patience):
                    return False
        return True

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unwritten)
                data = self._unwritten.popleft()
            rest = memoryview(data)
            with suppress(OSError):  # The reader has gone, or its disk is full. There is nobody else to tell.
                while rest:
                    try:
                        rest = rest[os.write(self._descriptor, rest) :]
                    except BlockingIOError:  # Whoever made the pipe has made it non-blocking.
                        time.sleep(0.005)
            with self._changed:
                self.backlog -= len(data)
                self._changed.notify_all()
