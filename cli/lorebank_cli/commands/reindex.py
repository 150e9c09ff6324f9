"""`reindex`."""

import click

from lorebank_cli.flag_groups import (
    FOLDERS,
    INDEX,
    MODEL,
)
from lorebank_cli.options import with_store
from lorebank_cli.output import print_json, say
from lorebank_cli.progress_bar import indexing_progress
from lorebank_cli.signals import end_on_sigterm
from lorebank_cli.usage import directory_argument, json_flag
from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from lorebank_core.text import count_of


@click.command()
@directory_argument
@json_flag
@with_store(*FOLDERS, "commits", *INDEX, *MODEL, "allow_secrets")
def reindex(settings: Settings, as_json: bool) -> None:
    """Build a new index beside the old, with the model and language given, and switch to it when it is whole.
    If it is interrupted, the same command goes on from there."""
    end_on_sigterm()
    with command_call(settings) as (app, call), indexing_progress() as on_progress:
        result = app.maintenance.reindex(call, on_progress)
    for notice in call.notices:
        say(notice, err=True)
    status = result.status
    if as_json:
        print_json(status)
        return
    held = f"{count_of(status.indexed_files, 'file')} and {count_of(status.records, 'record')}"
    say(f"The store now uses {result.model}, with {held}.")
    for source in status.sources:
        if source.problem:
            say(f"{source.path} will be indexed when it is next served: {source.problem}.", err=True)
    if status.failures:
        say(f"{count_of(len(status.failures), 'file')} failed; see `lorebank status`.", err=True)
