"""Which versions of some records the index holds."""

from collections import Counter, defaultdict
from collections.abc import Collection

from lorebank_core.index.protocol import Index
from lorebank_core.records.points import CHUNKS_FIELD, ID_FIELD, VERSION_FIELD, of_ids, version_of


class Coverage:
    """One look at the points of some records. A record's revision is named by its `seq`."""

    def __init__(self, index: Index, record_ids: Collection[int]) -> None:
        self._counts: dict[int, Counter[int]] = defaultdict(Counter)
        self._expected: dict[tuple[int, int], int] = {}
        fields = [ID_FIELD, VERSION_FIELD, CHUNKS_FIELD]
        for point in index.scan(of_ids(record_ids), fields) if record_ids else []:
            record_id, version = point.payload[ID_FIELD], point.payload[VERSION_FIELD]
            self._counts[record_id][version] += 1
            self._expected[record_id, version] = point.payload.get(CHUNKS_FIELD, 1)

    def has(self, record_id: int, seq: int, *, with_vectors: bool) -> bool:
        """Whether a revision is there whole. One with vectors has its keywords too."""
        versions = {version_of(seq, with_vectors), version_of(seq, with_vectors=True)}
        counts = self._counts[record_id]
        return any(counts[each] >= self._expected.get((record_id, each), 1) for each in versions)

    def has_any(self, record_id: int) -> bool:
        return bool(self._counts[record_id])

    def has_earlier(self, record_id: int, seq: int, *, with_vectors: bool) -> bool:
        return any(version < version_of(seq, with_vectors) for version in self._counts[record_id])
