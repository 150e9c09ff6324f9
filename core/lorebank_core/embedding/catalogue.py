"""The models in fastembed's catalogue."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lorebank_core.embedding import model_files
from lorebank_core.embedding.local import LocalEmbedder, Runner, unit_vector
from lorebank_core.embedding.model_files import ModelFiles
from lorebank_core.embedding.protocol import Embedding, QueryEmbedding
from lorebank_core.errors import InvalidInputError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_MAX_CHUNK_TOKENS = 512
"""The chunk limit for any model: one vector for a long text finds little, and a hit must fit in a reply."""


def fastembed_model(name: str, cache: Path, path: Path | None) -> LocalEmbedder:
    model_files.switch_off_telemetry()
    from fastembed import TextEmbedding

    known = {each["model"].lower(): each for each in TextEmbedding.list_supported_models()}
    key = name.lower()
    found = known.get(key)
    if not found:
        similar = [each for each in known if key in each] or difflib.get_close_matches(key, known)
        suggestions = " or ".join(known[each]["model"] for each in similar[:3])
        guess = f" Did you mean {suggestions}?" if similar else ""
        raise InvalidInputError(
            f"fastembed has no model {name[:100]!r}.{guess} For a model on a server, add --embedding-url."
        )
    hub = model_files.HubModel(
        name=found["model"].replace("/", "--"),
        repository=found["sources"]["hf"],
        revision="main",
        weights=found["model_file"],
        more_weights=tuple(found["additional_files"]),
    )
    return _CatalogueModel(found["model"], found["dim"], hub, cache, path)


class _CatalogueModel(LocalEmbedder):
    def _runner(self, files: ModelFiles, tokenizer: "Tokenizer") -> Runner:
        return _FastembedRunner(self.name, files, tokenizer)


class _FastembedRunner:
    def __init__(self, name: str, files: ModelFiles, tokenizer: "Tokenizer") -> None:
        from fastembed import TextEmbedding

        self._tokenizer = tokenizer
        folder = str(files.folder)
        # Single-threaded runs side by side beat one run on several threads.
        self._model = TextEmbedding(
            name, cache_dir=folder, threads=1, cuda=False, specific_model_path=folder, lazy_load=True
        )
        # fastembed has no option for the weights' name, which in a user's copy may be any.
        inner: Any = self._model.model
        inner.model_description = replace(inner.model_description, model_file=files.weights)
        self.passage("probe")  # Which loads it.
        max_length = (inner.tokenizer.truncation or {}).get("max_length", _MAX_CHUNK_TOKENS)
        self.window_tokens: int = min(max_length, _MAX_CHUNK_TOKENS)

    def count(self, texts: Sequence[str]) -> list[int]:
        return list(map(len, self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)))

    def passage(self, text: str) -> Embedding:
        [vector] = self._model.passage_embed([text])
        return Embedding(unit_vector(vector))

    def query(self, text: str) -> QueryEmbedding:
        [vector] = self._model.query_embed([text])
        return QueryEmbedding(unit_vector(vector))
