"""Limiting how often each caller may ask, of all the gateways together."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import msgspec

from lorebank_core.app.facade import Replicas
from lorebank_core.errors import UnavailableError

_BURST_SECONDS = 10
_MAX_BUCKETS = 10_000
_TOPIC = "requests"
_TELLING_PAUSE_SECONDS = 0.05


class RateLimit:
    """A token bucket for each key, which holds ten seconds' worth.

    Each gateway tells the others what it has let through, in the background, so that no request waits for
    Redis. What slips through meanwhile is a debt, which the caller then waits off.
    """

    def __init__(self, per_minute: int, replicas: Replicas | None = None) -> None:
        self._per_second = per_minute / 60
        self._capacity = max(self._per_second * _BURST_SECONDS, 1)
        self._buckets: dict[str, tuple[float, float]] = {}
        self._untold: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._is_shared = bool(replicas and per_minute)
        if replicas and per_minute:
            replicas.listen(_TOPIC, self._hear)
            threading.Thread(target=self._keep_telling, args=(replicas,), name="rate", daemon=True).start()

    def delay_for(self, key: str) -> float:
        """0 if the request may pass; otherwise the seconds until one may."""
        if not self._per_second:
            return 0
        with self._changed:
            if (level := self._take(key, 0)) < 1:
                return (1 - level) / self._per_second
            self._take(key, 1)
            if self._is_shared:
                self._untold[key] += 1
                self._changed.notify()
        return 0

    def _take(self, key: str, count: int) -> float:
        """Takes `count` tokens from a key's bucket, and returns how many are left."""
        now = time.monotonic()
        level, at = self._buckets.pop(key, (self._capacity, now))
        level = min(level + (now - at) * self._per_second, self._capacity) - count
        self._buckets[key] = (level, now)
        if len(self._buckets) > _MAX_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        return level

    def _hear(self, body: bytes, reply: Callable[[bytes | None], None]) -> None:
        with self._changed:
            for key, count in msgspec.json.decode(body, type=dict[str, int]).items():
                self._take(key, count)

    def _keep_telling(self, replicas: Replicas) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._untold)
                counts, self._untold = self._untold, Counter()
            with suppress(UnavailableError):  # Without Redis, each gateway has a limit of its own.
                replicas.tell(_TOPIC, msgspec.json.encode(counts))
            time.sleep(_TELLING_PAUSE_SECONDS)
