"""The log of a seed's operations, and the error for a broken promise."""

import threading
import time
from collections import Counter
from contextlib import contextmanager


class BrokenPromiseError(AssertionError):
    """The product did what the model does not permit."""


def require(condition, message):
    if not condition:
        raise BrokenPromiseError(message)


class Journal:
    def __init__(self):
        self.lines = []
        self.counts = Counter()
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def note(self, text):
        line = " ".join(str(text).split())[:400]
        self.lines.append(
            f"{time.monotonic() - self._started:7.2f} {threading.current_thread().name:11} {line}"
        )

    @contextmanager
    def operation(self, name):
        self.note(f"-- {name}")
        yield
        with self._lock:
            self.counts[name] += 1
