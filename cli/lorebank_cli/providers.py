"""Choosing the index and the embedder. Each is imported only when it is chosen, for some are slow to load."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from lorebank_core.embedding.catalogue import fastembed_model
from lorebank_core.embedding.embedder import Embedder
from lorebank_core.embedding.minilm import MiniLM
from lorebank_core.errors import IndexUnavailableError, ModelUnavailableError
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.index.make import Make, named_make, record_make, recorded_make, require_recorded
from lorebank_core.index.seam import Index
from lorebank_core.settings import Settings, secret_of
from lorebank_core.store.database import Database

log = logging.getLogger(__name__)

_AZURE_OPENAI_VERSION = "2024-10-21"


def make_of_store(settings: Settings, database: Database, *, record: bool = False) -> Make:
    """A new store takes what the settings name, once that has proved to exist."""
    if not (recorded := recorded_make(database)):
        recorded = measured(settings, named_make(settings, None))
        if record:
            with database.write():
                record_make(database, recorded := recorded_make(database) or recorded)
    require_recorded(named_make(settings, recorded), recorded)
    return recorded


def measured(settings: Settings, make: Make) -> Make:
    """With its model's dimensions and exact name."""
    with closing(open_embedder(settings, make)) as embedder:
        if make.is_remote:
            embedder.load()
        return replace(make, model=embedder.name, dimensions=embedder.dimensions)


def open_embedder(settings: Settings, make: Make) -> Embedder:
    if make.kind == "built-in":
        return MiniLM(settings.model_cache, settings.model_path)
    if make.kind == "fastembed":
        return fastembed_model(make.model, settings.model_cache, settings.model_path)
    from lorebank_core.embedding.remote import RemoteEmbedder
    from lorebank_core.web_api import Service, WebApi

    if make.kind == "azure":
        service = Service(
            "Azure OpenAI",
            settings.azure_openai_endpoint or make.url,
            "azure_openai_endpoint",
            secret_of(settings.azure_openai_key),
            "azure_openai_key",
            "api-key",
            ModelUnavailableError,
            _AZURE_OPENAI_VERSION,
        )
        return RemoteEmbedder(WebApi(service), f"openai/deployments/{quote(make.model, '')}/embeddings", make)
    url, key = settings.embedding_url or make.url, secret_of(settings.embedding_api_key)
    # That variable is often set for other programs, and its key is for OpenAI alone.
    key = key or (os.environ.get("OPENAI_API_KEY") if urlsplit(url).hostname == "api.openai.com" else None)
    service = Service(
        "The embedding endpoint",
        url,
        "embedding_url",
        key,
        "embedding_api_key",
        "Authorization",
        ModelUnavailableError,
    )
    return RemoteEmbedder(WebApi(service), "embeddings", make)


def index_name(settings: Settings, database: Database, make: Make) -> str:
    store_id = database.meta("store_id") or ""
    return make.index_name(
        store_id, settings.azure_search_index if settings.provider == "azure" else "lorebank"
    )


def open_index(settings: Settings, name: str, make: Make, *, as_follower: bool = False) -> Index:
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
        return AzureIndex(WebApi(service), name, make.dimensions)
    if not settings.qdrant_url:
        return EdgeIndex(settings.data_dir, name, make.dimensions)
    from lorebank_core.index.qdrant.collection import FollowedCollection, Layout, OwnedCollection
    from lorebank_core.index.qdrant.index import QdrantIndex
    from lorebank_core.index.qdrant.server import PATIENT_SECONDS, QdrantServer

    timeout = max(settings.qdrant_timeout, PATIENT_SECONDS if as_follower else 0)
    server = QdrantServer(settings.qdrant_url, secret_of(settings.qdrant_api_key), timeout)
    layout = Layout(make.dimensions, settings.qdrant_shards, settings.qdrant_replicas)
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
