"""`model`."""

import shutil
from pathlib import Path

import click

from lorebank_cli.options import MODEL_FLAGS, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_core.embedding import model_files
from lorebank_core.embedding.minilm import MINILM
from lorebank_core.embedding.reranker import CROSS_ENCODER
from lorebank_core.settings import Settings


@click.group()
def model() -> None:
    """Fetch the embedding model."""


@model.command()
@click.option("--force", is_flag=True, help="Fetch it again even if it is there.")
@json_flag
@with_settings(*MODEL_FLAGS)
def download(settings: Settings, force: bool, as_json: bool) -> None:
    """Fetch the model now rather than on first use, and print its folder; with --rerank, that one too."""
    folder = _fetched(MINILM, settings.model_cache, settings.model_path, force)
    result = {"model": MINILM.name, "path": folder}
    if settings.rerank:
        result["rerank_path"] = _fetched(
            CROSS_ENCODER, settings.model_cache, settings.rerank_model_path, force
        )
    if as_json:
        print_json(result)
    else:
        say("\n".join(list(result.values())[1:]))


def _fetched(model: model_files.HubModel, cache: Path, copy: Path | None, force: bool) -> str:
    if copy:
        return str(model_files.files_at(copy, model.flag).folder)
    if force:
        shutil.rmtree(cache / model.name, ignore_errors=True)
    return str((model_files.cached(model, cache) or model_files.download(model, cache, progress=True)).folder)
