"""A whole document in brief, by which its passages gain when all of it is about the query."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lorebank_core.index.protocol import Point

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

SUMMARY_FIELD = "summary"
"""Of a document's entry, whose id is the document's and whose `digest` says which version it is of."""

_MAX_TERMS = 2000


@dataclass(frozen=True)
class Summary:
    vector: "NDArray[numpy.float32]"
    """The mean of its passages' vectors, of unit length."""
    terms: "NDArray[numpy.uint32]"
    """In ascending order."""
    counts: "NDArray[numpy.float16]"
    """For each term, the sum of its weights in the passages."""
    length: float
    """The sum of all those."""

    @classmethod
    def decode(cls, parts: Sequence[str]) -> "Summary":
        import numpy

        vector, terms, counts = map(b64decode, parts)
        weights = numpy.frombuffer(counts, "<f2")
        return cls(
            numpy.frombuffer(vector, "<f2").astype(numpy.float32),
            numpy.frombuffer(terms, "<u4"),
            weights,
            float(weights.sum(dtype=numpy.float32)),
        )


def encoded_summary(points: Sequence[Point], own_terms: dict[int, float]) -> list[str]:
    """The summary of these passages and of the document's own terms, for a payload. Empty without vectors."""
    import numpy

    vectors = [point.dense for point in points if point.dense]
    if not vectors:
        return []
    mean = numpy.array(vectors, numpy.float32).sum(axis=0)
    counts: dict[int, float] = defaultdict(float, own_terms)
    for point in points:
        for term, weight in point.terms.items():
            counts[term] += weight
    terms = sorted(sorted(counts, key=counts.__getitem__)[-_MAX_TERMS:])
    parts = (
        (mean / (numpy.linalg.norm(mean) or 1)).astype("<f2"),
        numpy.array(terms, "<u4"),
        numpy.array([counts[term] for term in terms], "<f2"),
    )
    return [b64encode(part.tobytes()).decode() for part in parts]
