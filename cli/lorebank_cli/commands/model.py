"""`model`."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import click

from lorebank_cli.options import MODEL_FLAGS, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.providers import open_embedder
from lorebank_cli.wiring import open_database
from lorebank_core.embedding import model_files
from lorebank_core.embedding.local import LocalEmbedder
from lorebank_core.embedding.reranker import CROSS_ENCODER
from lorebank_core.errors import InvalidInputError
from lorebank_core.index.spec import IndexSpec, requested_spec, stored_spec
from lorebank_core.settings import Settings
from lorebank_core.store.database import FILE_NAME


@click.group()
def model() -> None:
    """Fetch the embedding model."""


@model.command()
@click.option("--force", is_flag=True, help="Fetch it again even if it is there.")
@json_flag
@with_settings(*MODEL_FLAGS)
def download(settings: Settings, force: bool, as_json: bool) -> None:
    """Fetch the model now rather than on first use, and print its folder; with --rerank, that one too."""
    spec = requested_spec(settings, _recorded(settings))
    with closing(open_embedder(settings, spec)) as embedder:
        if not isinstance(embedder, LocalEmbedder):
            raise InvalidInputError(f"There is nothing to download: the model is {spec.label}.")
    folder = _fetched(embedder.hub, settings.model_cache, settings.model_path, force)
    result = {"model": embedder.name, "path": folder}
    if settings.rerank:
        result["rerank_path"] = _fetched(
            CROSS_ENCODER, settings.model_cache, settings.rerank_model_path, force
        )
    if as_json:
        print_json(result)
    else:
        say("\n".join(list(result.values())[1:]))


def _recorded(settings: Settings) -> IndexSpec | None:
    if not os.path.exists(settings.data_dir / FILE_NAME):
        return None
    with open_database(settings) as database:
        return stored_spec(database)


def _fetched(model: model_files.HubModel, cache: Path, copy: Path | None, force: bool) -> str:
    if copy:
        return str(model_files.files_at(copy, model).folder)
    if force:
        shutil.rmtree(cache / model.name, ignore_errors=True)
    return str((model_files.cached(model, cache) or model_files.download(model, cache, progress=True)).folder)
