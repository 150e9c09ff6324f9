"""`model`."""

import click

from lorebank_cli.flag_groups import (
    STORE,
)
from lorebank_cli.options import with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.usage import json_flag
from lorebank_core.app.facade import Lorebank
from lorebank_core.settings import Settings


@click.group()
def model() -> None:
    """Fetch the embedding model."""


@model.command()
@click.option("--force", is_flag=True, help="Fetch it again even if it is there.")
@json_flag
@with_settings(*STORE, "embedding_model", "model_cache", "model_path", "rerank", "rerank_model_path")
def download(settings: Settings, force: bool, as_json: bool) -> None:
    """Fetch the model now rather than on first use, and print its folder; with --rerank, that one too."""
    folders = Lorebank.download_models(settings, force=force)
    if as_json:
        print_json(folders)
    else:
        say("\n".join(filter(None, [folders.path, folders.rerank_path])))
