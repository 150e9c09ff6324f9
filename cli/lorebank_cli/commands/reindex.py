"""`reindex`."""

import time

import click
from msgspec.structs import replace

from lorebank_cli.catching_up import catch_up
from lorebank_cli.options import MODEL_FLAGS, PROVIDER_FLAGS, directory_argument, json_flag, with_settings
from lorebank_cli.output import print_json, say
from lorebank_cli.providers import measured
from lorebank_cli.runtime import end_on_sigterm
from lorebank_cli.wiring import FOLLOW_SECONDS, open_database, open_index, open_services
from lorebank_core.errors import ConflictError, LorebankError, UnavailableError
from lorebank_core.index.spec import NEXT, IndexSpec, requested_spec, save_spec, stored_spec
from lorebank_core.settings import Settings
from lorebank_core.status import status_of
from lorebank_core.store.database import Database
from lorebank_core.text import count_of
from lorebank_core.values.caller import Caller
from lorebank_core.values.status import Status
from lorebank_core.workspace.registry import ProjectRegistry
from lorebank_core.workspace.source_set import SourceSet


@click.command()
@directory_argument
@json_flag
@with_settings(*MODEL_FLAGS, *PROVIDER_FLAGS)
def reindex(settings: Settings, as_json: bool) -> None:
    """Build a new index beside the old, with the model and language given, and switch to it when it is whole.
    If it is interrupted, the same command goes on from there."""
    from filelock import FileLock, Timeout

    end_on_sigterm()
    try:
        with (
            open_database(settings) as database,
            FileLock(settings.data_dir / "reindex.lock", timeout=0, mode=0o666),
        ):
            old = stored_spec(database)
            new = _next_spec(settings, database, old)
            status = _build(settings, database, new)
            with database.write():
                save_spec(database, new)
                save_spec(database, None, NEXT)
            if old:
                time.sleep(3 * FOLLOW_SECONDS)  # Running clients switch meanwhile.
                _drop(settings, database, old)
    except Timeout as error:
        raise ConflictError("Another `lorebank reindex` is at work on this store. Wait for it.") from error
    if as_json:
        print_json(status)
        return
    held = f"{count_of(status.indexed_files, 'file')} and {count_of(status.records, 'record')}"
    say(f"The store now uses {new.label}, with {held}.")
    for source in status.sources:
        if source.problem:
            say(f"{source.path} will be indexed when it is next served: {source.problem}.", err=True)
    if status.failures:
        say(f"{count_of(len(status.failures), 'file')} failed; see `lorebank status`.", err=True)


def _next_spec(settings: Settings, database: Database, old: IndexSpec | None) -> IndexSpec:
    named = requested_spec(settings, old)
    # The model behind a name may have changed.
    named = named if named.asks_for_dimensions else replace(named, dimensions=0)
    new = replace(measured(settings, named), generation=old.generation + 1 if old else 0)
    if (abandoned := stored_spec(database, NEXT)) and not abandoned.is_like(new):
        _drop(settings, database, abandoned)
    save_spec(database, new, NEXT)
    return new


def _build(settings: Settings, database: Database, spec: IndexSpec) -> Status:
    if settings.directory or settings.source_path:
        SourceSet.from_settings(settings, ProjectRegistry(database).register)
    # Of every folder that the store knows. Beside a stack too it does the work itself.
    alone = settings.model_copy(
        update={"directory": None, "source_path": [], "redis_url": None, "watch": True}
    )
    try:
        with open_services(alone, known_sources=True, spec=spec) as services:
            catch_up(services)
            status = status_of(services, Caller())
            if status.problems:
                raise UnavailableError(" ".join(status.problems.values()))
    except UnavailableError as error:
        raise UnavailableError(f"{error} The old index is still in use; the same command goes on.") from error
    return status


def _drop(settings: Settings, database: Database, spec: IndexSpec) -> None:
    try:
        with open_index(settings, database, spec) as index:
            index.drop()
    except LorebankError as error:
        say(f"The index of {spec.model} was not removed. {error}", err=True)
