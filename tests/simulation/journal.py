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
    """Written as it goes, so that a run which hangs or is stopped can be read too."""

    def __init__(self, path):
        self.counts = Counter()
        self._path = path
        self._started = time.monotonic()
        self._lock = threading.Lock()

    def note(self, text):
        line, thread = " ".join(str(text).split())[:400], threading.current_thread().name
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(f"{time.monotonic() - self._started:7.2f} {thread:11} {line}\n")

    def text(self):
        return self._path.read_text(encoding="utf-8")

    @contextmanager
    def operation(self, name):
        self.note(f"-- {name}")
        yield
        with self._lock:
            self.counts[name] += 1
