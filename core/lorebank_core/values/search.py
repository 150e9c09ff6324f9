"""What a search takes and gives, whatever kind of document it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from msgspec import Struct, field

from lorebank_core.values.flags import Flag
from lorebank_core.values.records import Record

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

USUAL_HITS = 5
"""This many hits are always chosen and ordered together, so asking for more or fewer does not change them."""
ROOT_DOMAIN = "root"
"""The domain of a hit that lies in no `domains/NAME` folder of a bank."""


@dataclass(frozen=True)
class QueryTokens:
    """A query's tokens as the model read them."""

    words: list[str]
    """For each token, the word that it is a part of."""
    vectors: "NDArray[numpy.float32]"
    """A row of unit length for each token."""
    common: frozenset[str]
    """The query's words that are common in the model's language."""


@dataclass(frozen=True)
class Query:
    """A question, in the two forms that the index understands: keyword terms and a vector."""

    text: str
    terms: list[int]
    dense: list[float] | None
    model_problem: str | None = None
    """Why there is no vector."""
    language: str = "english"
    tokens: QueryTokens | None = None
    readable: float = 1.0
    """The share of the query that is in scripts which the model can read."""
    rarities: Mapping[int, float] | None = None
    """What each term counts for among the documents that were searched."""


class Score(Struct, frozen=True):
    value: float = 0.0
    is_weak: bool = False
    distance: float = 0.0
    """The value on the scale of distances between unit vectors: 0 for a perfect match, 1.41 for none."""
    parts: dict[str, float] = {}
    """What the value is made of, by name."""
    is_loose: bool = False
    """Whether the hit may be on the query's topic, but has no counterpart for much of what is asked."""


class Hit(Struct, frozen=True):
    """A passage that matched, and that is still as its document has it."""

    address: str
    """The document's address on this machine: a path, or a `lorebank://` address."""
    source: str
    """The document's address as the caller knows it."""
    project: str | None
    label: str
    """What sort of document the hit is from, in a word: `file`, `decision`."""
    title: str
    position: str
    """Where to find the passage within its project, in a few words."""
    headings: tuple[str, ...]
    text: str
    start_line: int
    end_line: int
    byline: str = ""
    """Who wrote the passage and when, if known."""
    status: str = ""
    """The document's status, such as that a bug is open."""
    lines: Sequence[str] = ()
    """All the lines of the document, from which the passage is widened."""
    sections: tuple[tuple[int, int], ...] = ()
    """The first and last line of what is worth showing in the passage's place, the widest choice first."""
    unmentioned: tuple[str, ...] = ()
    """The query's telling words that nothing searched contains."""
    tags: tuple[str, ...] = ()
    domain: str = ROOT_DOMAIN
    score: Score = field(default_factory=Score)
    changed: float | None = None
    """When the text that the hit shows last changed, in seconds since 1970."""
    created: float | None = None
    """When the entry that holds the passage was first written, if known."""
    flags: tuple[Flag, ...] = ()
    history: str = ""
    """What sort of history the passage is, if it tells of the past: a changelog, a finished task."""
    ending: str = ""
    """How the document ends, if that tells the outcome."""
    successor: str = ""
    """The name of the document that has superseded this one."""
    short_source: str = ""
    """A shorter form of `source`, if there is one that opens as well."""
    essential: tuple[int, int] | None = None
    """The lines needed to act on the hit: its decision's outcome, or the reason if the hit is the outcome."""
    is_typed: bool = False
    """Whether the hit is from a typed note."""

    @property
    def is_elsewhere(self) -> bool:
        """Whether the hit does not hold on the caller's branch."""
        return any(flag.is_elsewhere for flag in self.flags)


class Subject(Enum):
    """What a question for the newest asks for."""

    ANYTHING = auto()
    DECISIONS = auto()
    BUGS = auto()
    COMMITS = auto()


@dataclass(frozen=True)
class SearchFilter:
    kinds: Sequence[str] = ()
    """The kinds of document to search. Empty means all kinds."""
    since: str | None = None
    until: str | None = None


@dataclass(frozen=True)
class SearchResults:
    query: Query
    hits: list[Hit]

    def unpadded(self) -> "SearchResults":
        """Drops the weak hits if there are good ones. For a caller who asked for no number of hits."""
        return SearchResults(self.query, [hit for hit in self.hits if not hit.score.is_weak] or self.hits)


@dataclass(frozen=True)
class RecordResults:
    """The results of a search of records alone, each hit with its whole record."""

    query: Query
    matches: list[tuple[Record, Hit]]


@dataclass(frozen=True)
class Document:
    """The whole text behind a hit."""

    address: str
    name: str
    """The document's name within its project."""
    project: str | None
    text: str


@dataclass(frozen=True)
class Heading:
    """A heading, and the lines of its section with those of its subsections."""

    level: int
    path: tuple[str, ...]
    """The titles of the headings above this one, followed by its own title."""
    start_line: int
    end_line: int

    @property
    def title(self) -> str:
        return self.path[-1]
