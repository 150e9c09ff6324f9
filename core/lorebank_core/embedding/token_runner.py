"""Running the built-in model through fastembed, for a vector of each token."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastembed.common.model_description import DenseModelDescription, ModelSource
from fastembed.late_interaction.token_embeddings import TokenEmbeddingsModel
from tokenizers import Encoding, Tokenizer

from lorebank_core.embedding.local import unit_vector
from lorebank_core.embedding.model_files import HubModel, ModelFiles
from lorebank_core.embedding.protocol import Embedding, QueryEmbedding
from lorebank_core.embedding.word_vectors import Matrix, packed_words, query_tokens
from lorebank_core.system.cache import WordCache


class TokenRunner(TokenEmbeddingsModel):
    """Gives a vector per token. Takes our tokenizer: fastembed's needs files that a user's copy may lack."""

    def __init__(self, hub: HubModel, files: ModelFiles, tokenizer: Tokenizer, window_tokens: int) -> None:
        self.window_tokens = window_tokens
        self._description = DenseModelDescription(
            hub.name, ModelSource(hf=hub.repository), files.weights, "", "", 0, dim=0
        )
        self._tokenizer = tokenizer
        # Most words have been seen before, so counting by words is several times as fast.
        self._counts = WordCache(lambda word: len(tokenizer.encode(word, add_special_tokens=False)))
        folder = str(files.folder)
        # Single-threaded runs side by side beat one run on several threads.
        super().__init__(hub.name, folder, threads=1, cuda=False, specific_model_path=folder)

    def count(self, texts: Sequence[str]) -> list[int]:
        # Not at every character that Python takes for a space: the tokenizer drops some, and joins the words.
        return [sum(self._counts.of_all(text.replace("\n", " ").split(" "))) for text in texts]

    def passage(self, text: str) -> Embedding:
        encoding, vectors = self._run(text)
        return Embedding(unit_vector(vectors.sum(axis=0)), packed_words(encoding.tokens[1:-1], vectors[1:-1]))

    def query(self, text: str) -> QueryEmbedding:
        encoding, vectors = self._run(text)
        words = query_tokens(encoding.tokens[1:-1], encoding.ids[1:-1], vectors[1:-1])
        return QueryEmbedding(unit_vector(vectors.sum(axis=0)), words if words.words else None)

    def _run(self, text: str) -> tuple[Encoding, Matrix]:
        """The text's tokens and their vectors, with a special token at each end."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self.window_tokens - 2)
        encoding = self._tokenizer.post_process(encoding)
        return encoding, self.onnx_embed([text], encodings=[encoding]).model_output[0]

    def tokenize(self, documents: list[str], **kwargs: Any) -> list[Encoding]:
        return list(kwargs["encodings"])

    def _get_model_description(self, model_name: str) -> DenseModelDescription:  # type: ignore[override]
        return self._description

    def _load_tokenizer(self, model_dir: Path) -> None:
        self.tokenizer = self._tokenizer
