"""The messages between the resident and its clients. Each is JSON.

A client's first connection stands for its session, and brings it the log. Each further one carries a request
at a time, and closing it cancels that request.
"""

import json
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from lorebank_core.settings import Settings, checked_settings
from lorebank_server.messages import Message

VERSION = 2
"""A client that has outlived an upgrade starts the new code. Raise this to have it told to restart."""

PING = "ping"


def encode(message: Message) -> bytes:
    return json.dumps(message, default=_plain).encode()


def decode(body: bytearray) -> Any:
    return json.loads(body)


def settings_message(settings: Settings) -> Message:
    return {"values": dict(settings), "given": sorted(settings.model_fields_set)}


def settings_from(message: Message) -> Settings:
    return Settings.model_construct(set(message["given"]), **dict(checked_settings(message["values"])))


def _plain(value: SecretStr | Path) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
