"""Finding a model's files, and fetching them from the Hugging Face hub."""

import os
from dataclasses import dataclass
from pathlib import Path

from lorebank_core.errors import ModelUnavailableError

_TOKENIZER = "tokenizer.json"
_OPTIONAL_FILES = ("tokenizer_config.json", "config.json", "special_tokens_map.json")
_ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")


@dataclass(frozen=True)
class HubModel:
    """A model on the Hugging Face hub, and the files that it needs."""

    name: str
    repository: str
    revision: str
    weights: str
    flag: str = "--model-path"
    """The option with which a user names a local copy."""
    more_weights: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        return (_TOKENIZER, *self.more_weights, self.weights)


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    weights: str


def switch_off_telemetry() -> None:
    """Turns off the libraries' telemetry. Must run before onnxruntime or the hub client is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def cached(model: HubModel, cache: Path) -> ModelFiles | None:
    folder = cache / model.name
    complete = all(os.path.isfile(folder / name) for name in model.files)
    return ModelFiles(folder, model.weights) if complete else None


def download(model: HubModel, cache: Path, *, progress: bool = False) -> ModelFiles:
    switch_off_telemetry()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not progress:
        disable_progress_bars()
    try:
        for name in (*_OPTIONAL_FILES, *model.files):
            try:
                hf_hub_download(model.repository, name, revision=model.revision, local_dir=cache / model.name)
            except RemoteEntryNotFoundError:
                if name not in _OPTIONAL_FILES:
                    raise
    except Exception as error:  # The hub client's errors, and its HTTP library's, share no base class.
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise ModelUnavailableError(
            f"The model {model.repository} could not be downloaded ({reason}). "
            f"Run `lorebank model download` when online, or give a copy with {model.flag}."
        ) from error
    return ModelFiles(cache / model.name, model.weights)


def files_at(path: Path, model: HubModel) -> ModelFiles:
    """Finds the files of a copy that the user names.

    The path is the model's folder, or its ONNX file with the tokenizer beside or above it.
    """
    is_file = os.path.isfile(path)
    folders = [path.parent, path.parent.parent] if is_file else [path]
    for folder in folders:
        if not os.path.isfile(folder / _TOKENIZER):
            continue
        weight_files = [str(path.relative_to(folder))] if is_file else [model.weights, *_ONNX_FILES]
        for name in weight_files:
            if os.path.isfile(folder / name):
                return ModelFiles(folder, name)
    raise ModelUnavailableError(
        f"There is no model at {path}. {model.flag} needs a folder with {_TOKENIZER} and "
        f"{model.weights}; `lorebank model download` makes one."
    )
