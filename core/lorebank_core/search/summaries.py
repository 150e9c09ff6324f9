"""Documents' summaries, read from their entries in the index and kept for later searches."""

from lorebank_core.index.protocol import Filter, Index
from lorebank_core.search.summary import SUMMARY_FIELD, Summary
from lorebank_core.system.cache import SizedCache

_KEPT_BYTES = 8 << 20


class Summaries:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._kept: SizedCache[tuple[str, str], Summary] = SizedCache(_KEPT_BYTES)

    def of(self, digests: dict[str, str]) -> dict[str, Summary]:
        """Of these versions of documents. One that is not wholly indexed in today's format has none."""
        found = {
            document: summary
            for document, digest in digests.items()
            if (summary := self._kept.get((document, digest)))
        }
        if missing := [document for document in digests if document not in found]:
            for entry in self._index.scan(Filter(ids=missing), ["digest", SUMMARY_FIELD]):
                if parts := entry.payload.get(SUMMARY_FIELD):
                    found[entry.id] = Summary.decode(parts)
                    self._kept.put((entry.id, entry.payload["digest"]), found[entry.id], sum(map(len, parts)))
        return found
