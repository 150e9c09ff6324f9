"""Recognising what a path to be imported holds."""

import json
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from lorebank_core.errors import InvalidInputError
from lorebank_core.store.store import Store
from lorebank_core.system.reading import describe_os_error, encoding_of
from lorebank_core.text import one_line
from lorebank_core.transfer.foreign import claude_code, context_bridge, copilot_memory, knowledge_graph
from lorebank_core.transfer.foreign.batch import ImportBatch
from lorebank_core.transfer.foreign.databases import SQLITE_HEADER, private_copy, tables_of
from lorebank_core.workspace.registry import ProjectRegistry

MAX_IMPORT_BYTES = 2 << 30
MAX_LINE_CHARACTERS = 16 << 20

_FORMATS = (
    "a Lorebank export, a ContextBridge or Copilot Memory database, a Claude Code memory folder, "
    "or the reference memory server's JSON Lines"
)
_SAMPLE_BYTES = 4096


@contextmanager
def open_import(path: Path, store: Store) -> Iterator[ImportBatch | Iterator[str]]:
    """Yields another product's items, or the lines of our own export. Either is read lazily."""
    try:
        with ExitStack() as stack:
            yield _contents(path, store, stack)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {describe_os_error(error)}.") from error


def _contents(path: Path, store: Store, stack: ExitStack) -> ImportBatch | Iterator[str]:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        if folders := claude_code.memory_folders(path.absolute()):
            return claude_code.read_memory_folders(folders, ProjectRegistry(store))
        raise InvalidInputError(
            f"{path} holds no Claude Code memory folder. Markdown needs no import: give the folder as DIR."
        )
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInputError(f"{path} is not a regular file. To read a pipe, give - as PATH.")
    if status.st_size > MAX_IMPORT_BYTES:
        raise InvalidInputError(f"{path} is over the limit of {MAX_IMPORT_BYTES >> 30} GiB. Split it.")
    with path.open("rb") as file:
        if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
            return _database_batch(path, store, stack)
    encoding = _encoding_of(path)
    first = list(islice(filter(str.strip, _text_lines(path, encoding)), 10))
    if first and "lorebank-export" in first[0][:200] and not first[0].lstrip().startswith("["):
        return _text_lines(path, encoding)
    if any(map(knowledge_graph.is_graph_line, first)) and first[0].strip() != "[":
        return knowledge_graph.read_graph(_text_lines(path, encoding))
    raise InvalidInputError(f"{path} {_cause_of_refusal(first)} Nothing was imported.")


def _cause_of_refusal(first_lines: list[str]) -> str:
    if not first_lines:
        return "is empty."
    start = first_lines[0].strip()
    try:
        value = json.loads(start)
    except (ValueError, RecursionError) as error:
        value = error
    if re.match(r"\[\s*([{\]]|$)", start):
        return "is a JSON array, not JSON Lines with one object on each line. `jq -c '.[]' FILE` makes them."
    if start == "{":
        return "is indented JSON, not JSON Lines with one object on each line. `jq -c . FILE` makes them."
    if isinstance(value, json.JSONDecodeError) and start.startswith("{"):
        return f"has broken JSON in its first line ({value.msg}, column {value.colno})."
    if isinstance(value, dict):
        if value.keys() & {"sessionId", "session_id", "payload"}:
            return "looks like a client's transcript. Use `lorebank conversation import`."
        if value.get("type") in ("project", "record", "snapshot", "revision"):
            return "is part of a Lorebank export, without its first line."
        if "entities" in value:
            return "has a whole graph in one object, and a line is needed for each entity and relation."
        return f"has JSON objects with the keys {one_line(', '.join(value), 100)}. It is not {_FORMATS}."
    if start.startswith(("#", "---")):
        return "looks like markdown, which needs no import: give its folder as DIR."
    return f"is not {_FORMATS}."


def _database_batch(path: Path, store: Store, stack: ExitStack) -> ImportBatch:
    connection = stack.enter_context(private_copy(path, store.folder))
    tables = tables_of(connection)
    if {"snapshots", "project_marks"} <= tables.keys():
        raise InvalidInputError(f"{path} is a Lorebank database. Use `lorebank restore`, or export from it.")
    if "source_file" in tables.get("chunks", ()):
        raise InvalidInputError(
            f"{path} is MemoryExchange's index, which holds nothing that its markdown does not. "
            "Give that folder with --source-path."
        )
    if context_bridge.is_context_bridge(tables):
        return context_bridge.read_context_bridge(connection, tables)
    if table := copilot_memory.memory_table(tables):
        return copilot_memory.read_copilot_memory(connection, tables, table)
    found = "; ".join(f"{name} ({', '.join(columns)})" for name, columns in tables.items())
    raise InvalidInputError(f"No table in {path} looks like memories. It has: {found[:500] or 'no tables'}.")


def _text_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            for line in iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InvalidInputError(
                        f"{path} has a line of over {MAX_LINE_CHARACTERS >> 20} Mi characters. "
                        "Nothing was imported."
                    )
                yield line
    except UnicodeError as error:
        raise InvalidInputError(f"{path} is not text in UTF-8 or UTF-16. Nothing was imported.") from error


def _encoding_of(path: Path) -> str:
    """Detects a file's encoding from its start, or else its non-ASCII lines. It may be too large to read."""
    with path.open("rb") as file:
        if b"\0" not in (sample := file.read(_SAMPLE_BYTES)):
            file.seek(0)
            lines = iter(partial(file.readline, MAX_LINE_CHARACTERS), b"")
            sample = b"".join(islice((line for line in lines if not line.isascii()), 20))
    return encoding_of(sample) or "utf-8"
