"""Caches of a bounded size."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_ENTRY_BYTES = 500
_ABSENT = (None, 0)
_LONGEST_WORD = 100
_MOST_WORDS = 30_000


class SizedCache(Generic[Key, Value]):
    """A cache of values with known sizes, which threads may share. It always has room for one."""

    def __init__(self, most_bytes: int) -> None:
        self._entries: LRUCache[Key, tuple[Value, int]] = LRUCache(most_bytes, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        with self._lock:
            return self._entries.get(key, _ABSENT)[0]

    def pop(self, key: Key) -> Value | None:
        with self._lock:
            return self._entries.pop(key, _ABSENT)[0]

    def put(self, key: Key, value: Value, size: int) -> None:
        with self._lock:
            self._entries[key] = (value, min(size + _ENTRY_BYTES, int(self._entries.maxsize)))


class WordCache(dict[str, Value]):
    """A function's results for short texts. With `of_all`, a known word costs no call in Python."""

    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def of_all(self, words: Iterable[str]) -> Iterator[Value]:
        return map(self.__getitem__, words)

    def __missing__(self, word: str) -> Value:
        value = self._function(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value
