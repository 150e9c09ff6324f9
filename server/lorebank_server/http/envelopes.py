"""What the specification asks of a posted body, and the SDK leaves out: batches, and the rules for ids."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

import anyio
import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from lorebank_core.text import one_line
from lorebank_server.framing import (
    BATCHING_VERSION,
    NO_REQUEST,
    batch_refusal,
    in_version,
    is_id,
    refusal_message,
)
from lorebank_server.http.auth import MAX_BODY_BYTES
from lorebank_server.http.disconnects import until_disconnect
from lorebank_server.messages import INVALID_REQUEST, Message, RpcError, error_message

_JSON = "application/json"


class _Envelope(msgspec.Struct):
    id: object = msgspec.UNSET
    method: object = None

    @property
    def has_faulty_id(self) -> bool:
        """Whether a request's id is invalid. The SDK would see a notification, and the client would hang."""
        return self.method is not None and self.id is not msgspec.UNSET and not is_id(self.id)


@dataclass
class _Answer:
    """A response that is kept instead of sent."""

    status: int = 0
    is_json: bool = False
    body: bytearray = field(default_factory=bytearray)

    async def take(self, event: Event) -> None:
        if event["type"] == "http.response.start":
            self.status = event["status"]
            self.is_json = _is_json(Headers(raw=event["headers"]))
        self.body += event.get("body", b"")


class Envelopes:
    """Stands before a transport of the SDK, and passes on one message at a time."""

    def __init__(self, transport: ASGIApp) -> None:
        self._transport = transport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await until_disconnect(self._handle, scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, body = Request(scope, receive), bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    break  # The transport refuses it.
        except ClientDisconnect:
            return
        version = request.headers.get("mcp-protocol-version", BATCHING_VERSION)
        posted = _decoded(body) if request.method == "POST" and _is_json(request.headers) else None
        response: ASGIApp
        if isinstance(posted, list):
            response = await _answer_batch(scope, posted, version)
        elif posted and posted.has_faulty_id:
            response = JSONResponse(refusal_message(NO_REQUEST, None, version), 400)
        else:
            response = partial(self._pass_on, version)
        await response(scope, _replaying(bytes(body)), send)

    async def _pass_on(self, version: str, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _Answer()

        async def send_unless_refusal(event: Event) -> None:
            is_refusal = event.get("status") == 400 and _is_json(Headers(raw=event["headers"]))
            await (refusal.take if is_refusal or refusal.status else send)(event)

        await self._transport(scope, receive, send_unless_refusal)
        if refusal.status:
            await JSONResponse(in_version(msgspec.json.decode(refusal.body), version), 400)(
                scope, receive, send
            )


async def _answer_batch(scope: Scope, messages: list[msgspec.Raw], version: str) -> Response:
    if error := batch_refusal(len(messages), version):
        return JSONResponse(refusal_message(error, None, version), 400)
    answers = await asyncio.gather(*(_answer_part(scope, bytes(each)) for each in messages))
    return JSONResponse(list(filter(None, answers))) if any(answers) else Response(status_code=202)


async def _answer_part(scope: Scope, body: bytes) -> Message | None:
    """Answers one message of a batch as a request to the whole gateway, so the rate limit counts it."""
    if not isinstance(envelope := _decoded(body), _Envelope):
        return error_message(NO_REQUEST)
    headers = [each for each in scope["headers"] if each[0] != b"content-length"]
    root = scope.get("app_root_path", scope["root_path"])  # As it was before any route was mounted.
    answer = _Answer()
    await scope["app"](
        {**scope, "headers": headers, "root_path": root, "state": {}}, _replaying(body), answer.take
    )
    id_ = envelope.id if is_id(envelope.id) else None
    if answer.status == 202 or (envelope.id is msgspec.UNSET and isinstance(envelope.method, str)):
        return None
    if answer.is_json:
        message: Message = msgspec.json.decode(answer.body)
        return message | {"id": id_}
    return error_message(RpcError(INVALID_REQUEST, one_line(answer.body.decode(errors="replace"))), id_)


def _decoded(body: bytes | bytearray) -> _Envelope | list[msgspec.Raw] | None:
    try:
        posted: _Envelope | list[msgspec.Raw] = msgspec.json.decode(body, type=_Envelope | list[msgspec.Raw])
    except (ValueError, RecursionError):
        return None
    return posted


def _is_json(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith(_JSON)


def _replaying(body: bytes) -> Receive:
    unread = [body]

    async def receive() -> Event:
        if not unread:
            await anyio.sleep_forever()
        return {"type": "http.request", "body": unread.pop()}

    return receive
