"""JSON-RPC, one message or batch to a line."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO

from lorebank_core.system.outlet import Outlet
from lorebank_server.framing import NO_REQUEST, batch_refusal, is_id, is_text, refusal_message
from lorebank_server.messages import PARSE_ERROR, VERSION_KEY, Message, RpcError, object_at

log = logging.getLogger(__name__)

Reply = Callable[[Message | None], None]
"""A callback to call once for each message: with its answer, or with None if it gets no answer."""

_NOT_JSON = RpcError(PARSE_ERROR, "Parse error: each line must be one JSON value")
_HALF_CHARACTER = RpcError(PARSE_ERROR, "Parse error: a text has half a character (a lone surrogate)")
_MOST_UNREAD_BYTES = 32 << 20
_READER_SECONDS = 60.0
_LAST_READ_SECONDS = 2.0


class Lines:
    """Reads well-formed messages, and answers the lines that are none. Any thread may send."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming = incoming
        self._outlet = Outlet(outgoing.fileno())
        self.version = ""
        """The protocol version that the client used last."""

    def __iter__(self) -> Iterator[tuple[Message, Reply]]:
        """Ends with the input, or when the client only asks and has stopped reading."""
        for line in self._incoming:
            if not self._outlet.drain(_READER_SECONDS, down_to=_MOST_UNREAD_BYTES):
                log.error("The client does not read its answers")
                return
            if line.strip():
                yield from self._messages_in(line.decode(errors="replace"))

    def send(self, message: Message | list[Message] | None) -> None:
        if message:
            line = json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
            self._outlet.put(line + b"\n")

    def flush(self) -> None:
        self._outlet.drain(_LAST_READ_SECONDS)

    def _messages_in(self, line: str) -> Iterator[tuple[Message, Reply]]:
        try:
            value = json.loads(line)
            messages = value if isinstance(value, list) else [value]
            may_have_halves = "\\ud" in line or "\\uD" in line
            are_whole = [
                not may_have_halves or is_text(json.dumps(each, ensure_ascii=False)) for each in messages
            ]
        except (ValueError, RecursionError):
            self.send(self._refusal(_NOT_JSON))
            return
        reply: Reply = self.send
        if isinstance(value, list):
            if error := batch_refusal(len(value), self.version):
                self.send(self._refusal(error))
                return
            reply = _Batch(len(value), self.send).add
        for message, is_whole in zip(messages, are_whole, strict=True):
            if error := _fault_of(message, is_whole):
                reply(self._refusal(error, message))
            elif isinstance(message.get("params"), dict | None):
                yield message, reply
            else:
                reply(None)  # A notification gets no reply, not even a faulty one.

    def _refusal(self, error: RpcError, message: object = None) -> Message:
        log.warning("%s", error)
        fields = message if isinstance(message, dict) else {}
        version = object_at(object_at(fields, "params"), "_meta").get(VERSION_KEY, self.version)
        return refusal_message(error, fields["id"] if is_id(fields.get("id")) else None, str(version))


class _Batch:
    """Collects the answers to a batch, and sends them together once every message is dealt with."""

    def __init__(self, size: int, send: Callable[[list[Message]], None]) -> None:
        self._size = size
        self._send = send
        self._lock = threading.Lock()
        self._answers: list[Message | None] = []

    def add(self, answer: Message | None) -> None:
        with self._lock:
            self._answers.append(answer)
            if len(self._answers) == self._size:
                self._send(list(filter(None, self._answers)))


def _fault_of(message: object, is_whole: bool) -> RpcError | None:
    if not isinstance(message, dict):
        return NO_REQUEST
    if "method" not in message and ("result" in message or "error" in message):
        return None
    if not is_whole:
        return _HALF_CHARACTER
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        return NO_REQUEST
    if "id" in message and not (is_id(message["id"]) and isinstance(message.get("params"), dict | None)):
        return NO_REQUEST
    return None
