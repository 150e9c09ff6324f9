"""The built-in model: all-MiniLM-L6-v2, quantised to int8, run by fastembed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lorebank_core.embedding import model_files
from lorebank_core.embedding.embedder import ModelState, Vector
from lorebank_core.embedding.lazy_model import LazyModel
from lorebank_core.embedding.model_files import HubModel, ModelFiles
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.markdown.chunker import Window

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from tokenizers import Tokenizer


MINILM = HubModel(
    name="all-MiniLM-L6-v2-int8",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    onnx_file="onnx/model_quantized.onnx",
)
DIMENSIONS = 384

# The length that the model was tuned for; its own files say 128 in one place and 512 in another.
_WINDOW_TOKENS = 256
_MARKER_TOKENS = 2


@dataclass(frozen=True)
class _Loaded:
    model: "TextEmbedding"
    counter: "Tokenizer"


class MiniLM:
    name = MINILM.name
    dimensions = DIMENSIONS

    def __init__(self, cache: Path, path: Path | None = None) -> None:
        self._lazy = LazyModel(MINILM, cache, path, _open)

    def load(self) -> None:
        self._lazy.wait()

    def state(self) -> ModelState:
        return self._lazy.state()

    def window(self) -> Window:
        counter = self._lazy.get().counter

        def count(texts: Sequence[str]) -> list[int]:
            return [
                len(encoding) for encoding in counter.encode_batch_fast(list(texts), add_special_tokens=False)
            ]

        return Window(_WINDOW_TOKENS - _MARKER_TOKENS, count)

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        # One text at a time: int8 scales its numbers per batch, so a batch would make a text's vector
        # depend on its neighbours, and on a CPU it is no faster.
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> Vector:
        [vector] = self._lazy.get().model.embed([text])
        values: Vector = vector.tolist()
        return values


def _open(files: ModelFiles) -> _Loaded:
    model_files.switch_off_telemetry()
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from tokenizers import Tokenizer

    name = f"lorebank/{MINILM.name}/{files.onnx_file}"
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=MINILM.repository), DIMENSIONS, files.onnx_file
        )
    try:
        # Single-threaded runs side by side beat one run on several threads.
        model = TextEmbedding(
            name, cache_dir=str(files.folder), threads=1, cuda=False, specific_model_path=str(files.folder)
        )
        model.model.tokenizer.enable_truncation(_WINDOW_TOKENS)  # type: ignore[attr-defined]
        counter = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        [probe] = model.embed(["probe"])
    except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
        raise ModelUnavailableError(
            f"The model in {files.folder} cannot be loaded ({str(error)[:200]}). "
            "Fetch it again with `lorebank model download --force`."
        ) from error
    if len(probe) != DIMENSIONS:
        raise ModelUnavailableError(
            f"The model in {files.folder} gives {len(probe)} dimensions, not {DIMENSIONS}. "
            f"--model-path must be a copy of {MINILM.repository}."
        )
    counter.no_truncation()
    counter.no_padding()
    return _Loaded(model, counter)
