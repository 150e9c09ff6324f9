"""A model behind OpenAI's embeddings API, which Azure OpenAI, Ollama, llama.cpp and vLLM share."""

import math
import time
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from lorebank_core.embedding.prefixes import prefixes_of
from lorebank_core.embedding.protocol import ModelState, Vector
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.markdown.chunker import ROUGH_WINDOW, Window
from lorebank_core.web_api import RejectionError, WebApi

_BATCH_SIZE = 16
_QUERY_SECONDS = 8.0
_PASSAGE_SECONDS = 25.0
_COOLDOWN_SECONDS = 2.0
_MIN_CHARACTERS_TO_CUT = 64
_MAY_BE_TOO_LONG = (400, 413, 422, 500)


class _Row(Struct):
    index: int
    embedding: list[float]


class _Response(Struct):
    data: list[_Row]


class RemoteEmbedder:
    """An Embedder that calls an HTTP endpoint. After a failure it fails fast for a while."""

    def __init__(
        self, api: WebApi, path: str, model: str, dimensions: int, *, asks_for_dimensions: bool
    ) -> None:
        self.name = model
        self.dimensions = dimensions
        self._api = api
        self._path = path
        self._options: dict[str, object] = {"model": model, "encoding_format": "float"}
        if asks_for_dimensions:
            self._options["dimensions"] = dimensions
        self._prefixes = prefixes_of(model)
        self._state = ModelState()
        self._cooldown_until = 0.0

    def load(self) -> None:
        if not self._state.ready:
            self._embed(["probe"], _QUERY_SECONDS if self._state.problem else _PASSAGE_SECONDS)

    def state(self) -> ModelState:
        return self._state

    def window(self) -> Window:
        """Returns a window that nearly every model has, since the endpoint does not tell its own."""
        self.load()
        return ROUGH_WINDOW

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        # The API refuses an empty text.
        inputs = [self._prefixes.passage + text if text.strip() else "-" for text in texts]
        batches = (inputs[at : at + _BATCH_SIZE] for at in range(0, len(inputs), _BATCH_SIZE))
        return [vector for batch in batches for vector in self._embed(batch, _PASSAGE_SECONDS)]

    def embed_query(self, text: str) -> Vector:
        return self._embed([self._prefixes.query + text], _QUERY_SECONDS)[0]

    def close(self) -> None:
        self._api.close()

    def _embed(self, texts: list[str], seconds: float) -> list[Vector]:
        started = time.monotonic()
        if started < self._cooldown_until:
            raise ModelUnavailableError(self._state.problem)
        try:
            vectors = self._request(texts, seconds)
        except ModelUnavailableError as error:
            # Searches go on by keyword meanwhile, instead of each waiting for its own failure.
            self._state = ModelState(problem=str(error))
            self._cooldown_until = time.monotonic() + max(_COOLDOWN_SECONDS, time.monotonic() - started)
            raise
        self._state = ModelState(ready=True)
        return vectors

    def _request(self, texts: list[str], seconds: float) -> list[Vector]:
        """Requests the vectors. A batch that is too large is split in two, and a lone text is cut in half."""
        try:
            answer = self._api.call("POST", self._path, {**self._options, "input": texts}, seconds=seconds)
        except RejectionError as error:
            if error.status in _MAY_BE_TOO_LONG and len(texts) > 1:
                half = len(texts) // 2
                return self._request(texts[:half], seconds) + self._request(texts[half:], seconds)
            if error.status in _MAY_BE_TOO_LONG and len(texts[0]) > _MIN_CHARACTERS_TO_CUT:
                return self._request([texts[0][: len(texts[0]) // 2]], seconds)
            ending = " and that the address ends in /v1" if self._path == "embeddings" else ""
            raise ModelUnavailableError(f"{error} Check the name {self.name!r}{ending}.") from error
        return self._vectors_in(answer, len(texts))

    def _vectors_in(self, answer: object, count: int) -> list[Vector]:
        """Validates a response, and returns its vectors in order and of unit length."""
        try:
            rows = sorted(msgspec.convert(answer, _Response).data, key=lambda row: row.index)
        except msgspec.ValidationError as error:
            raise ModelUnavailableError(
                f"{self._api.label} gave no embeddings ({error}). Check the address."
            ) from error
        norms = [math.hypot(*row.embedding) for row in rows]
        if [row.index for row in rows] != list(range(count)) or not all(0 < x < math.inf for x in norms):
            raise ModelUnavailableError(
                f"{self._api.label} did not give a usable vector for each text. See its log."
            )
        self.dimensions = self.dimensions or len(rows[0].embedding)
        wrong_sizes = {len(row.embedding) for row in rows} - {self.dimensions}
        if wrong_sizes:
            size = wrong_sizes.pop()
            raise ModelUnavailableError(
                f"{self._api.label} gives {size} dimensions for {self.name}, not {self.dimensions}. "
                "Check --embedding-dimensions; if the model has changed, run `lorebank reindex`."
            )
        return [[value / norm for value in row.embedding] for row, norm in zip(rows, norms, strict=True)]
