"""A model that is loaded on first use, and downloaded in the background if it is not there."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from lorebank_core.embedding import model_files
from lorebank_core.embedding.model_files import HubModel, ModelFiles
from lorebank_core.embedding.protocol import ModelState
from lorebank_core.errors import ModelUnavailableError

log = logging.getLogger(__name__)

Loaded = TypeVar("Loaded")

_RETRY_SECONDS = 15.0


class LazyModel(Generic[Loaded]):
    """Loads a model once for all threads, and retries a download that has failed."""

    def __init__(
        self, model: HubModel, cache: Path, path: Path | None, opener: Callable[[ModelFiles], Loaded]
    ) -> None:
        self._model = model
        self._cache = cache
        self._path = path
        self._opener = opener
        self._lock = threading.Lock()
        self._loaded: Loaded | None = None
        self._download: threading.Thread | None = None
        self._problem: str | None = None
        self._retry_at = 0.0

    def wait(self) -> None:
        """Loads the model. Unlike `get`, it also waits for a download."""
        try:
            self.get()
        except ModelUnavailableError:
            if self._download is None:
                raise
            self._download.join()
            self.get()

    def state(self) -> ModelState:
        return ModelState(ready=True) if self._loaded else ModelState(problem=self._problem)

    def get(self) -> Loaded:
        """Returns the loaded model. Raises ModelUnavailableError if it is missing, downloading or broken."""
        if self._loaded:
            return self._loaded
        with self._lock:
            if self._loaded is None:
                try:
                    self._loaded = self._opener(self._files())
                except ModelUnavailableError as error:
                    self._problem = str(error)
                    raise
            return self._loaded

    def _files(self) -> ModelFiles:
        """Returns the model's files. If they are not cached, starts a download and raises."""
        if self._path:
            return model_files.files_at(self._path, self._model)
        if files := model_files.cached(self._model, self._cache):
            return files
        is_downloading = self._download is not None and self._download.is_alive()
        if not is_downloading and time.monotonic() >= self._retry_at:
            # A retry keeps showing why the last try failed.
            self._problem = self._problem or f"The model {self._model.name} is being downloaded."
            self._download = threading.Thread(target=self._fetch, name="download", daemon=True)
            self._download.start()
        raise ModelUnavailableError(self._problem)

    def _fetch(self) -> None:
        log.info("Downloading %s to %s", self._model.repository, self._cache)
        try:
            model_files.download(self._model, self._cache)
            problem = None
        except ModelUnavailableError as error:
            log.warning("%s", error)
            problem = str(error)
        with self._lock:
            self._problem = problem
            self._retry_at = time.monotonic() + _RETRY_SECONDS


_in_use: WeakValueDictionary[tuple[HubModel, Path, Path | None], LazyModel[Any]] = WeakValueDictionary()
_in_use_lock = threading.Lock()


def shared_model(
    model: HubModel, cache: Path, path: Path | None, opener: Callable[[ModelFiles], Loaded]
) -> LazyModel[Loaded]:
    """Returns the one LazyModel that all users of the same files share in this process."""
    with _in_use_lock:
        return _in_use.setdefault((model, cache, path), LazyModel(model, cache, path, opener))
