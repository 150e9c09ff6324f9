"""The built-in model: all-MiniLM-L6-v2, quantised to int8."""

from pathlib import Path
from typing import TYPE_CHECKING

from lorebank_core.embedding.local import LocalEmbedder, Runner
from lorebank_core.embedding.model_files import HubModel, ModelFiles

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MINILM = HubModel(
    name="all-MiniLM-L6-v2-int8",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    weights="onnx/model_quantized.onnx",
)
DIMENSIONS = 384

# The length that the model was tuned for; its own files say 128 in one place and 512 in another.
_WINDOW_TOKENS = 256


class MiniLM(LocalEmbedder):
    """The default Embedder."""

    has_word_vectors = True

    def __init__(self, cache: Path, path: Path | None = None) -> None:
        super().__init__(MINILM.name, DIMENSIONS, MINILM, cache, path)

    def _runner(self, files: ModelFiles, tokenizer: "Tokenizer") -> Runner:
        # It needs libraries that are slow to load.
        from lorebank_core.embedding.token_runner import TokenRunner

        return TokenRunner(MINILM, files, tokenizer, _WINDOW_TOKENS)
