"""Taking values out of a client's JSON, which may be of any shape."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from lorebank_core.values.conversations import LATEST_TIME

Record = dict[str, Any]


def value_at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *keys: str) -> str:
    found = value_at(value, *keys)
    return found if isinstance(found, str) else ""


def records_at(value: object, *keys: str) -> list[Record]:
    found = value_at(value, *keys)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def time_at(value: object, *keys: str) -> float:
    """Seconds since 1970, from ISO 8601 or milliseconds. 0 for anything else."""
    found, seconds = value_at(value, *keys), 0.0
    with suppress(ValueError, OverflowError):
        if isinstance(found, str):
            moment = datetime.fromisoformat(found)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        elif isinstance(found, int | float):
            seconds = found / 1000
    return seconds if 0 < seconds < LATEST_TIME else 0.0


def texts_in(content: object) -> list[str]:
    """Returns the texts in a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return [content]
    return [
        text for part in records_at(content) if (text := text_at(part, "text")) and not part.get("thought")
    ]


def strings_at(value: object, *keys: str) -> list[str]:
    """Returns the non-empty strings under these keys, where the value is one string or a list."""
    found = value_at(value, *keys)
    return [
        each for each in (found if isinstance(found, list) else [found]) if each and isinstance(each, str)
    ]
