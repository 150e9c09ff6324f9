"""Limiting how often each caller may ask."""

import time

_BURST_SECONDS = 10

_MAX_BUCKETS = 10_000


class RateLimit:
    """A token bucket for each key, which holds ten seconds' worth."""

    def __init__(self, per_minute: int) -> None:
        self._per_second = per_minute / 60
        self._capacity = max(self._per_second * _BURST_SECONDS, 1)
        self._buckets: dict[str, tuple[float, float]] = {}

    def delay_for(self, key: str) -> float:
        """0 if the request may pass; otherwise the seconds until one may."""
        if not self._per_second:
            return 0
        now = time.monotonic()
        level, at = self._buckets.pop(key, (self._capacity, now))
        level = min(level + (now - at) * self._per_second, self._capacity)
        self._buckets[key] = (level - 1 if level >= 1 else level, now)
        if len(self._buckets) > _MAX_BUCKETS:
            del self._buckets[next(iter(self._buckets))]
        return 0 if level >= 1 else (1 - level) / self._per_second
