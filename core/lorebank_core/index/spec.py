"""All that an index's contents depend on. A store records it, and the index is named by it."""

import hashlib
import re
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.analysis.analyser import ANALYSER_VERSION, ENGLISH
from lorebank_core.embedding.minilm import DIMENSIONS, MINILM
from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.settings import Settings, spellings_of, without_secrets
from lorebank_core.store.database import Database

CURRENT = "make"
NEXT = "next_make"
"""Of a `reindex` that has not finished."""

_AZURE_DEPLOYMENT = "text-embedding-3-small"


class IndexSpec(Struct, frozen=True):
    """Its JSON is a stored format: add fields, and never alter one."""

    kind: Literal["built-in", "fastembed", "openai", "azure"] = "built-in"
    model: str = MINILM.name
    dimensions: int = DIMENSIONS
    """0 until the model has been asked."""
    url: str = ""
    """Where the model was first reached. The same model may be reached elsewhere."""
    asks_for_dimensions: bool = False
    language: str = ENGLISH
    generation: int = 0
    """Counts the store's reindexings."""

    @property
    def is_remote(self) -> bool:
        return self.kind in ("openai", "azure")

    @property
    def label(self) -> str:
        where = f" at {self.url}" if self.url else ""
        size = f" with {self.dimensions} dimensions" if self.dimensions and self.is_remote else ""
        return f"{self.model}{where}{size} (language: {self.language})"

    def is_like(self, other: "IndexSpec") -> bool:
        return replace(self, url="", generation=0) == replace(other, url="", generation=0)

    def index_name(self, store_id: str, prefix: str = "lorebank") -> str:
        ending = f"a{ANALYSER_VERSION}" + (f"-g{self.generation}" if self.generation else "")
        if not self.is_like(IndexSpec()):
            essence = (self.kind, self.model, self.dimensions, self.language)
            ending = f"{hashlib.sha256(msgspec.json.encode(essence)).hexdigest()[:8]}-{ending}"
        parts = (prefix[:40], store_id, self.model.rpartition("/")[2][:30], ending)
        return re.sub("[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")


def stored_spec(database: Database, key: str = CURRENT) -> IndexSpec | None:
    text = database.meta(key)
    return msgspec.json.decode(text, type=IndexSpec) if text else None


def save_spec(database: Database, spec: IndexSpec | None, key: str = CURRENT) -> None:
    database.set_meta(key, msgspec.json.encode(spec).decode() if spec else "")


def requested_spec(settings: Settings, recorded: IndexSpec | None) -> IndexSpec:
    """What the settings ask for; where they are silent, what the store has."""
    old = recorded or IndexSpec()
    spec = replace(_named_model(settings, recorded), language=settings.language or old.language)
    if (spec.kind, spec.model.lower()) == (old.kind, old.model.lower()):
        spec = replace(old, url=spec.url or old.url, language=spec.language)
    if spec.is_remote and (size := settings.embedding_dimensions) and size != spec.dimensions:
        spec = replace(spec, dimensions=size, asks_for_dimensions=True)
    if spec.kind == "azure" and not spec.url:
        raise InvalidInputError(f"--provider azure needs {spellings_of('azure_openai_endpoint')}.")
    return spec


def require_stored(named: IndexSpec, recorded: IndexSpec) -> None:
    if not named.is_like(recorded):
        model = "default" if named.kind == "built-in" else named.model
        flags = {
            "openai": f"--embedding-url {named.url} ",
            "azure": "--provider azure --azure-openai-deployment ",
        }
        flag = flags.get(named.kind, "") + "--embedding-model " * (named.kind != "azure")
        more = f" --language {named.language}" * (named.language != recorded.language)
        more += f" --embedding-dimensions {named.dimensions}" * named.asks_for_dimensions
        raise RefusedError(
            f"This store uses {recorded.label}, but the settings name {named.label}. Leave them out to use "
            f"the store's, or change it with `lorebank reindex {flag}{model}{more}`."
        )


def _named_model(settings: Settings, recorded: IndexSpec | None) -> IndexSpec:
    name, old = settings.embedding_model, recorded or IndexSpec()
    if name in ("default", MINILM.name):
        return IndexSpec()
    if settings.embedding_url:
        if not name and old.kind != "openai":
            raise InvalidInputError(f"--embedding-url needs {spellings_of('embedding_model')}.")
        return IndexSpec("openai", name or old.model, 0, without_secrets(settings.embedding_url))
    if name:
        return old if name.lower() == old.model.lower() else IndexSpec("fastembed", name, 0)
    endpoint, deployment = settings.azure_openai_endpoint, settings.azure_openai_deployment
    if settings.provider == "azure" and (endpoint or deployment or not recorded):
        known = old if old.kind == "azure" else IndexSpec("azure", _AZURE_DEPLOYMENT)
        return IndexSpec(
            "azure", deployment or known.model, 0, without_secrets(endpoint) if endpoint else known.url
        )
    return old
