"""A model that runs in this process."""

import math
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from lorebank_core.embedding import model_files
from lorebank_core.embedding.lazy_model import shared_model
from lorebank_core.embedding.model_files import HubModel, ModelFiles
from lorebank_core.embedding.prefixes import prefixes_of
from lorebank_core.embedding.protocol import Embedding, ModelState, QueryEmbedding, Vector
from lorebank_core.errors import ModelUnavailableError
from lorebank_core.markup.chunker import Window
from lorebank_core.system.giving_way import give_way
from lorebank_core.system.memory import release_free_memory

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# An English model has a few hundred tokens for other scripts, mostly single letters. They give texts that
# share some letters a high cosine, whatever they mean.
_ENOUGH_TOKENS = 1000
_LATIN = "LATIN"
_AS_ONE = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "KATAKANA-HIRAGANA": "CJK", "IDEOGRAPHIC": "CJK"}
_LETTERS_IN_A_WORD = {"CJK": 2, "HANGUL": 3}
_LETTER = re.compile(r"[^\W\d_]")


class Scripts:
    """Counts a vocabulary's tokens by script, when the first text that is not in Latin letters comes."""

    def __init__(self, vocabulary: Callable[[], Iterable[str]]) -> None:
        self._vocabulary = vocabulary

    def readable_share(self, text: str) -> float:
        """About what share of the text's words the model can read."""
        if text.isascii():
            return 1.0
        letters = Counter(map(_script_of, _LETTER.findall(unicodedata.normalize("NFKC", text))))
        words = {script: count / _LETTERS_IN_A_WORD.get(script, 6) for script, count in letters.items()}
        if words.keys() <= {_LATIN}:
            return 1.0
        return sum(count for script, count in words.items() if script in self._readable) / sum(words.values())

    @cached_property
    def _readable(self) -> set[str]:
        last_letters = Counter(token[-1] for token in self._vocabulary() if token[-1:].isalpha())
        tokens: Counter[str] = Counter()
        for letter, count in last_letters.items():
            tokens[_script_of(letter)] += count
        return {_LATIN, *(script for script, count in tokens.items() if count >= _ENOUGH_TOKENS)}


def _script_of(letter: str) -> str:
    name = unicodedata.name(letter, "").partition(" ")[0]
    return _AS_ONE.get(name, name)


class Runner(Protocol):
    """A model in memory."""

    window_tokens: int

    def count(self, texts: Sequence[str]) -> list[int]:
        """Each text's tokens, without the special ones."""

    def passage(self, text: str) -> Embedding: ...

    def query(self, text: str) -> QueryEmbedding: ...


@dataclass(frozen=True)
class _Loaded:
    runner: Runner
    passage_tokens: int
    """The tokens left for a passage, after its prefix and the special tokens."""
    scripts: Scripts


class LocalEmbedder(ABC):
    """An Embedder that runs an ONNX model on the CPU, and loads it on first use."""

    has_word_vectors = False

    def __init__(self, name: str, dimensions: int, hub: HubModel, cache: Path, path: Path | None) -> None:
        self.name = name
        self.dimensions = dimensions
        self.hub = hub
        self._prefixes = prefixes_of(name)
        self._lazy = shared_model(hub, cache, path, self._open)

    def load(self) -> None:
        self._lazy.wait()

    def state(self) -> ModelState:
        return self._lazy.state()

    def window(self) -> Window:
        loaded = self._lazy.get()
        return Window(loaded.passage_tokens, loaded.runner.count)

    def embed_passages(self, texts: Sequence[str]) -> list[Embedding]:
        # One text at a time: int8 scales its numbers per batch, so a batch would make a text's vector
        # depend on its neighbours, and on a CPU it is no faster.
        runner = self._lazy.get().runner
        embeddings = []
        for text in texts:
            give_way()
            embeddings.append(runner.passage(self._prefixes.passage + text))
        return embeddings

    def embed_query(self, text: str) -> QueryEmbedding:
        loaded = self._lazy.get()
        return replace(
            loaded.runner.query(self._prefixes.query + text), readable=loaded.scripts.readable_share(text)
        )

    def close(self) -> None:  # noqa: B027
        """Does nothing: the model holds only memory."""

    @abstractmethod
    def _runner(self, files: ModelFiles, tokenizer: "Tokenizer") -> Runner:
        """Loads the model into memory. The given tokenizer neither truncates nor pads."""

    def _open(self, files: ModelFiles) -> _Loaded:
        model_files.switch_off_telemetry()
        # Its batches are a few lines, for which threads only cost time.
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        from tokenizers import Tokenizer

        try:
            tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
            tokenizer.no_truncation()
            tokenizer.no_padding()
            runner = self._runner(files, tokenizer)
            sample = runner.passage("probe").vector
        except Exception as error:  # onnxruntime and tokenizers raise plain exceptions.
            raise ModelUnavailableError(
                f"The model in {files.folder} cannot be loaded ({str(error)[:200]}). {files.remedy()}"
            ) from error
        if len(sample) != self.dimensions:
            raise ModelUnavailableError(
                f"The model in {files.folder} gives {len(sample)} dimensions, not {self.dimensions}. "
                f"--model-path must be a copy of {self.hub.repository}."
            )
        release_free_memory()  # Loading takes twice what the model keeps.
        passage_tokens = runner.window_tokens - len(tokenizer.encode(self._prefixes.passage))
        return _Loaded(runner, passage_tokens, Scripts(tokenizer.get_vocab))


def unit_vector(vector: Any) -> Vector:
    norm = float(vector @ vector) ** 0.5
    values: Vector = (vector / norm).tolist() if 0 < norm < math.inf else []
    return values
