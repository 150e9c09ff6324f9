"""Streaming JSON and JSON Lines from files that may be huge, damaged or half written."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, cast

import ijson  # type: ignore[import-untyped]
import msgspec

from lorebank_core.conversations.transcripts.events import Events, NextRecord, Unreadable
from lorebank_core.conversations.transcripts.json_values import Record, value_at
from lorebank_core.errors import UnreadableFileError
from lorebank_core.system.giving_way import give_way

LONGEST_LINE_BYTES = 32 << 20
MOST_VALUES = 1_000_000
"""The most JSON values in a record. A 2-byte value may take 100 in memory, so length alone is no bound."""

_BOM = b"\xef\xbb\xbf"
_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff")
# Up to the next bracket or comma that is not in a string.
_UP_TO_VALUE = re.compile(rb'(?:[^"{\[,]++|"[^"\\]*+(?:\\.?[^"\\]*+)*+"?)*+.?', re.DOTALL)
_INDENTED_START = re.compile(rb'\s*\{\s*[\r\n]\s*"')
_SECOND_RECORD = re.compile(rb'\}[\r\n]+\{"')
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}

_Tokens = Iterator[tuple[str, Any]]


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Opens a file, unpacking it if need be. Opening and reading raise OSError or UnreadableFileError."""
    if not path.is_file():  # Opening a pipe would wait for a writer.
        raise UnreadableFileError("it is not a regular file")
    with path.open("rb") as file:
        if not _is_packed(path):
            if (start := file.read(len(_BOM))).startswith(_WIDE_BOMS):
                raise UnreadableFileError("it is in UTF-16 or UTF-32; save it as UTF-8")
            file.seek(len(_BOM) if start == _BOM else 0)
            yield file
            return
        import zstandard

        try:
            if path.suffix.lower() == ".gz":
                yield cast(BinaryIO, gzip.GzipFile(fileobj=file))
            else:
                stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                yield io.BufferedReader(cast(io.RawIOBase, stream))
        except (zstandard.ZstdError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise UnreadableFileError(f"it cannot be unpacked: {error}") from error


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() in (".zst", ".gz")


def is_one_document(path: Path) -> bool:
    """Whether a file is one JSON document, not JSON Lines. The suffix is not enough: tools that keep copies
    of transcripts give them all the same one."""
    with opened(path) as file:
        start = file.read(1 << 16)
    is_named_so = ".json" in map(str.lower, path.suffixes)
    return bool(_INDENTED_START.match(start)) or (is_named_so and not _SECOND_RECORD.search(start))


def decoded(text: bytes | str) -> Any:
    """Parses JSON. Returns None if the text is not JSON, or has too many values."""
    if len(text) > MOST_VALUES and _has_too_many_values(text):
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        # A client that cuts a text may leave half a character, which only this parser takes.
        with suppress(ValueError, RecursionError):
            return json.loads(text if isinstance(text, str) else text.decode(errors="replace"))
        return None


def _has_too_many_values(text: bytes | str) -> bool:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return any(islice(_UP_TO_VALUE.finditer(data), MOST_VALUES, None))


def raw_lines_in(path: Path, start: int = 0) -> Iterator[tuple[int, bytes | None]]:
    """Yields each line's offset and bytes, with its line ending. None stands for a line that is too long."""
    with opened(path) as file:
        offset = file.seek(start) if start else file.tell()
        # Latin-1 has a character for each byte, so this finds every kind of line end and keeps offsets true.
        with io.TextIOWrapper(file, "latin-1", newline="") as text:
            while line := text.readline(LONGEST_LINE_BYTES):
                give_way()
                size, rest = len(line), line
                while not rest.endswith(("\n", "\r")) and len(line) == LONGEST_LINE_BYTES and rest:
                    size += len(rest := text.readline(1 << 20))
                yield offset, line.encode("latin-1") if size == len(line) else None
                offset += size


def lines_in(path: Path, start: int = 0) -> Iterator[tuple[int, Record | None]]:
    """Each line's offset and record, or None for a damaged one. An unfinished last line is left for later."""
    for offset, line in raw_lines_in(path, start):
        if line is None:
            yield offset, None
        elif isinstance(record := decoded(line), dict):
            yield offset, record
        elif line.endswith((b"\n", b"\r")) and line.strip():
            yield offset, None


def first_record(path: Path) -> Record:
    """Returns a file's first record; empty if there is none, or it is damaged."""
    return next((record for _, record in lines_in(path)), None) or {}


def line_events(path: Path, start: int, events_of: Callable[[int, Record], Events]) -> Events:
    """Yields the events of an append-only JSON Lines file. `events_of` gets each offset and record."""
    is_packed = _is_packed(path)
    for offset, record in lines_in(path, start):
        yield NextRecord(None if is_packed else offset)
        yield from [Unreadable()] if record is None else events_of(offset, record)


def fields_in(path: Path) -> Record:
    """Returns the top-level string fields of a JSON file."""
    fields: Record = {}
    depth, key = 0, ""
    with opened(path) as file:
        try:
            for kind, value in _tokens(file):
                depth += _NESTING.get(kind, 0)
                if depth == 1 and kind == "map_key":
                    key = value
                elif depth == 1 and kind == "string" and len(fields) < 100:
                    fields[key] = value
        except (ijson.JSONError, UnicodeError):
            whole = small_json(path)
            return whole if isinstance(whole, dict) else fields
    return fields


def item_events(path: Path, key: str, events_of: Callable[[Record], Events]) -> Events:
    """Yields the events of the list under a top-level key of a JSON file, or of a file that is a list.

    Raises UnreadableFileError where the JSON breaks off, as it does while the client rewrites it.
    """
    for item in _items(path, key):
        give_way()
        yield NextRecord()
        yield from events_of(item) if isinstance(item, dict) else [Unreadable()]


def _items(path: Path, key: str) -> Iterator[Any]:
    count = 0
    with opened(path) as file:
        try:
            _enter_list(tokens := _tokens(file), key)
            while (first := next(tokens))[0] != "end_array":
                item = _value(first, tokens)
                count += 1
                yield item
        except (ijson.JSONError, UnicodeError) as error:
            whole = small_json(path)  # The streaming parser refuses half a character.
            items = value_at(whole, key) if key else whole
            if not isinstance(items, list):
                raise UnreadableFileError("its JSON is damaged or unfinished") from error
            yield from items[count:]


def _tokens(file: BinaryIO) -> _Tokens:
    return cast(_Tokens, ijson.basic_parse(file, use_float=True))


def _enter_list(tokens: _Tokens, key: str) -> None:
    depth, before = 0, ""
    for kind, value in tokens:
        if kind == "start_array" and ((depth, before) == (1, key) if key else depth == 0):
            return
        depth, before = depth + _NESTING.get(kind, 0), value if kind == "map_key" else ""
    raise UnreadableFileError(f"it has no list of {key or 'messages'}")


def _value(first: tuple[str, Any], tokens: _Tokens) -> Any:
    """Builds the JSON value that begins with the token `first`. Returns None if it is too large."""
    builder, depth, count, size = ijson.ObjectBuilder(), 0, 0, 0
    kind, value = first
    while True:
        count, size = count + 1, size + (len(value) if isinstance(value, str) else 0)
        if fits := count <= MOST_VALUES and size <= LONGEST_LINE_BYTES:
            builder.event(kind, value)
        if not (depth := depth + _NESTING.get(kind, 0)):
            return builder.value if fits else None
        kind, value = next(tokens)


def small_json(path: Path) -> Any:
    """Parses a small JSON file, such as one that says where a conversation was held. None if unreadable."""
    try:
        with opened(path) as file:
            return decoded(file.read(LONGEST_LINE_BYTES))
    except (OSError, UnreadableFileError):
        return None
