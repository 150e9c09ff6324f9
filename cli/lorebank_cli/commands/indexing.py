"""`index` and `status`."""

import sys
import threading
import time

import click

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
from lorebank_core.caller import Caller
from lorebank_core.errors import InvalidInputError, UnavailableError
from lorebank_core.progress import SourceProgress
from lorebank_core.services import Services
from lorebank_core.settings import Settings
from lorebank_core.status import Status, status_of
from lorebank_core.text import count_of

_PATIENCE_SECONDS = 10.0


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
        services.embedder.load()
        _show_progress(services)
        while services.replay.step():
            pass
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
        # Our own scan ends or fails; a stack's indexer may never have these sources.
        deadline = time.monotonic() + (_PATIENCE_SECONDS if settings.redis_url else float("inf"))
        while _states(services) is None and not services.indexing.progress().problems:
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)
        result = status_of(services, Caller())
    _print_status(result, as_json)
    if result.problems:
        sys.exit(1)


def _states(services: Services) -> list[SourceProgress] | None:
    """None until every source has been scanned."""
    known = services.indexing.progress().sources
    sources = services.workspace.source_set.current
    return [known[source.id] for source in sources] if all(s.id in known for s in sources) else None


def _show_progress(services: Services) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        last_healthy = time.monotonic()
        while (states := _states(services)) is None or any(state.backlog for state in states):
            if not (problems := services.indexing.progress().problems):
                last_healthy = time.monotonic()
            elif time.monotonic() - last_healthy > _PATIENCE_SECONDS:
                raise UnavailableError(" ".join(problems.values()))
            if states:
                files = sum(state.files for state in states)
                behind = sum(state.pending + state.awaiting_vectors for state in states)
                bar.update(task, total=files, completed=files - behind)
            time.sleep(0.05)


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
    say(f"Data: {result.data_dir}", dim=True)
    for label, remarks in (("Failed", result.failures), ("Warning", result.warnings)):
        for remark in remarks:
            say(f"{label}: {remark.path}: {remark.reason}")
    for part, problem in result.problems.items():
        say(f"Down ({part}): {problem}")
