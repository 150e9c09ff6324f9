"""Choosing the index and the embedder. Each is imported only when it is chosen, for some are slow to load."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing
from urllib.parse import quote, urlsplit

import msgspec
from msgspec.structs import replace

from lorebank_core.embedding.catalogue import fastembed_model
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.embedding.protocol import Embedder
from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.edge.client import EdgeIndex, ErasedAmong
from lorebank_core.index.protocol import Index
from lorebank_core.index.spec import INDEX_VERSION, IndexSpec, requested_spec, require_stored
from lorebank_core.settings import Settings, secret_of
from lorebank_core.store.meta import SPEC_IN_USE
from lorebank_core.store.store import Store
from lorebank_core.system.user_folders import make_data_folder_around

log = logging.getLogger(__name__)

_AZURE_OPENAI_VERSION = "2024-10-21"


def stored_spec(store: Store, key: str = SPEC_IN_USE) -> IndexSpec | None:
    text = store.meta.index_spec(key)
    return msgspec.json.decode(text, type=IndexSpec) if text else None


def save_spec(store: Store, spec: IndexSpec | None, key: str = SPEC_IN_USE) -> None:
    store.meta.set_index_spec(key, msgspec.json.encode(spec).decode() if spec else None)


def spec_to_use(settings: Settings, store: Store, *, save: bool = False) -> IndexSpec:
    """The store's spec. A new store takes what the settings name, once that has proved to exist."""
    spec = stored_spec(store)
    if spec is None:
        spec = measured(settings, requested_spec(settings, None))
        if save:
            with store.write():
                spec = stored_spec(store) or spec  # Another process may have been first.
                save_spec(store, spec)
    require_stored(requested_spec(settings, spec), spec)
    return spec


def measured(settings: Settings, spec: IndexSpec) -> IndexSpec:
    """The spec with its model's dimensions and exact name."""
    with closing(open_embedder(settings, spec)) as embedder:
        if spec.is_remote:
            embedder.load()
        return replace(spec, model=embedder.name, dimensions=embedder.dimensions)


def open_embedder(settings: Settings, spec: IndexSpec) -> Embedder:
    make_data_folder_around(settings.model_cache, settings.data_dir)
    if spec.kind == "built-in":
        return MiniLM(settings.model_cache, settings.model_path)
    if spec.kind == "fastembed":
        return fastembed_model(spec.model, settings.model_cache, settings.model_path)
    from lorebank_core.embedding.remote import RemoteEmbedder
    from lorebank_core.web_api import Service, WebApi

    if spec.kind == "azure":
        service = Service(
            "Azure OpenAI",
            settings.azure_openai_endpoint or spec.url,
            "azure_openai_endpoint",
            secret_of(settings.azure_openai_key),
            "azure_openai_key",
            "api-key",
            ModelUnavailableError,
            _AZURE_OPENAI_VERSION,
        )
        path = f"openai/deployments/{quote(spec.model, '')}/embeddings"
        return RemoteEmbedder(
            WebApi(service), path, spec.model, spec.dimensions, asks_for_dimensions=spec.asks_for_dimensions
        )
    url, key = settings.embedding_url or spec.url, secret_of(settings.embedding_api_key)
    # That variable is often set for other programs, and its key is for OpenAI alone.
    if not key and urlsplit(url).hostname == "api.openai.com":
        key = os.environ.get("OPENAI_API_KEY")
    service = Service(
        "The embedding endpoint",
        url,
        "embedding_url",
        key,
        "embedding_api_key",
        "Authorization",
        ModelUnavailableError,
    )
    return RemoteEmbedder(
        WebApi(service),
        "embeddings",
        spec.model,
        spec.dimensions,
        asks_for_dimensions=spec.asks_for_dimensions,
    )


def has_remote_index(settings: Settings) -> bool:
    return settings.provider == "azure" or bool(settings.qdrant_url)


def open_store_index(
    settings: Settings,
    store: Store,
    spec: IndexSpec,
    version: int = INDEX_VERSION,
    erased_among: ErasedAmong | None = None,
) -> Index:
    prefix = settings.azure_search_index if settings.provider == "azure" else "lorebank"
    name = spec.index_name(store.meta.store_id(), prefix, version)
    if has_remote_index(settings):
        return open_index(settings, name, spec)
    return EdgeIndex(settings.data_dir, name, spec.dimensions, erased_among)


def open_index(settings: Settings, name: str, spec: IndexSpec, *, as_follower: bool = False) -> Index:
    """An index by its name. A follower, such as a worker, uses one that the gateway makes."""
    if settings.provider == "azure":
        from lorebank_core.index.azure.index import AzureIndex
        from lorebank_core.index.azure.service import API_VERSION
        from lorebank_core.web_api import Service, WebApi

        service = Service(
            "Azure AI Search",
            settings.azure_search_endpoint or "",
            "azure_search_endpoint",
            secret_of(settings.azure_search_key),
            "azure_search_key",
            "api-key",
            IndexUnavailableError,
            API_VERSION,
        )
        return AzureIndex(WebApi(service), name, spec.dimensions)
    if not settings.qdrant_url:
        return EdgeIndex(settings.data_dir, name, spec.dimensions)
    from lorebank_core.index.qdrant.collection import FollowedCollection, Layout, OwnedCollection
    from lorebank_core.index.qdrant.index import QdrantIndex
    from lorebank_core.index.qdrant.server import BACKGROUND_TIMEOUT_SECONDS, QdrantServer

    timeout = max(settings.qdrant_timeout, BACKGROUND_TIMEOUT_SECONDS if as_follower else 0)
    server = QdrantServer(settings.qdrant_url, secret_of(settings.qdrant_api_key), timeout)
    layout = Layout(spec.dimensions, settings.qdrant_shards, settings.qdrant_replicas)
    return QdrantIndex(
        server, FollowedCollection(name) if as_follower else OwnedCollection(server, name, layout)
    )


def load_in_background(wait: Callable[[], None], otherwise: str = "Searching by keyword only") -> None:
    def load() -> None:
        try:
            wait()
        except ModelUnavailableError as error:
            log.warning("%s. %s", otherwise, error)

    threading.Thread(target=load, name="model", daemon=True).start()
