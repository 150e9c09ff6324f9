"""The messages between the resident and its clients. Each is JSON.

A client's first connection stands for its session, and brings it the log. Each further one carries a request
at a time, and closing it cancels that request. Raise `local_service.VERSION` when a message changes.
"""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct
from pydantic import SecretStr

from lorebank_core.settings import Settings, checked_settings
from lorebank_server.messages import Message

PING = "ping"
REMEMBER_HOOK = "lorebank/remember-hook"
"""Has the resident answer a conversation's later hooks with this session's settings."""


class Opening(Struct):
    """What a client says of itself when its session begins. A path may not be UTF-8, so both are bytes."""

    settings: bytes
    folder: bytes
    keeps_current: bool
    covers_every_source: bool


def encode(message: Message) -> bytes:
    return json.dumps(message, default=_plain).encode()


def decode(body: bytearray) -> Any:
    return json.loads(body)


def encode_settings(settings: Settings) -> bytes:
    return encode({"values": dict(settings), "given": sorted(settings.model_fields_set)})


def decode_settings(body: bytes) -> Settings:
    message = json.loads(body)
    return Settings.model_construct(set(message["given"]), **dict(checked_settings(message["values"])))


def _plain(value: SecretStr | Path) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
