"""A model behind OpenAI's embeddings API, which Azure OpenAI, Ollama, llama.cpp and vLLM share."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from lorebank_core.embedding.prefixes import prefixes_of
from lorebank_core.embedding.protocol import Embedding, ModelState, QueryEmbedding, Vector
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.markup.chunker import ROUGH_WINDOW, Window
from lorebank_core.system.cancellation import raise_if_cancelled, seconds_left, time_limit
from lorebank_core.web_api import RejectionError, WebApi

_MAX_BATCH_SIZE = 16
# Short enough for a query that the endpoint queues behind a batch.
_AIMED_BATCH_SECONDS = 3.0
_QUERY_SECONDS = 8.0
_PASSAGE_SECONDS = 120.0
# Ollama gives up loading a model when the request that began it ends.
_LOADING_SECONDS = 300.0
_COOLDOWN_SECONDS = 2.0
_MAX_COOLDOWN_SECONDS = 10.0
_MIN_CHARACTERS_TO_CUT = 64
# llama.cpp answers a text that is too long with 500, and so does Ollama one that its model fails on.
_MAY_BE_THE_TEXT = (400, 413, 422, 500)
_PROBE = "probe"


class _Row(Struct):
    index: int
    embedding: list[float]


class _Response(Struct):
    data: list[_Row]


class RemoteEmbedder:
    """An Embedder that calls an HTTP endpoint. After a failure it fails fast for a while."""

    has_word_vectors = False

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
        self._batch_size = 2
        self._loading = threading.Lock()

    def load(self) -> None:
        with self._loading:
            if not self._state.ready:
                with self._watched():
                    self._probe(_LOADING_SECONDS)

    def state(self) -> ModelState:
        return self._state

    def window(self) -> Window:
        """Returns a window that nearly every model has, since the endpoint does not tell its own."""
        if not self._state.ready:
            with self._watched():
                self._probe(min(_QUERY_SECONDS, seconds_left()))
        return ROUGH_WINDOW

    def embed_passages(self, texts: Sequence[str]) -> list[Embedding]:
        # The API refuses an empty text.
        inputs = [self._prefixes.passage + text if text.strip() else "-" for text in texts]
        vectors: list[Vector] = []
        while batch := inputs[len(vectors) : len(vectors) + self._batch_size]:
            raise_if_cancelled()
            vectors += self._paced(batch)
        return list(map(Embedding, vectors))

    def embed_query(self, text: str) -> QueryEmbedding:
        with self._watched(), time_limit(_QUERY_SECONDS):
            [vector] = self._embed([self._prefixes.query + text])
        if not vector:
            raise ModelUnavailableError(f"{self._api.label} refuses this query's text. Try other words.")
        return QueryEmbedding(vector)

    def close(self) -> None:
        self._api.close()

    def _paced(self, batch: list[str]) -> list[Vector]:
        """Embeds a batch, and fits the size of the next to the time that this one took."""
        if seconds_left() <= 0:
            raise ModelUnavailableError(f"{self._api.label} is too slow to wait for.")
        started = time.monotonic()
        try:
            with self._watched():
                vectors = self._embed(batch)
        except ModelUnavailableError:
            self._batch_size = 1
            raise
        fitting = int(len(batch) * _AIMED_BATCH_SECONDS / max(time.monotonic() - started, 0.001))
        if fitting < len(batch) or len(batch) == self._batch_size:
            self._batch_size = max(min(fitting, 2 * self._batch_size, _MAX_BATCH_SIZE), 1)
        return vectors

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """A block that calls the endpoint, and whose outcome is the model's state."""
        started = time.monotonic()
        if started < self._cooldown_until:
            raise ModelUnavailableError(self._state.problem)
        try:
            yield
        except ModelUnavailableError as error:
            if seconds_left() <= 0 and self._state.ready:
                raise  # Our caller has no more time, which says nothing against the endpoint.
            # Searches go on by keyword meanwhile, instead of each waiting for its own failure.
            self._state = ModelState(problem=str(error))
            taken = time.monotonic() - started
            self._cooldown_until = time.monotonic() + min(
                max(_COOLDOWN_SECONDS, taken), _MAX_COOLDOWN_SECONDS
            )
            raise
        self._state, self._cooldown_until = ModelState(ready=True), 0.0

    def _embed(self, texts: list[str]) -> list[Vector]:
        """Returns the vectors. If a text is at fault, the others still get theirs."""
        if vectors := self._attempt(texts):
            return vectors
        if len(texts) > 1:
            half = len(texts) // 2
            return self._embed(texts[:half]) + self._embed(texts[half:])
        # The same once more, for the endpoint may have failed for a moment.
        return self._attempt(texts) or [self._embed_beginning(texts[0])]

    def _embed_beginning(self, text: str) -> Vector:
        """The vector of the longest beginning that is taken, as of a text that is too long. Else none."""
        while len(text) > _MIN_CHARACTERS_TO_CUT:
            text = text[: len(text) // 2]
            if vectors := self._attempt([text]):
                return vectors[0]
        return []

    def _attempt(self, texts: list[str]) -> list[Vector] | None:
        """One request. None if the endpoint works, but not for these texts."""
        seconds = min(_PASSAGE_SECONDS, seconds_left())
        try:
            answer = self._api.call("POST", self._path, self._body(texts), seconds=seconds, retries_500=False)
        except RejectionError as error:
            if error.status not in _MAY_BE_THE_TEXT:
                raise self._wrong_setting(error) from error
            self._probe(min(_PASSAGE_SECONDS, seconds_left()))
            return None
        vectors = self._vectors_in(answer, len(texts))
        if not all(vectors):
            self._probe(min(_PASSAGE_SECONDS, seconds_left()))
        return vectors

    def _probe(self, seconds: float) -> None:
        """Raises unless the endpoint embeds a harmless text."""
        try:
            answer = self._api.call("POST", self._path, self._body([_PROBE]), seconds=seconds)
        except RejectionError as error:
            raise self._wrong_setting(error) from error
        if not self._vectors_in(answer, 1)[0]:
            raise self._unusable()

    def _body(self, texts: list[str]) -> dict[str, object]:
        return {**self._options, "input": texts}

    def _wrong_setting(self, error: RejectionError) -> ModelUnavailableError:
        ending = " and that the address ends in /v1" if self._path == "embeddings" else ""
        return ModelUnavailableError(f"{error} Check the name {self.name!r}{ending}.")

    def _unusable(self) -> ModelUnavailableError:
        return ModelUnavailableError(
            f"{self._api.label} did not give a usable vector for each text. See its log."
        )

    def _vectors_in(self, answer: object, count: int) -> list[Vector]:
        """Validates a response, and returns its vectors in order: of unit length, or else empty."""
        try:
            rows = sorted(msgspec.convert(answer, _Response).data, key=lambda row: row.index)
        except msgspec.ValidationError as error:
            raise ModelUnavailableError(
                f"{self._api.label} gave no embeddings ({error}). Check the address."
            ) from error
        norms = [math.hypot(*row.embedding) for row in rows]
        if [row.index for row in rows] != list(range(count)):
            raise self._unusable()
        self.dimensions = self.dimensions or len(rows[0].embedding)
        wrong_sizes = {len(row.embedding) for row in rows} - {self.dimensions}
        if wrong_sizes:
            size = wrong_sizes.pop()
            raise ModelUnavailableError(
                f"{self._api.label} gives {size} dimensions for {self.name}, not {self.dimensions}. "
                "Check --embedding-dimensions; if the model has changed, run `lorebank reindex`."
            )
        return [
            [value / norm for value in row.embedding] if 0 < norm < math.inf else []
            for row, norm in zip(rows, norms, strict=True)
        ]
