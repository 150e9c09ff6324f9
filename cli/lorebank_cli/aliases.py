"""The flags, variables and settings files of the products that Lorebank replaces, in our terms."""

import logging
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from lorebank_core import jsonc
from lorebank_core.errors import InvalidInputError, ModelUnavailableError, UnreadableFileError
from lorebank_core.settings import DATABASE_FILE, ENV_PREFIX, Settings
from lorebank_core.system.reading import read_text

log = logging.getLogger(__name__)

_STORE_SUFFIX = ".lorebank"
_SSE_PORT = "8000"

_RENAMED = {
    "--source": "--source-path",
    "-s": "--source-path",
    "-p": "--provider",
    "-w": "--watch",
    "-f": "--force",
    "--index-name": "--azure-search-index",
}
_WITH_VALUE = {"--source", "-s", "-p", "--index-name", "--database-path", "--transport"}
_HTTP = ("sse", "http", "streamable-http")
# These ask for what the command does anyway.
_SUPERFLUOUS = {
    "stdio": [["--build-index"], ["--transport", "stdio"]],
    "serve": [["--build-index"], *(["--transport", each] for each in _HTTP)],
    "index": [["--build-index"]],
}
_SUPERFLUOUS["config get"] = _SUPERFLUOUS["stdio"] + _SUPERFLUOUS["serve"]  # It shows what such a line means.
# The commands that have no tools, but which an original had too.
_ORIGINALS = {"index": "memory-exchange", **dict.fromkeys(("service", "model", "config"), "context-bridge")}
_OF_THE_INDEXER = {"--source", "-s", "--force", "-f"}
# ContextBridge asks before these two; we have nothing to ask.
_UNASKED = (["model", "download"], ["service", "install"])

# MemoryExchange's settings, by their path in appsettings.json.
_KEYS = {
    "sourcepath": "source_path",
    "provider": "provider",
    "indexname": "azure_search_index",
    "excludepatterns": "exclude",
    "watch": "watch",
    "debug": "debug",
    "local:databasepath": "data_dir",
    "local:modelpath": "model_path",
    "azuresearch:endpoint": "azure_search_endpoint",
    "azuresearch:apikey": "azure_search_key",
    "azuresearch:indexname": "azure_search_index",
    "azureopenai:endpoint": "azure_openai_endpoint",
    "azureopenai:apikey": "azure_openai_key",
    "azureopenai:embeddingdeployment": "azure_openai_deployment",
    "azureopenai:embeddingdimensions": "embedding_dimensions",
}
_VARIABLES = {
    **{f"MEMORYEXCHANGE__{key.replace(':', '__').upper()}": name for key, name in _KEYS.items()},
    "MEMORYEXCHANGE_SOURCEPATH": "source_path",
    "MEMORYEXCHANGE_PROVIDER": "provider",
    "MEMORYEXCHANGE_INDEXNAME": "azure_search_index",
    "MEMORYEXCHANGE_DATABASEPATH": "data_dir",
    "MEMORYEXCHANGE_MODELPATH": "model_path",
    "MEMORYEXCHANGE_WATCH": "watch",
    "MEMORYEXCHANGE_DEBUG": "debug",
    "MEMORYEXCHANGE_AZURE_SEARCH_ENDPOINT": "azure_search_endpoint",
    "MEMORYEXCHANGE_AZURE_SEARCH_APIKEY": "azure_search_key",
    "MEMORYEXCHANGE_AZURE_OPENAI_ENDPOINT": "azure_openai_endpoint",
    "MEMORYEXCHANGE_AZURE_OPENAI_APIKEY": "azure_openai_key",
    "MEMORYEXCHANGE_AZURE_OPENAI_DEPLOYMENT": "azure_openai_deployment",
    "COPILOT_MEMORY_DB": "data_dir",
    "COPILOT_MEMORY_MAX_MONITOR": "max_monitor_seconds",
    "MEMEXA_API_KEY": "token",
}


def translated(args: list[str]) -> list[str]:
    """A command line that begins with its command, with the originals' flags replaced by ours."""
    ours: list[str] = []
    superfluous = _SUPERFLUOUS.get(args[0]) or _SUPERFLUOUS.get(" ".join(args[:2]), [])
    for flag, value in _pairs(args):
        if flag == "--database-path":
            ours += ["--data-dir", _store_for(value[0])]
        elif flag in ("--provider", "-p"):
            ours += ["--provider", value[0].lower()]
        elif flag == "--model-path":
            if _is_usable_model(value[0]):
                ours += [flag, *value]
        elif [flag, *value] not in superfluous:
            ours += [_RENAMED.get(flag, flag), *value]
    is_unasked = any(ours[at : at + 2] in _UNASKED for at in range(len(ours)))
    return [arg for arg in ours if not (is_unasked and arg in ("--yes", "-y"))]


def implied_command(args: list[str]) -> list[str]:
    """What a launch line that names no command of ours starts."""
    flags = dict(_pairs(args))
    [transport] = flags.get("--transport", ["stdio"])
    if transport in _HTTP:
        has_port = "--port" in flags or os.environ.get(f"{ENV_PREFIX}PORT")
        return ["serve"] if has_port else ["serve", "--port", _SSE_PORT]
    if transport != "stdio":
        raise InvalidInputError("--transport must be stdio, sse or streamable-http.")
    return ["index" if flags.keys() & _OF_THE_INDEXER else "stdio"]


def names_an_original(command: Sequence[str], toolsets: Sequence[str] | None) -> bool:
    """Whether `lorebank --toolsets NAME` only stands in the place of an original's program."""
    return bool(command and toolsets) and list(toolsets or ()) == [_ORIGINALS.get(command[0])]


def takes_value(flag: str) -> bool:
    field = Settings.model_fields.get(flag.removeprefix("--").replace("-", "_"))
    return flag in _WITH_VALUE or (
        flag.startswith("--") and field is not None and field.annotation is not bool
    )


def fallbacks(flags: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """The settings that the originals' variables and files give."""
    toolsets = ",".join(flags.get("toolsets") or [environment.get(f"{ENV_PREFIX}TOOLSETS", "")])
    # Only when asked for: a checkout's own file could otherwise send our notes anywhere.
    found = _app_settings(Path("appsettings.json")) if "memory-exchange" in toolsets else {}
    variables = {name.upper(): value for name, value in environment.items()}
    found |= {name: variables[variable] for variable, name in _VARIABLES.items() if variables.get(variable)}
    if "provider" in found:
        found["provider"] = "azure" if str(found["provider"]).lower() == "azure" else "local"
    if "source_path" in found:
        found["source_path"] = [found["source_path"]]
    if "data_dir" in found:
        found["data_dir"] = _store_for(str(found["data_dir"]))
    if "model_path" in found and not _is_usable_model(str(found["model_path"])):
        del found["model_path"]
    return found


def import_advice(settings: Settings, was_imported: Callable[[Path], bool]) -> list[str]:
    """How to import each of the originals' databases that this launch line would have opened."""
    files = [settings.data_dir.with_suffix("")] if settings.data_dir.suffix == _STORE_SUFFIX else []
    if not files and "copilot-memory" in settings.toolsets:
        files.append(Path(os.path.expanduser("~/.copilot-memory/memory.db")))
    if "context-bridge" in settings.toolsets and (folder := os.environ.get("PROGRAMDATA")):
        files.append(Path(folder, "ContextBridge/memories.db"))
    return [
        f"{file} is another product's database, and is left as it is. To bring its memories here, run: "
        + shlex.join(["lorebank", "import", str(file), "--data-dir", str(settings.data_dir)])
        for file in files
        if os.path.isfile(file) and not was_imported(file) and _may_hold_memories(file)
    ]


def _pairs(args: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each argument, with its value if it is a flag that has one."""
    rest = iter(args)
    for arg in rest:
        flag, equals, value = arg.partition("=")
        if arg == "--":
            yield arg, list(rest)
        elif not takes_value(flag):
            yield arg, []
        elif values := [value] if equals else list(islice(rest, 1)):
            yield flag, values
        else:
            raise InvalidInputError(f"{flag} needs a value.")


def _store_for(database_path: str) -> str:
    """The data folder for a database path. It lies beside the file, which may be the original's own."""
    path = Path(os.path.expanduser(database_path))
    if os.path.isdir(path):
        return str(path)
    return str(path.parent) if path.name == DATABASE_FILE else f"{path}{_STORE_SUFFIX}"


def _is_usable_model(model_path: str) -> bool:
    """False for an ONNX file alone, which MemoryExchange takes since it has the tokenizer built in."""
    from lorebank_core.embedding.minilm import MINILM
    from lorebank_core.embedding.model_files import files_at

    path = Path(os.path.expanduser(model_path))
    try:
        if path.suffix == ".onnx" and os.path.isfile(path):
            files_at(path, MINILM)
    except ModelUnavailableError:
        log.warning("%s has no tokenizer beside it, so Lorebank's own copy of the model is used", path)
        return False
    return True


def _may_hold_memories(file: Path) -> bool:
    """False for an empty file, and for MemoryExchange's database, which is only an index."""
    try:
        with file.open("rb") as data:
            start = data.read(1 << 16)
    except OSError:
        return True
    return bool(start) and b"chunks_fts" not in start


def _app_settings(path: Path) -> dict[str, Any]:
    try:
        values = dict(_flattened(jsonc.loads(read_text(path)), ""))
    except FileNotFoundError:
        return {}
    except (ValueError, UnreadableFileError) as error:
        raise InvalidInputError(f"Cannot read {path.absolute()}: {error}.") from error
    found = ((name, values.get(f":memoryexchange:{key}")) for key, name in _KEYS.items())
    return {name: value for name, value in found if value not in (None, "")}


def _flattened(value: object, prefix: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, f"{prefix}:{key.lower()}")
    else:
        yield prefix, value
