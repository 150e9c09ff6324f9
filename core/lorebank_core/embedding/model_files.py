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
    copy_of: HubModel | None = None
    """The model, if the files are a local copy that the user named. No download can repair such a copy."""

    def remedy(self, download_flags: str = "--force") -> str:
        """Tells the user what to do if the files cannot be loaded."""
        if self.copy_of:
            flag, repository = self.copy_of.flag, self.copy_of.repository
            return f"Give {flag} a whole copy of {repository}, or leave it out to have one downloaded."
        return f"Fetch it again with `lorebank model download {download_flags}`."


def switch_off_telemetry() -> None:
    """Turns off telemetry, and Xet. Must run before onnxruntime or the hub client is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Xet's client fails without a writable home. The hub serves the same files over plain HTTPS.
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")


def cached(model: HubModel, cache: Path) -> ModelFiles | None:
    folder = cache / model.name
    complete = all(os.path.isfile(folder / name) for name in model.files)
    return ModelFiles(folder, model.weights) if complete else None


def download(model: HubModel, cache: Path, *, progress: bool = False) -> ModelFiles:
    try:
        (cache / model.name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelUnavailableError(
            f"The model {model.repository} cannot be saved in {cache} ({error.strerror}). "
            f"Choose a writable folder with --model-cache, or give a copy with {model.flag}."
        ) from error
    switch_off_telemetry()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not progress:
        disable_progress_bars()
    try:
        token = None if _can_look_for_token() else False
        for name in (*_OPTIONAL_FILES, *model.files):
            try:
                hf_hub_download(
                    model.repository, name, revision=model.revision, local_dir=cache / model.name, token=token
                )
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


def _can_look_for_token() -> bool:
    """The hub client fails if the home is out of reach, though a public model needs no token."""
    from huggingface_hub import get_token

    try:
        get_token()
    except OSError:
        return False
    return True


def files_at(path: Path, model: HubModel) -> ModelFiles:
    """Finds the files of a copy that the user names.

    The path is the model's folder, or its ONNX file with the tokenizer beside or above it. The file may have
    any name.
    """
    is_file = os.path.isfile(path)
    folders = [path.parent, path.parent.parent] if is_file else [path]
    for folder in folders:
        if not os.path.isfile(folder / _TOKENIZER):
            continue
        found = [path.relative_to(folder).as_posix()] if is_file else _weights_in(folder, model)
        if len(found) > 1:
            raise ModelUnavailableError(
                f"{folder} has several ONNX files ({', '.join(found)}). Give {model.flag} the path of one."
            )
        if found:
            return ModelFiles(folder, found[0], model)
    raise ModelUnavailableError(
        f"There is no model at {path}. {model.flag} needs a folder with {_TOKENIZER} and an ONNX file; "
        "`lorebank model download`, without that setting, makes one."
    )


def _weights_in(folder: Path, model: HubModel) -> list[str]:
    """The ONNX file that has a usual name, or else all that there are."""
    for name in (model.weights, *_ONNX_FILES):
        if os.path.isfile(folder / name):
            return [name]
    files = (file for pattern in ("*.onnx", "onnx/*.onnx") for file in folder.glob(pattern))
    return sorted(file.relative_to(folder).as_posix() for file in files)
