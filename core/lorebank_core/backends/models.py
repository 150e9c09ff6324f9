"""Use case: fetching the models ahead of their first use."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from lorebank_core.backends import providers
from lorebank_core.embedding import model_files
from lorebank_core.embedding.local import LocalEmbedder
from lorebank_core.embedding.model_files import HubModel
from lorebank_core.embedding.reranker import CROSS_ENCODER
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.spec import IndexSpec, requested_spec
from lorebank_core.settings import DATABASE_FILE, Settings
from lorebank_core.store.store import open_store
from lorebank_core.values.status import ModelFolders


def download_models(settings: Settings, *, force: bool = False) -> ModelFolders:
    """Fetches the store's model, and with `rerank` the cross-encoder. It never creates a store."""
    spec = requested_spec(settings, _stored_spec_if_any(settings))
    with closing(providers.open_embedder(settings, spec)) as embedder:
        if not isinstance(embedder, LocalEmbedder):
            raise InvalidInputError(f"There is nothing to download: the model is {spec.label}.")
    folders = ModelFolders(
        embedder.name, _fetch(embedder.hub, settings.model_cache, settings.model_path, force)
    )
    if settings.rerank:
        folders.rerank_path = _fetch(CROSS_ENCODER, settings.model_cache, settings.rerank_model_path, force)
    return folders


def _stored_spec_if_any(settings: Settings) -> IndexSpec | None:
    if not (settings.database_url or os.path.exists(settings.data_dir / DATABASE_FILE)):
        return None
    with closing(open_store(settings)) as store:
        return providers.stored_spec(store)


def _fetch(model: HubModel, cache: Path, copy: Path | None, force: bool) -> str:
    """A model's folder: the user's copy, or the cached one, which is downloaded if need be."""
    if copy:
        return str(model_files.files_at(copy, model).folder)
    if force:
        shutil.rmtree(cache / model.name, ignore_errors=True)
    files = model_files.cached(model, cache) or model_files.download(model, cache, progress=True)
    return str(files.folder)
