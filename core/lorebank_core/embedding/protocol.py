"""The Embedder protocol, which every embedding model implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from lorebank_core.values.search import QueryTokens

if TYPE_CHECKING:  # The index's host needs this module, but no markdown parser.
    from lorebank_core.markup.chunker import Window

Vector = list[float]


@dataclass(frozen=True)
class Embedding:
    """What a model makes of a passage."""

    vector: Vector
    """The passage's vector, of unit length. Empty if the model refuses the text."""
    words: bytes = b""
    """A vector for each word of the passage, as `word_vectors` packs them, if the model gives any."""


@dataclass(frozen=True)
class QueryEmbedding:
    vector: Vector
    tokens: QueryTokens | None = None
    readable: float = 1.0
    """The share of the query that is in scripts which the model can read."""


@dataclass(frozen=True)
class ModelState:
    ready: bool = False
    problem: str | None = None
    """Why the model is not ready, unless it is simply about to be loaded."""


class Embedder(Protocol):
    """Turns passages and queries into vectors.

    Every method but `state` and `close` raises ModelUnavailableError when the model cannot be had.
    """

    name: str
    dimensions: int
    has_word_vectors: bool

    def load(self) -> None:
        """Makes the model ready, waiting for a download if one is needed. Other calls never wait for that."""

    def state(self) -> ModelState: ...

    def window(self) -> "Window":
        """Returns how many tokens a passage may have, and how to count them."""

    def embed_passages(self, texts: Sequence[str]) -> list[Embedding]: ...

    def embed_query(self, text: str) -> QueryEmbedding: ...

    def close(self) -> None: ...
