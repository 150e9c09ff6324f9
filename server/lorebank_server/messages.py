"""MCP's requests and results as plain values, whatever carries them. The SDK's types are slow to import."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lorebank_core.errors import RefusedError
from lorebank_core.text import one_line

TERMINAL_SEARCH = "lorebank/search"
"""The name of the terminal's search tool, which appears in no tool list and only reads."""

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
"""The `_meta` key under which each request gives its protocol version, from the 2026 protocol on."""

PENDING_KEY = "lorebank/pending"
"""The key in a result's `_meta` for the codes of what is behind or down, for programs that would wait."""

Message = dict[str, Any]

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR, UNSUPPORTED_VERSION = -32602, -32603, -32022


class RpcError(RefusedError):
    """A JSON-RPC error: ours to send, or the other side's."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class Cancellation:
    """Set when nobody waits for a request's answer any more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_set = False
        self._interrupt: Callable[[], object] | None = None

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        with self._lock:
            self._is_set = True
            if self._interrupt:
                self._interrupt()

    @contextmanager
    def calling(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """A block that waits for something, which `interrupt` cuts short."""
        with self._lock:
            self._interrupt = interrupt
            if self._is_set:
                interrupt()
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = None


@dataclass(frozen=True)
class Request:
    """One request, with what is known of the client that makes it."""

    method: str
    params: Message
    client: str = ""
    offers_roots: bool = False
    is_stateless: bool = False
    """Whether the request uses the protocol from 2026 on: no handshake, and a server cannot ask questions."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    report_progress: Callable[[float, float, str], None] = lambda *_: None

    @property
    def meta(self) -> Message:
        return object_at(self.params, "_meta")


def object_at(message: Message, key: str) -> Message:
    """A member that should be an object. Anything else counts as an empty one."""
    value = message.get(key)
    return value if isinstance(value, dict) else {}


def client_name(given: str) -> str:
    return one_line(given, 60).encode(errors="replace").decode()


def rpc_message(method: str, params: Message, id_: int | str | None = None) -> Message:
    """A request, or without an id a notification."""
    message: Message = {"jsonrpc": "2.0", "method": method, "params": params}
    return message if id_ is None else message | {"id": id_}


def error_message(error: RpcError, id_: object = None) -> Message:
    data = {} if error.data is None else {"data": error.data}
    return {"jsonrpc": "2.0", "id": id_, "error": {"code": error.code, "message": str(error), **data}}


def tool_result(
    text: str,
    notices: Sequence[str] = (),
    *,
    is_error: bool = False,
    is_structured: bool = False,
    pending: Sequence[str] = (),
) -> Message:
    texts = [text, "\n".join(notices)] if notices else [text]
    result = {"content": [{"type": "text", "text": text} for text in texts], "isError": is_error}
    if pending:
        result["_meta"] = {PENDING_KEY: list(pending)}
    if is_structured:
        # Given this, some clients drop the text blocks.
        result["structuredContent"] = dict(zip(("result", "notices"), texts, strict=False))
    return result
