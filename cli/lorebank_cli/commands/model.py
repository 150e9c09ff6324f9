"""`model`."""

import shutil

import click

from lorebank_cli.options import MODEL_FLAGS, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_core.embedding import model_files
from lorebank_core.embedding.minilm import MINILM
from lorebank_core.settings import Settings


@click.group()
def model() -> None:
    """Fetch the embedding model."""


@model.command()
@click.option("--force", is_flag=True, help="Fetch it again even if it is there.")
@json_flag
@with_settings(*MODEL_FLAGS)
def download(settings: Settings, force: bool, as_json: bool) -> None:
    """Fetch the model now rather than on first use, and print its folder."""
    if settings.model_path:
        files = model_files.files_at(settings.model_path)
    else:
        if force:
            shutil.rmtree(settings.model_cache / MINILM.name, ignore_errors=True)
        cache = settings.model_cache
        files = model_files.cached(MINILM, cache) or model_files.download(MINILM, cache, progress=True)
    if as_json:
        print_json({"model": MINILM.name, "path": str(files.folder)})
    else:
        say(str(files.folder))
