"""The index spec: all that an index's contents depend on."""

import hashlib
import re
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from lorebank_core.analysis.analyser import ENGLISH
from lorebank_core.embedding.minilm import DIMENSIONS, MINILM
from lorebank_core.errors import InvalidInputError, RefusedError
from lorebank_core.settings import Settings, spellings_of, without_secrets

INDEX_VERSION = 2
"""Part of an index's name. Raise it when texts give other chunks, terms or payloads: a new one is built."""

_AZURE_DEPLOYMENT = "text-embedding-3-small"


class IndexSpec(Struct, frozen=True):
    """The model and language of an index. The store keeps it, and the index is named by it.

    Its JSON is a stored format: add fields, and never alter one."""

    kind: Literal["built-in", "fastembed", "openai", "azure"] = "built-in"
    model: str = MINILM.name
    dimensions: int = DIMENSIONS
    """The length of the model's vectors; 0 until the model has been asked."""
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
        """Whether this spec and `other` give the same vectors and terms."""
        return replace(self, url="", generation=0) == replace(other, url="", generation=0)

    def index_name(self, store_id: str, prefix: str = "lorebank", version: int = INDEX_VERSION) -> str:
        ending = f"a{version}" + (f"-g{self.generation}" if self.generation else "")
        if not self.is_like(IndexSpec()):
            essence = (self.kind, self.model, self.dimensions, self.language)
            ending = f"{hashlib.sha256(msgspec.json.encode(essence)).hexdigest()[:8]}-{ending}"
        parts = (prefix[:40], store_id, self.model.rpartition("/")[2][:30], ending)
        return re.sub("[^a-z0-9]+", "-", "-".join(parts).lower()).strip("-")


def is_of_earlier_version(index_name: str) -> bool:
    match = re.search(r"-a(\d+)(-g\d+)?$", index_name)
    return match is not None and int(match[1]) < INDEX_VERSION


def requested_spec(settings: Settings, stored: IndexSpec | None) -> IndexSpec:
    """What the settings ask for; where they are silent, what the store has."""
    old = stored or IndexSpec()
    spec = replace(_requested_model(settings, stored), language=settings.language or old.language)
    if (spec.kind, spec.model.lower()) == (old.kind, old.model.lower()):
        spec = replace(old, url=spec.url or old.url, language=spec.language)
    if spec.is_remote and (size := settings.embedding_dimensions) and size != spec.dimensions:
        spec = replace(spec, dimensions=size, asks_for_dimensions=True)
    if spec.kind == "azure" and not spec.url:
        raise InvalidInputError(f"--provider azure needs {spellings_of('azure_openai_endpoint')}.")
    return spec


def require_stored(requested: IndexSpec, stored: IndexSpec) -> None:
    """Refuses settings that name another model or language than the store's, and says how to change it."""
    if requested.is_like(stored):
        return
    model = "default" if requested.kind == "built-in" else requested.model
    if requested.kind == "azure":
        flags = [f"--provider azure --azure-openai-deployment {model}"]
    elif requested.kind == "openai":
        flags = [f"--embedding-url {requested.url} --embedding-model {model}"]
    else:
        flags = [f"--embedding-model {model}"]
    if requested.language != stored.language:
        flags.append(f"--language {requested.language}")
    if requested.asks_for_dimensions:
        flags.append(f"--embedding-dimensions {requested.dimensions}")
    raise RefusedError(
        f"This store uses {stored.label}, but the settings name {requested.label}. Leave them out to use "
        f"the store's, or change it with `lorebank reindex {' '.join(flags)}`."
    )


def _requested_model(settings: Settings, stored: IndexSpec | None) -> IndexSpec:
    name, old = settings.embedding_model, stored or IndexSpec()
    if name in ("default", MINILM.name):
        return IndexSpec()
    if settings.embedding_url:
        if not name and old.kind != "openai":
            raise InvalidInputError(f"--embedding-url needs {spellings_of('embedding_model')}.")
        return IndexSpec("openai", name or old.model, 0, without_secrets(settings.embedding_url))
    if name:
        return old if name.lower() == old.model.lower() else IndexSpec("fastembed", name, 0)
    endpoint, deployment = settings.azure_openai_endpoint, settings.azure_openai_deployment
    if settings.provider == "azure" and (endpoint or deployment or not stored):
        known = old if old.kind == "azure" else IndexSpec("azure", _AZURE_DEPLOYMENT)
        return IndexSpec(
            "azure", deployment or known.model, 0, without_secrets(endpoint) if endpoint else known.url
        )
    return old
