"""The Index protocol, which every back end implements, and its value types. Every call is safe to repeat."""

import hashlib
import uuid
from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from lorebank_core.embedding.protocol import Vector

DENSE = "dense"
TERMS = "terms"

# The payload fields by which every back end can filter.
KEYWORD_FIELDS = ("scope", "document", "text_hash", "log", "kind", "labels")
NUMBER_FIELDS = ("version", "part", "created")

MOST_LOOKED_UP = 100

LEASE_SECONDS = 5.0

Payload = dict[str, Any]


class Point(Struct):
    """One entry of the index: a payload, with a vector and keyword terms if it is searchable."""

    id: str
    payload: Payload
    """Always has a `scope`: the source, project or bookkeeping set that the point belongs to."""
    dense: Vector | None = None
    terms: dict[int, float] = {}
    """Each keyword's weight in the text, before IDF."""


class Filter(Struct, frozen=True, omit_defaults=True):
    """Selects the points that meet every condition."""

    any_of: dict[str, list[str]] = {}
    none_of: dict[str, list[str]] = {}
    between: dict[str, tuple[float | None, float | None]] = {}
    """Inclusive lower and upper bounds, keyed by payload field."""
    ids: list[str] | None = None
    except_ids: list[str] = []

    @property
    def is_empty(self) -> bool:
        """Whether the filter lets every point through."""
        return self.ids is None and not (
            self.any_of or self.between or self.except_ids or any(self.none_of.values())
        )

    def matches(self, point: Point) -> bool:
        def has_any(key: str, values: list[str]) -> bool:
            own = point.payload.get(key)
            return not set(values).isdisjoint(own if isinstance(own, list) else [own])

        def is_within(value: float | None, low: float | None, high: float | None) -> bool:
            return value is not None and (low is None or low <= value) and (high is None or value <= high)

        return (
            (self.ids is None or point.id in self.ids)
            and point.id not in self.except_ids
            and all(has_any(*condition) for condition in self.any_of.items())
            and not any(has_any(*condition) for condition in self.none_of.items())
            and all(is_within(point.payload.get(key), *bounds) for key, bounds in self.between.items())
        )


class Upsert(Struct, tag=True):
    points: list[Point]


class Delete(Struct, tag=True):
    where: Filter


Change = Upsert | Delete


class CandidateQuery(Struct):
    """A request for the best points by vector and by keywords, which `search.ranking` then orders."""

    scopes: list[str]
    """The corpus: both what is searched and what the term counts cover."""
    dense: Vector | None
    terms: list[int]
    depth: int
    """How many candidates the vector search and the keyword search each bring."""
    where: Filter = Filter()
    term_boosts: dict[int, float] = {}
    """Factors for terms that count for more in choosing the candidates."""
    scores_only: bool = False
    """Asks only for the ids and cosines of the nearest points, with no payloads and no counts."""

    def within_scopes(self) -> Filter:
        where = self.where
        any_of = {**where.any_of, "scope": self.scopes}
        return Filter(any_of, where.none_of, where.between, where.ids, where.except_ids)


class Candidate(Struct):
    id: str
    payload: Payload
    similarity: float | None
    """The cosine, unless the query or the point has no vector."""
    terms: dict[int, float]
    """The weights of the query terms that this point has."""


class CandidateSet(Struct):
    found: list[Candidate]
    corpus_size: int
    frequencies: dict[int, int]
    """In how many points of the corpus each query term occurs. Counts in the hundreds may be estimates."""


class Answers(Struct):
    """What one trip to the index brings."""

    searches: list[CandidateSet]
    looked_up: list[Point]


class Index(Protocol):
    """Stores points, and finds candidates for a query by vector and by keywords.

    Every method but `close` raises IndexUnavailableError when the back end does not answer in time, and
    RefusedError when it finds fault with the request.
    """

    name: str

    def apply(self, changes: Sequence[Change]) -> None:
        """Applies the changes in order; they are visible to every client on return.

        A failure may leave the first few applied.
        """

    def scan(self, where: Filter, fields: list[str] | None = None, *, dense: bool = False) -> list[Point]:
        """Returns every matching point, with these payload fields (all by default) and never its terms."""

    def count(self, where: Filter) -> int: ...

    def query(self, searches: Sequence[CandidateQuery], look_up: Filter | None = None) -> Answers:
        """Runs the searches, and reads the points that match `look_up`, in one trip.

        The look-up comes first, and is for a few points: it returns at most MOST_LOOKED_UP.
        """

    def erase(self, deletions: Sequence[Delete]) -> str | None:
        """Deletes points, and takes all deleted ones off the disk. Returns what is left, to tell the user."""

    def drop(self) -> None:
        """Removes the whole index. Only `close` may follow."""

    def close(self) -> None: ...


def point_id(*parts: object) -> str:
    """Derives an id from its parts. The same parts give the same id, so a repeated write is harmless."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return str(uuid.UUID(bytes=digest[:16]))


class Leases(Protocol):
    """Locks that keep two clients from indexing one source. They lapse, in case a holder is suspended."""

    def hold(self, names: list[str]) -> set[str]:
        """Takes or renews those names that nobody else holds, for LEASE_SECONDS, and gives up all others."""
