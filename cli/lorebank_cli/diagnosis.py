"""The doctor's checks. Each failure says what to do about it."""

import os
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from lorebank_cli import aliases
from lorebank_cli.setup import variables
from lorebank_cli.setup.clients import Client, known_clients
from lorebank_cli.setup.connections import Address, Connection, Launch, direct, local_store, store_of
from lorebank_cli.setup.entries import configured
from lorebank_cli.setup.owner import serves_data_folder
from lorebank_cli.setup.plugin import has_plugin
from lorebank_cli.wiring import command_call, open_app
from lorebank_core.app.facade import Lorebank
from lorebank_core.errors import InvalidInputError, LorebankError, UnreadableFileError
from lorebank_core.settings import Settings, config_path, variable_of
from lorebank_core.system import user_folders
from lorebank_core.system.programs import find_program
from lorebank_core.text import count_of
from lorebank_core.values.mode import Mode
from lorebank_core.values.status import Status
from lorebank_server.offer import tool_names

_MAX_FILES_NAMED = 5


class CheckResult(Struct):
    check: str
    state: Literal["ok", "warning", "failed"]
    detail: str


CheckResults = Iterator[CheckResult]


def diagnose(settings: Settings | InvalidInputError) -> CheckResults:
    if isinstance(settings, InvalidInputError):
        yield CheckResult("settings", "failed", f"{settings} Mend that first.")
        return
    yield from _failing_as("settings", lambda: _settings(settings))
    can_probe = False
    if settings.url:
        yield from _failing_as("gateway", lambda: _gateway(Address.of(settings, settings.url or "")))
    else:
        database = list(_failing_as("database", lambda: _database(settings)))
        yield from database
        if all(result.state != "failed" for result in database):
            parts = list(_failing_as("model", lambda: _parts(settings)))
            yield from parts
            can_probe = parts[0].state == "ok"  # The model's.
    yield from _clients(settings)
    if can_probe:
        yield from _failing_as("probe", lambda: _probe(settings))


def _failing_as(check: str, run: Callable[[], CheckResults]) -> CheckResults:
    """A check's results, and a failure of that name if it raises one of our errors."""
    try:
        yield from run()
    except LorebankError as error:
        yield CheckResult(check, "failed", str(error))


def _settings(settings: Settings) -> CheckResults:
    tools = tool_names(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
    file = config_path() if config_path().exists() else "none"
    yield CheckResult("settings", "ok", f"{count_of(len(tools), 'tool')}; config file: {file}")


def _gateway(address: Address) -> CheckResults:
    address.ping()
    yield CheckResult("gateway", "ok", f"{address.label} answers")


def _database(settings: Settings) -> CheckResults:
    with open_app(settings) as app:
        app.health.check_database()
        label = app.health.database()
        warnings = aliases.import_advice(settings, app.transfer.was_imported) + app.health.disk_warnings()
    yield CheckResult("database", "ok", label)
    for warning in warnings + _default_store_warnings(settings):
        yield CheckResult("database", "warning", warning)


def _default_store_warnings(settings: Settings) -> list[str]:
    if "data_dir" in settings.model_fields_set or settings.database_url:
        return []
    warnings = [
        f"There is another store in {other}, which a client may have made. To bring its records here, "
        "`lorebank export` it with --data-dir and `lorebank import` the file; then move its database aside."
        for other in user_folders.stores()
        if not other.samefile(settings.data_dir)
    ]
    if safer := user_folders.safer_place_for(settings.data_dir):
        warnings.append(
            "The store is in AppData, where Claude Desktop's writes go to a private copy, and can be lost. "
            f"Close every client, and move what is in {settings.data_dir} to {safer}."
        )
    return warnings


def _parts(settings: Settings) -> CheckResults:
    """The model first, then the folders, the index and the queue."""
    with command_call(settings, Mode.INSPECT) as (app, call):
        yield from _failing_as("model", lambda: _model(app))
        status = app.health.status_after_scan(call)
    yield from _mounts(status)
    yield from _index(status)
    yield from _queue(settings, status)


def _model(app: Lorebank) -> CheckResults:
    app.health.check_model()
    yield CheckResult("model", "ok", app.health.model().name)


def _mounts(status: Status) -> CheckResults:
    for source in status.sources:
        if source.problem or not os.path.isdir(source.path):
            remedy = "Check the path and its mount; `lorebank source forget` drops a folder that is gone."
            yield CheckResult("mounts", "failed", f"{source.path}: {source.problem or 'missing'}. {remedy}")
        elif source.scanned and not source.files:
            yield CheckResult(
                "mounts", "warning", f"{source.path} has no notes. Check the path and --exclude."
            )
    if present := [source for source in status.sources if source.files]:
        yield CheckResult(
            "mounts", "ok", f"{count_of(status.files, 'file')} in {count_of(len(present), 'folder')}"
        )
    elif not status.sources:
        yield CheckResult(
            "mounts", "ok", "none yet: a client's first start serves its folder. Give DIR to check one now"
        )
    for each in status.skipped:
        yield CheckResult("mounts", "warning", f"{each.path} is not indexed: {each.reason}. {each.remedy}")
    for failure in status.failures[:_MAX_FILES_NAMED]:
        yield CheckResult("mounts", "warning", f"{failure.path}: {failure.reason}. Mend it, or --exclude it.")


def _index(status: Status) -> CheckResults:
    if "index" in status.problems:
        yield CheckResult("index", "failed", status.problems["index"])
    elif behind := status.pending + status.awaiting_vectors + status.pending_records:
        advice = "A running server catches up by itself, as does `lorebank index`."
        yield CheckResult("index", "warning", f"{count_of(behind, 'item')} pending. {advice}")
    else:
        yield CheckResult(
            "index", "ok", f"{count_of(status.chunks, 'chunk')}, {count_of(status.records, 'record')}"
        )


def _queue(settings: Settings, status: Status) -> CheckResults:
    if not settings.redis_url:
        yield CheckResult("queue", "ok", "in this process")
        return
    problems = [why for part, why in status.problems.items() if part not in ("index", "model")]
    if not problems:
        yield CheckResult("queue", "ok", "Redis, the indexer and a worker answer")
    for why in problems:
        yield CheckResult("queue", "failed", why)


def _clients(settings: Settings) -> CheckResults:
    stores: dict[str, list[str]] = {}
    installed = [client for client in known_clients() if client.is_installed]
    for client, path in ((each, file) for each in installed for file in each.files):
        remedy = f"`lorebank configure --client {client.name}` sets it up."
        try:
            connection = configured(client, path)
            if not connection and has_plugin(client):
                connection = Launch("lorebank", [])
            if not connection:
                yield CheckResult("clients", "warning", f"{client.label} has no entry `lorebank`. {remedy}")
                continue
            stores.setdefault(_store_behind(connection, settings), []).append(client.label)
            _try_entry(client, connection)
            yield CheckResult("clients", "ok", f"{client.label} uses {store_of(connection)}")
            if isinstance(address := direct(connection), Address) and not (address.token or settings.token):
                lack = "has no token, so it reaches no private record or conversation"
                yield CheckResult("clients", "warning", f"{client.label} {lack}. {remedy}")
            if missing := _keys_withheld(connection, settings):
                advice = "Run `lorebank configure` again, or store the key with `lorebank config set`"
                yield CheckResult(
                    "clients", "warning", f"{client.label} does not pass {', '.join(missing)} on. {advice}."
                )
        except UnreadableFileError as error:
            yield CheckResult("clients", "failed", f"{client.label}: {path}: {error}. Mend it by hand.")
        except LorebankError as error:
            yield CheckResult("clients", "failed", f"{client.label}: {error} {remedy}")
    if not installed:
        yield CheckResult("clients", "ok", "none is installed here")
    if stores:
        own = (
            _store_behind(Address.of(settings, settings.url), settings)
            if settings.url
            else local_store(settings)
        )
        stores.setdefault(own, []).append("this command")
    if len(stores) > 1:
        uses = "; ".join(f"{', '.join(labels)}: {store}" for store, labels in stores.items())
        advice = (
            "Run `lorebank configure`, with --url for a server; `export` and `import` bring records together."
        )
        who = "The clients and the terminal"
        yield CheckResult("clients", "warning", f"{who} point at different stores. {uses}. {advice}")


def _store_behind(connection: Connection, settings: Settings) -> str:
    """A gateway on our own data folder is no other store."""
    is_ours = isinstance(address := direct(connection), Address) and serves_data_folder(settings, address.url)
    return local_store(settings) if is_ours else store_of(connection)


def _keys_withheld(connection: Connection, settings: Settings) -> list[str]:
    """The keys in this shell that a client's server gets neither from the client nor from the config file."""
    if not isinstance(connection, Launch) or connection.inherits or not (its := connection.settings()):
        return []
    needed = ["token"] if its.url else [name for name in variables.SECRET_SETTINGS if name != "token"]
    missing = [variable_of(name) for name in needed if getattr(settings, name) and not getattr(its, name)]
    uses_openai = "//api.openai.com/" in (its.embedding_url or "") and not its.embedding_api_key
    if uses_openai and os.environ.get(variables.OPENAI_KEY) and variables.OPENAI_KEY not in connection.env:
        missing.append(variables.OPENAI_KEY)
    return missing


def _try_entry(client: Client, connection: Connection) -> None:
    """Raises a LorebankError if a client's entry cannot work."""
    if isinstance(connection, Address) and not client.url_key:
        raise InvalidInputError("It cannot use an address, and may erase its list of servers over one.")
    if not isinstance(connection, Address) and not find_program(connection.command):
        raise InvalidInputError(f"Its command, {connection.command}, does not exist.")
    if isinstance(address := direct(connection), Address):
        address.ping()
    elif settings := address.settings():
        for folder in filter(None, [settings.directory, *settings.source_path]):
            if not os.path.isdir(folder):
                raise InvalidInputError(f"Its folder {folder} does not exist.")


def _probe(settings: Settings) -> CheckResults:
    with command_call(settings) as (app, call):
        app.maintenance.self_test(call)
    yield CheckResult(
        "probe", "ok", "wrote, found and removed a record, and found a file, in a scratch store"
    )
