"""The one way from text to searchable points, for every kind of document."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import msgspec

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.analysis.bm25 import term_weights
from lorebank_core.analysis.definitions import defined_terms
from lorebank_core.embedding.local import unit_vector
from lorebank_core.embedding.protocol import Embedder, Embedding, Vector
from lorebank_core.index.protocol import Filter, Index, Payload, Point
from lorebank_core.markup.chunker import ROUGH_WINDOW, Chunk, Chunked, chunk_text
from lorebank_core.system.cache import SizedCache
from lorebank_core.system.cancellation import raise_if_cancelled
from lorebank_core.system.giving_way import give_way, short_call
from lorebank_core.system.reading import digest_of

DOCUMENT_FIELD = "document"
"""The payload field that all of a document's points have in common, whatever its kind."""

TEXT_HASH_FIELD = "text_hash"
"""The payload field with the hash of the embedded text. Only points with a vector have this field."""

PART_FIELD = "part"
"""The number of an exchange in its conversation, or of a passage in its commit."""

WORDS_FIELD = "words"
"""The payload field with a point's word vectors in base64, if the model gives any."""

CURSOR_SCOPE = "cursors"
CURSORS = Filter({"scope": [CURSOR_SCOPE]})
"""The few points that say how far the index has come in the store's logs. Every search reads them."""

_AHEAD = ThreadPoolExecutor(1, "embedding")
_EMBEDDING_BYTES = 16 << 10
_BEGUN_BYTES = 16 * _EMBEDDING_BYTES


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
    extra_terms: dict[int, float] = field(default_factory=dict)


def text_hash(chunk: Chunk) -> str:
    return digest_of(chunk.embedded.encode())


def words_of(payload: Payload) -> bytes:
    return msgspec.convert(payload.get(WORDS_FIELD, ""), bytes)  # Three times as fast as `b64decode`.


def of_documents(documents: Iterable[str]) -> Filter:
    return Filter({DOCUMENT_FIELD: list(documents)})


class PointBuilder:
    """Chunks text and gives each chunk its keywords and its vector.

    Methods raise ModelUnavailableError if they need the model and it cannot be had.
    """

    def __init__(self, index: Index, embedder: Embedder, language: str = ENGLISH) -> None:
        self._index = index
        self._embedder = embedder
        self._language = language
        self._begun: SizedCache[str, Future[list[Embedding]]] = SizedCache(_BEGUN_BYTES)

    def chunk(self, text: str, *, with_vectors: bool, path: str = "") -> Chunked:
        """Cuts a text to the model's window, or to an estimate of it where no vectors will be made."""
        return chunk_text(text, self._embedder.window() if with_vectors else ROUGH_WINDOW, path)

    def embed_ahead(self, chunk: Chunk) -> None:
        """Starts embedding a chunk on another thread, because `points` will soon need its vector."""

        def embed() -> list[Embedding]:
            with short_call():
                return self._embedder.embed_passages([chunk.embedded])

        self._begun.put(text_hash(chunk), _AHEAD.submit(embed), _EMBEDDING_BYTES)

    def points(
        self, drafts: Sequence[PointDraft], *, with_vectors: bool, reuse: bool = True, embed: bool = True
    ) -> list[Point]:
        """A point for each draft. With `reuse`, a text whose vector the index has is not embedded again.

        A point has no vector if the model refuses its text, or if it would need one made without `embed`.
        """
        hashes = [text_hash(draft.chunk) for draft in drafts]
        embeddings: dict[str, Embedding] = {}
        if with_vectors and reuse and drafts:
            embeddings = self._stored(hashes)
        if with_vectors and embed:
            texts = zip(hashes, (draft.chunk.embedded for draft in drafts), strict=True)
            embeddings |= self._embedded({key: text for key, text in texts if key not in embeddings})
        return [
            self._point(draft, key, embeddings.get(key)) for key, draft in zip(hashes, drafts, strict=True)
        ]

    def document_vector(self, points: Sequence[Point]) -> Vector | None:
        """Returns the mean vector of a document's passages, if this model's ranking uses one."""
        import numpy  # It is slow to load, and only the built-in model needs it.

        vectors = [point.dense for point in points if point.dense]
        if not (vectors and self._embedder.has_word_vectors):
            return None
        return unit_vector(numpy.array(vectors, numpy.float32).sum(axis=0)) or None

    @property
    def has_model(self) -> bool:
        return self._embedder.state().ready

    def _point(self, draft: PointDraft, key: str, embedding: Embedding | None) -> Point:
        give_way()
        chunk = draft.chunk
        payload = draft.payload | {"scope": draft.scope, DOCUMENT_FIELD: draft.document}
        if embedding:
            payload[TEXT_HASH_FIELD] = key
            if embedding.words:
                payload[WORDS_FIELD] = b64encode(embedding.words).decode()
        terms = term_weights(f"{draft.extra_keywords}\n{chunk.keywords}", self._language)
        for defined in (defined_terms(chunk.headings, chunk.text), draft.extra_terms):
            terms |= {term: max(weight, terms.get(term, 0)) for term, weight in defined.items()}
        return Point(draft.id, payload, embedding.vector if embedding else None, terms)

    def _embedded(self, texts: dict[str, str]) -> dict[str, Embedding]:
        raise_if_cancelled()
        begun = {key: future for key in texts if (future := self._begun.pop(key)) and not future.cancel()}
        rest = [key for key in texts if key not in begun]
        embedded = dict(zip(rest, self._embedder.embed_passages([texts[key] for key in rest]), strict=True))
        embedded |= {key: future.result()[0] for key, future in begun.items()}
        return {key: each for key, each in embedded.items() if each.vector}

    def _stored(self, hashes: list[str]) -> dict[str, Embedding]:
        # A heading such as "Overview" can be in thousands of files; only one copy's vector is needed.
        holders = self._index.scan(Filter({TEXT_HASH_FIELD: hashes}), [TEXT_HASH_FIELD])
        chosen = {point.payload[TEXT_HASH_FIELD]: point.id for point in holders}
        if not chosen:
            return {}
        stored = self._index.scan(
            Filter(ids=list(chosen.values())), [TEXT_HASH_FIELD, WORDS_FIELD], dense=True
        )
        return {
            point.payload[TEXT_HASH_FIELD]: Embedding(point.dense, words_of(point.payload))
            for point in stored
            if point.dense
        }
