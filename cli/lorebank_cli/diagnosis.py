"""The doctor's checks. Each failure says what to do about it."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from lorebank_cli import aliases
from lorebank_cli.catching_up import catch_up
from lorebank_cli.providers import spec_of_store
from lorebank_cli.setup.clients import Client, known_clients
from lorebank_cli.setup.connections import Address, Connection, direct, store_of
from lorebank_cli.setup.entries import configured
from lorebank_cli.wiring import open_database, open_services, operator
from lorebank_core.errors import InvalidInputError, LorebankError, UnavailableError, UnreadableFileError
from lorebank_core.settings import Settings, config_path
from lorebank_core.status import settled_status
from lorebank_core.system.container import TRANSIENT_WARNING, is_transient
from lorebank_core.text import count_of
from lorebank_core.values.writes import Draft

_LOW_DISK_BYTES = 200 << 20
_ANSWER_SECONDS = 5
_MOST_FILES_NAMED = 5


class Finding(Struct):
    check: str
    state: Literal["ok", "warning", "failed"]
    detail: str


Findings = Iterator[Finding]


def diagnose(settings: Settings | InvalidInputError) -> Findings:
    if isinstance(settings, InvalidInputError):
        yield Finding("settings", "failed", f"{settings} Mend that first.")
        return
    yield from _guarded("settings", lambda: _settings(settings))
    can_probe = False
    if settings.url:
        yield from _guarded("gateway", lambda: _gateway(Address.of(settings, settings.url or "")))
    else:
        database = list(_guarded("database", lambda: _database(settings)))
        yield from database
        if all(finding.state != "failed" for finding in database):
            parts = list(_guarded("model", lambda: _parts(settings)))
            yield from parts
            can_probe = parts[0].state == "ok"  # The model's.
    yield from _clients()
    if can_probe:
        yield from _guarded("probe", lambda: _probe(settings))


def _guarded(check: str, run: Callable[[], Findings]) -> Findings:
    try:
        yield from run()
    except LorebankError as error:
        yield Finding(check, "failed", str(error))


def _settings(settings: Settings) -> Findings:
    from lorebank_server.tools.toolsets import select_tools

    tools = select_tools(settings.toolsets, read_only=settings.read_only, debug=settings.debug)
    file = config_path() if config_path().exists() else "none"
    yield Finding("settings", "ok", f"{count_of(len(tools), 'tool')}; config file: {file}")


def _gateway(address: Address) -> Findings:
    address.ask("ping", {}, _ANSWER_SECONDS)
    yield Finding("gateway", "ok", f"{address.label} answers")


def _database(settings: Settings) -> Findings:
    with open_database(settings) as database, database.write() as connection:
        verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        advice = aliases.import_advice(settings, database)
    if verdict != "ok":
        raise UnavailableError(f"{database.path} is damaged ({verdict}). Move it aside and restore a backup.")
    yield Finding("database", "ok", str(database.path))
    if shutil.disk_usage(settings.data_dir).free < _LOW_DISK_BYTES:
        advice.append(f"The disk of {settings.data_dir} is nearly full. Free some space.")
    for warning in advice + [TRANSIENT_WARNING] * is_transient(settings.data_dir):
        yield Finding("database", "warning", warning)


def _parts(settings: Settings) -> Findings:
    looking = settings.model_copy(update={"watch": False})
    with open_services(looking, known_sources=True, look_only=True) as services:

        def model() -> Findings:
            services.engine.embedder.load()
            services.engine.embedder.embed_query("probe")
            yield Finding("model", "ok", services.engine.embedder.name)

        yield from _guarded("model", model)
        status = settled_status(services)
    for source in status.sources:
        if source.problem or not os.path.isdir(source.path):
            remedy = "Check the path and its mount; `lorebank source forget` drops a folder that is gone."
            yield Finding("mounts", "failed", f"{source.path}: {source.problem or 'missing'}. {remedy}")
        elif source.scanned and not source.files:
            yield Finding(
                "mounts", "warning", f"{source.path} has no markdown. Check the path and --exclude."
            )
    if present := [source for source in status.sources if source.files]:
        yield Finding(
            "mounts", "ok", f"{count_of(status.files, 'file')} in {count_of(len(present), 'folder')}"
        )
    elif not status.sources:
        yield Finding("mounts", "ok", "no folder has been served yet; give DIR to check one")
    for failure in status.failures[:_MOST_FILES_NAMED]:
        yield Finding("mounts", "warning", f"{failure.path}: {failure.reason}. Mend it, or --exclude it.")
    if "index" in status.problems:
        yield Finding("index", "failed", status.problems["index"])
    elif behind := status.pending + status.awaiting_vectors + status.pending_records:
        advice = "A running server catches up by itself, as does `lorebank index`."
        yield Finding("index", "warning", f"{count_of(behind, 'item')} pending. {advice}")
    else:
        yield Finding(
            "index", "ok", f"{count_of(status.chunks, 'chunk')}, {count_of(status.records, 'record')}"
        )
    troubles = [why for part, why in status.problems.items() if part not in ("index", "model")]
    if not settings.redis_url:
        yield Finding("queue", "ok", "in this process")
    elif not troubles:
        yield Finding("queue", "ok", "Redis, the indexer and a worker answer")
    yield from (Finding("queue", "failed", why) for why in troubles if settings.redis_url)


def _clients() -> Findings:
    stores: dict[str, list[str]] = {}
    installed = [client for client in known_clients() if client.is_installed]
    for client, path in ((each, file) for each in installed for file in each.files):
        remedy = f"`lorebank configure --client {client.name}` sets it up."
        try:
            if not (connection := configured(client, path)):
                yield Finding("clients", "warning", f"{client.label} has no entry `lorebank`. {remedy}")
                continue
            stores.setdefault(store := store_of(connection), []).append(client.label)
            _try(client, connection)
            yield Finding("clients", "ok", f"{client.label} uses {store}")
        except UnreadableFileError as error:
            yield Finding("clients", "failed", f"{client.label}: {path}: {error}. Mend it by hand.")
        except LorebankError as error:
            yield Finding("clients", "failed", f"{client.label}: {error} {remedy}")
    if not installed:
        yield Finding("clients", "ok", "none is installed here")
    if len(stores) > 1:
        uses = "; ".join(f"{', '.join(labels)}: {store}" for store, labels in stores.items())
        advice = "Run `lorebank configure`; `export` and `import` bring records together."
        if any("//127.0.0.1" in store for store in stores):
            advice = f"That is harmless if the server keeps its data in that folder. Else: {advice}"
        yield Finding("clients", "warning", f"They point at different stores. {uses}. {advice}")


def _try(client: Client, connection: Connection) -> None:
    if isinstance(connection, Address) and not client.url_key:
        raise InvalidInputError("It cannot use an address, and may erase its list of servers over one.")
    if not isinstance(connection, Address) and not shutil.which(connection.command):
        raise InvalidInputError(f"Its command, {connection.command}, does not exist.")
    if isinstance(address := direct(connection), Address):
        address.ask("ping", {}, _ANSWER_SECONDS)
    elif settings := address.settings():
        for folder in filter(None, [settings.directory, *settings.source_path]):
            if not os.path.isdir(folder):
                raise InvalidInputError(f"Its folder {folder} does not exist.")


def _probe(settings: Settings) -> Findings:
    with open_database(settings) as database:
        spec = spec_of_store(settings, database)
    word = f"probe{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory(prefix="lorebank-doctor-", ignore_cleanup_errors=True) as folder:
        (notes := Path(folder, "notes")).mkdir()
        (notes / "note.md").write_text(f"# Note\n\nThe word is {word}.\n")
        with open_services(_scratch_settings(settings, Path(folder, "store"), notes), spec=spec) as services:
            caller, writer = operator(services.settings), services.records.writer
            catch_up(services)
            record = writer.add(caller, Draft(f"The word is {word}.")).record
            found = len(services.engine.searcher.search(caller, word, 5).hits)
            writer.delete(caller, record.id)
            left = len(services.engine.searcher.search(caller, word, 5).hits)
    if (found, left) != (2, 1):
        raise UnavailableError(
            f"A scratch store gave {found} hits of 2, then {left} of 1. Run again with --debug."
        )
    yield Finding("probe", "ok", "wrote, found and removed a record, and found a file, in a scratch store")


def _scratch_settings(settings: Settings, data_dir: Path, notes: Path) -> Settings:
    """With an embedded index, and nothing of the real store's but the means to reach its model."""
    fresh = Settings(data_dir=data_dir, source_path=[notes], watch=False)
    kept = [
        name for name in Settings.model_fields if name.startswith(("model_", "embedding_", "azure_openai_"))
    ]
    return fresh.model_copy(update={name: getattr(settings, name) for name in kept})
