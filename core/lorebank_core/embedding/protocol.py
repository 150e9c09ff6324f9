"""The Embedder protocol, which every embedding model implements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # The index's host needs this module, but no markdown parser.
    from lorebank_core.markdown.chunker import Window

Vector = list[float]


@dataclass(frozen=True)
class ModelState:
    ready: bool = False
    problem: str | None = None
    """Why it is not ready, if loading it is not simply a moment away."""


class Embedder(Protocol):
    """Turns passages and queries into vectors.

    Every method but `state` and `close` raises ModelUnavailableError when the model cannot be had.
    """

    name: str
    dimensions: int

    def load(self) -> None:
        """Makes the model ready, waiting for a download if one is needed. Other calls never wait for that."""

    def state(self) -> ModelState: ...

    def window(self) -> "Window":
        """Returns how many tokens a passage may have, and how to count them."""

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        """Returns one vector of unit length for each text; an empty one for a text that the model refuses."""

    def embed_query(self, text: str) -> Vector: ...

    def close(self) -> None: ...
