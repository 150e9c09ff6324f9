"""Turning chunks into searchable points, embedding only the texts that the index does not have yet."""

from collections.abc import Sequence

from lorebank_core.embedding.protocol import Embedder, Vector
from lorebank_core.index.protocol import Filter, Index
from lorebank_core.markdown.chunker import Chunk
from lorebank_core.system.reading import digest_of


def text_hash(chunk: Chunk) -> str:
    return digest_of(chunk.embedded.encode())


def vectors_for(
    chunks: Sequence[Chunk], index: Index, embedder: Embedder, *, reuse: bool = True
) -> dict[str, Vector]:
    """A vector for each chunk, by its text's hash."""
    texts = {text_hash(chunk): chunk.embedded for chunk in chunks}
    vectors: dict[str, Vector] = {}
    if reuse and texts:
        # A heading such as "Overview" can be in thousands of files; only one copy's vector is needed.
        holders = index.scan(Filter(any_of={"text_hash": list(texts)}), ["text_hash"])
        if chosen := {point.payload["text_hash"]: point.id for point in holders}:
            stored = index.scan(Filter(ids=list(chosen.values())), ["text_hash"], dense=True)
            vectors = {point.payload["text_hash"]: point.dense for point in stored if point.dense}
    missing = [key for key in texts if key not in vectors]
    return vectors | dict(zip(missing, embedder.embed_passages([texts[key] for key in missing]), strict=True))
