"""Recognising what a path to be imported holds."""

import codecs
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lorebank_core.errors import InvalidInputError
from lorebank_core.files.reading import encoding_by_mark, explain
from lorebank_core.records.log import RecordLog
from lorebank_core.transfer.importing import import_export


def import_path(log: RecordLog, path: Path) -> Counter[str]:
    lines = text_lines(path)
    if "lorebank-export" not in next(filter(str.strip, lines), "")[:200]:
        raise InvalidInputError(f"{path} is not a Lorebank export.")
    return import_export(log, text_lines(path))


def text_lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            encoding = encoding_by_mark(file.read(len(codecs.BOM_UTF32))) or "utf-8"
        with path.open(encoding=encoding) as file:
            yield from file
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {explain(error)}.") from error
    except UnicodeError as error:
        raise InvalidInputError(f"{path} is not text in UTF-8 or UTF-16. Nothing was imported.") from error
