"""`index` and `status`."""

import sys
import threading

import click

from lorebank_cli.catching_up import catch_up
from lorebank_cli.options import (
    MODEL_FLAGS,
    SOURCE_FLAGS,
    WATCH_FLAGS,
    directory_argument,
    json_flag,
    with_settings,
)
from lorebank_cli.output import print_json, print_table, say
from lorebank_cli.runtime import end_on_sigterm
from lorebank_cli.wiring import open_services
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import Settings
from lorebank_core.status import settled_status, status_of
from lorebank_core.text import count_of
from lorebank_core.values.caller import Caller
from lorebank_core.values.status import Status


@click.command()
@directory_argument
@click.option("--force", is_flag=True, help="Embed every file again.")
@json_flag
@with_settings(*SOURCE_FLAGS, *WATCH_FLAGS, *MODEL_FLAGS)
def index(settings: Settings, force: bool, as_json: bool) -> None:
    """Bring the index up to date with the files and the records."""
    end_on_sigterm()
    watch = settings.watch and "watch" in settings.model_fields_set
    # Beside a stack too it does the work itself, which is safe: workers on one file converge.
    with open_services(
        settings.model_copy(update={"watch": watch, "redis_url": None}), force=force
    ) as services:
        if not (services.workspace.source_set.current or services.records.log.head()):
            raise InvalidInputError("There is nothing to index here. Give a DIR that holds markdown files.")
        catch_up(services)
        result = status_of(services, Caller())
        _print_status(result, as_json)
        if watch:
            say("Watching for changes; press Ctrl+C to stop.", err=True)
            threading.Event().wait()
    if any(source.problem for source in result.sources):
        sys.exit(1)


@click.command()
@directory_argument
@json_flag
@with_settings(*SOURCE_FLAGS)
def status(settings: Settings, as_json: bool) -> None:
    """Show what is indexed, pending and failed."""
    with open_services(
        settings.model_copy(update={"watch": False}), known_sources=True, look_only=True
    ) as services:
        result = settled_status(services)
    _print_status(result, as_json)
    if result.problems:
        sys.exit(1)


def _print_status(result: Status, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    if result.sources:
        rows = [
            (
                s.project or "-",
                s.files,
                s.problem or (f"{s.pending} pending" if s.pending else "current" if s.scanned else "unknown"),
                s.path,
            )
            for s in result.sources
        ]
        print_table(("Project", "Files", "State", "Folder"), rows)
        say()
    files, chunks = count_of(result.files, "file"), count_of(result.chunks, "chunk")
    say(f"{result.indexed_files:,} of {files} indexed, in {chunks}.")
    waiting = f", {result.pending_records:,} of them pending" if result.pending_records else ""
    say(f"{count_of(result.records, 'record')}{waiting}.")
    say(f"Model: {result.model}. Data: {result.data_dir}", dim=True)
    for label, remarks in (("Failed", result.failures), ("Warning", result.warnings)):
        for remark in remarks:
            say(f"{label}: {remark.path}: {remark.reason}")
    for part, problem in result.problems.items():
        say(f"Down ({part}): {problem}")
