"""The built-in model: all-MiniLM-L6-v2, quantised to int8, run by fastembed."""

import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lorebank_core.embedding import model_files
from lorebank_core.embedding.embedder import ModelState, Vector
from lorebank_core.embedding.model_files import HubModel, ModelFiles
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.markdown.chunker import Window

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from tokenizers import Tokenizer

log = logging.getLogger(__name__)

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
_RETRY_SECONDS = 15.0
_DOWNLOADING = "The embedding model is being downloaded (23 MB)."


@dataclass(frozen=True)
class _Loaded:
    model: "TextEmbedding"
    counter: "Tokenizer"


class MiniLM:
    name = MINILM.name
    dimensions = DIMENSIONS

    def __init__(self, cache: Path, path: Path | None = None) -> None:
        self._cache = cache
        self._path = path
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None
        self._download: threading.Thread | None = None
        self._problem: str | None = None
        self._retry_at = 0.0

    def load(self) -> None:
        try:
            self._model()
        except ModelUnavailableError:
            if self._download is None:
                raise
            self._download.join()
            self._model()

    def state(self) -> ModelState:
        return ModelState(ready=True) if self._loaded else ModelState(problem=self._problem)

    def window(self) -> Window:
        counter = self._model().counter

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
        [vector] = self._model().model.embed([text])
        values: Vector = vector.tolist()
        return values

    def _model(self) -> _Loaded:
        if self._loaded:
            return self._loaded
        with self._lock:
            if self._loaded is None:
                try:
                    self._loaded = _open(self._files())
                except ModelUnavailableError as error:
                    self._problem = str(error)
                    raise
            return self._loaded

    def _files(self) -> ModelFiles:
        if self._path:
            return model_files.files_at(self._path)
        if files := model_files.cached(MINILM, self._cache):
            return files
        if not (self._download and self._download.is_alive()) and time.monotonic() >= self._retry_at:
            # A retry keeps showing why the last try failed.
            self._problem = self._problem or _DOWNLOADING
            self._download = threading.Thread(target=self._fetch, name="download", daemon=True)
            self._download.start()
        raise ModelUnavailableError(self._problem)

    def _fetch(self) -> None:
        log.info("Downloading %s to %s", MINILM.repository, self._cache)
        try:
            model_files.download(MINILM, self._cache)
            problem = None
        except ModelUnavailableError as error:
            log.warning("%s", error)
            problem = str(error)
        with self._lock:
            self._problem = problem
            self._retry_at = time.monotonic() + _RETRY_SECONDS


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
