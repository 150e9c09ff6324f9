"""A cache of terms' document frequencies, for back ends where each costs a request."""

import time

# Other processes' edits can change a term's frequency without changing the corpus's size.
_LIFETIME_SECONDS = 10.0


class FrequencyCache:
    """Keeps frequencies for a few seconds, by the scopes searched and their number of points."""

    def __init__(self) -> None:
        self._by_corpus: dict[tuple[tuple[str, ...], int], dict[int, int]] = {}
        self._valid_until = 0.0

    def of(self, scopes: list[str], corpus_size: int) -> dict[int, int]:
        """Returns the cached frequencies of a corpus, for the caller to add to."""
        if time.monotonic() >= self._valid_until:
            self._by_corpus, self._valid_until = {}, time.monotonic() + _LIFETIME_SECONDS
        return self._by_corpus.setdefault((tuple(scopes), corpus_size), {})

    def clear(self) -> None:
        self._valid_until = 0.0
