"""The one way from text to searchable points, for every kind of document."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.embedding.protocol import Embedder, Vector
from lorebank_core.index.protocol import Filter, Index, Payload, Point
from lorebank_core.markdown.chunker import ROUGH_WINDOW, Chunk, Chunked, chunk_markdown
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.system.giving_way import give_way
from lorebank_core.system.reading import digest_of

DOCUMENT_FIELD = "file"
"""The payload field that all of a document's points have in common, whatever its kind."""

TEXT_HASH_FIELD = "text_hash"
"""Only a point with a vector has it."""


@dataclass(frozen=True)
class PointDraft:
    """A chunk of a document, with what its kind wants to store beside it."""

    id: str
    scope: str
    document: str
    chunk: Chunk
    payload: Payload
    extra_keywords: str = ""
    """Words of the whole document, such as its name and tags, by which each of its chunks is found."""


def text_hash(chunk: Chunk) -> str:
    return digest_of(chunk.embedded.encode())


def of_documents(documents: Iterable[str]) -> Filter:
    """The points of these documents."""
    return Filter({DOCUMENT_FIELD: list(documents)})


class PointBuilder:
    """Chunks text and gives each chunk its keywords and its vector.

    Methods raise ModelUnavailableError if they need the model and it cannot be had.
    """

    def __init__(self, index: Index, embedder: Embedder, language: str = ENGLISH) -> None:
        self._index = index
        self._embedder = embedder
        self._language = language

    def chunk(self, text: str, *, with_vectors: bool) -> Chunked:
        """Cuts markdown to the model's window, or to an estimate of it where no vectors will be made."""
        return chunk_markdown(text, self._embedder.window() if with_vectors else ROUGH_WINDOW)

    def points(
        self, drafts: Sequence[PointDraft], *, with_vectors: bool, reuse: bool = True, embed: bool = True
    ) -> list[Point]:
        """A point for each draft. With `reuse`, a text whose vector the index has is not embedded again.

        A point has no vector if the model refuses its text, or if it would need one made without `embed`.
        """
        hashes = [text_hash(draft.chunk) for draft in drafts]
        vectors: dict[str, Vector] = {}
        if with_vectors and reuse and drafts:
            vectors = self._stored_vectors(hashes)
        if with_vectors and embed:
            texts = zip(hashes, (draft.chunk.embedded for draft in drafts), strict=True)
            vectors |= self._embedded({key: text for key, text in texts if key not in vectors})
        points = []
        for key, draft in zip(hashes, drafts, strict=True):
            give_way()
            payload = draft.payload | {"scope": draft.scope, DOCUMENT_FIELD: draft.document}
            if key in vectors:
                payload[TEXT_HASH_FIELD] = key
            terms = term_weights(f"{draft.extra_keywords}\n{draft.chunk.keywords}", self._language)
            points.append(Point(draft.id, payload, vectors.get(key), terms))
        return points

    def _embedded(self, texts: dict[str, str]) -> dict[str, Vector]:
        raise_if_cancelled()
        embedded = self._embedder.embed_passages(list(texts.values()))
        return {key: vector for key, vector in zip(texts, embedded, strict=True) if vector}

    def _stored_vectors(self, hashes: list[str]) -> dict[str, Vector]:
        # A heading such as "Overview" can be in thousands of files; only one copy's vector is needed.
        holders = self._index.scan(Filter({TEXT_HASH_FIELD: hashes}), [TEXT_HASH_FIELD])
        chosen = {point.payload[TEXT_HASH_FIELD]: point.id for point in holders}
        if not chosen:
            return {}
        stored = self._index.scan(Filter(ids=list(chosen.values())), [TEXT_HASH_FIELD], dense=True)
        return {point.payload[TEXT_HASH_FIELD]: point.dense for point in stored if point.dense}
