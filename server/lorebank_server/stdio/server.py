"""MCP's handshake, requests and notifications, in the protocols before and from 2026.

The SDK takes longer to import than some clients wait. `tests/server/test_stdio_protocol.py` holds our answers
to its own.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lorebank_core import __version__
from lorebank_server import messages, offer
from lorebank_server.client_folders import ROOTS_QUESTION
from lorebank_server.instructions import instructions_for
from lorebank_server.messages import Cancellation, Message, Request, RpcError, object_at, rpc_message
from lorebank_server.stdio.lines import Lines, Reply
from lorebank_server.stdio.relay import Relay

log = logging.getLogger(__name__)

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSIONS = ("2026-07-28",)

_PREFIX = "io.modelcontextprotocol/"
_SERVER = {"name": "lorebank", "version": __version__}
_NEVER_CACHED = {"cacheScope": "private", "ttlMs": 0}
_NOT_CACHEABLE = ("tools/call", "prompts/get")
_NEEDED_TEXT = {
    "initialize": "protocolVersion",
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
}
_THREADS_PER_TOOL = 8
_THREADS_PER_MONITOR = 256
_MOST_UNANSWERED = 10_000


class StdioServer:
    """Answers the handshake itself, and has the relay answer the rest, on threads."""

    def __init__(self, lines: Lines, relay: Relay) -> None:
        self._lines = lines
        self._relay = relay
        self._hello: Message | None = None
        self._roots_id = 0
        self._running: dict[object, Cancellation] = {}
        self._lock = threading.Lock()
        self._queues: dict[str, ThreadPoolExecutor] = {}

    def serve(self) -> None:
        """Serves until the input ends."""
        for message, reply in self._lines:
            if "method" in message and "id" in message:
                try:
                    self._take_request(message["id"], self._request(message), reply)
                except RpcError as error:
                    reply(messages.error_message(error, message["id"]))
                continue
            if "method" in message:
                self._take_notice(message["method"], object_at(message, "params"))
            elif message.get("id") == self._roots_id:
                self._relay.folders.take_roots(object_at(message, "result"))
            reply(None)
        with self._lock:
            for cancellation in self._running.values():
                cancellation.set()
        self._lines.flush()

    def _take_notice(self, method: str, params: Message) -> None:
        if method == "notifications/cancelled" and isinstance(params.get("requestId"), int | str):
            with self._lock:
                if cancellation := self._running.get(params["requestId"]):
                    cancellation.set()
        elif method in ("notifications/initialized", "notifications/roots/list_changed") and _offers_roots(
            object_at(self._hello or {}, "capabilities")
        ):
            self._roots_id += 1
            self._relay.folders.expect_roots()
            self._lines.send(rpc_message("roots/list", {}, self._roots_id))

    def _request(self, message: Message) -> Request:
        """Builds a Request. Each message says which protocol it uses, so a client may switch at any time."""
        method, params = message["method"], object_at(message, "params")
        meta = object_at(params, "_meta")
        is_stateless = method != "initialize" and messages.VERSION_KEY in meta
        if is_stateless:
            if (version := meta[messages.VERSION_KEY]) not in STATELESS_VERSIONS:
                versions = {"supported": STATELESS_VERSIONS, "requested": version}
                raise RpcError(messages.UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
            self._lines.version = version
            if not isinstance(meta.get(f"{_PREFIX}clientCapabilities"), dict):
                raise RpcError(messages.INVALID_PARAMS, f"Invalid request: no {_PREFIX}clientCapabilities")
            client, capabilities = (
                object_at(meta, _PREFIX + key) for key in ("clientInfo", "clientCapabilities")
            )
        else:
            client, capabilities = (
                object_at(self._hello or {}, key) for key in ("clientInfo", "capabilities")
            )
        needed = _NEEDED_TEXT.get(method)
        if (needed and not isinstance(params.get(needed), str)) or not isinstance(
            params.get("arguments"), dict | None
        ):
            raise RpcError(messages.INVALID_PARAMS, "Invalid request parameters")
        return Request(
            method,
            params,
            messages.client_name(str(client.get("name", ""))),
            _offers_roots(capabilities),
            is_stateless,
            report_progress=partial(self._report_progress, meta.get("progressToken")),
        )

    def _take_request(self, id_: object, request: Request, reply: Reply) -> None:
        if (result := self._own_result(request)) is not None:
            reply(_result_message(id_, request, result))
            return
        with self._lock:
            if len(self._running) >= _MOST_UNANSWERED:
                reason = f"{_MOST_UNANSWERED:,} of your calls are waiting. Try again after those."
                raise RpcError(messages.INTERNAL_ERROR, reason)
            self._running[id_] = request.cancellation
        self._queue_for(request).submit(self._answer, id_, request, reply)

    def _own_result(self, request: Request) -> Message | None:
        """Returns the result of a request that this server answers itself, or None if the relay must."""
        method, relay = request.method, self._relay
        if method == "initialize":
            self._hello, asked = request.params, request.params["protocolVersion"]
            self._lines.version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
            return {"protocolVersion": self._lines.version, "serverInfo": _SERVER, **self._described()}
        if method == "server/discover" and request.is_stateless:
            return {"supportedVersions": STATELESS_VERSIONS, **self._described()}
        if method == "ping" and not request.is_stateless:
            return {}
        if method not in relay.lists and method not in relay.methods:
            raise RpcError(messages.METHOD_NOT_FOUND, "Method not found", method)
        if self._hello is None and not request.is_stateless:
            raise RpcError(messages.INVALID_PARAMS, "Received request before initialization was complete")
        if method not in relay.methods:
            return relay.lists[method]
        return ROOTS_QUESTION if method == "tools/call" and relay.should_ask_for_roots(request) else None

    def _described(self) -> Message:
        tools = self._relay.tools
        capabilities: Message = {"tools": {"listChanged": False}}
        if self._relay.prompts:
            capabilities["prompts"] = {"listChanged": False}
        if offer.has_pages(tools):
            capabilities["resources"] = {"listChanged": False, "subscribe": False}
        return {"capabilities": capabilities, "instructions": instructions_for(tools)}

    def _queue_for(self, request: Request) -> ThreadPoolExecutor:
        """Returns a request's thread pool. Each tool has its own, so waiting writes hold up no search."""
        name = request.params["name"] if request.method == "tools/call" else ""
        name = name if name in offer.LISTINGS else request.method
        if name not in self._queues:
            self._queues[name] = ThreadPoolExecutor(
                _THREADS_PER_MONITOR if name in offer.MONITORS else _THREADS_PER_TOOL
            )
        return self._queues[name]

    def _answer(self, id_: object, request: Request, reply: Reply) -> None:
        answer = None
        try:
            if not request.cancellation.is_set():
                answer = _result_message(id_, request, self._relay.answer(request))
        except RpcError as error:
            answer = messages.error_message(error, id_)
        except Exception:  # Even after a fault of ours, the client must not be left waiting.
            log.exception("%s failed", request.method)
            fault = RpcError(messages.INTERNAL_ERROR, "Internal error. See the server's log.")
            answer = messages.error_message(fault, id_)
        with self._lock:
            if self._running.get(id_) is request.cancellation:
                del self._running[id_]
        reply(None if request.cancellation.is_set() else answer)

    def _report_progress(self, token: object, progress: float, total: float, message: str) -> None:
        if token is not None:
            params = {"progressToken": token, "progress": progress, "total": total, "message": message}
            self._lines.send(rpc_message("notifications/progress", params))


def _result_message(id_: object, request: Request, result: Message) -> Message:
    if request.is_stateless:
        hint = {} if request.method in _NOT_CACHEABLE else _NEVER_CACHED
        meta = object_at(result, "_meta") | {f"{_PREFIX}serverInfo": _SERVER}
        result = {"resultType": "complete", **hint, **result, "_meta": meta}
    return {"jsonrpc": "2.0", "id": id_, "result": result}


def _offers_roots(capabilities: Message) -> bool:
    return capabilities.get("roots") is not None
