"""Bringing a message of legacy SSE to its stream, which another gateway may hold."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import anyio.to_thread
import msgspec
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from lorebank_core.app.facade import Replicas
from lorebank_core.errors import UnavailableError
from lorebank_server.http.auth import principal_of

PATH = "/messages/"
_TOPIC = "sse"
_HEADERS = (b"content-type", b"user-agent")
_NOT_HERE = 404


class _Post(msgspec.Struct):
    """What the stream's gateway needs of a request. The token itself does not pass through Redis."""

    query: bytes
    headers: list[tuple[bytes, bytes]]
    body: bytes
    owner: str | None


class _Answer(msgspec.Struct):
    status: int = _NOT_HERE
    body: bytes = b""


class SseMessages:
    def __init__(self, transport: SseServerTransport, replicas: Replicas | None) -> None:
        self._transport = transport
        self._replicas = replicas

    def listen(self) -> None:
        """From now on, takes the messages that other gateways get for our streams."""
        loop = asyncio.get_running_loop()

        def hear(body: bytes, reply: Callable[[bytes | None], None]) -> None:
            if not loop.is_closed():
                asyncio.run_coroutine_threadsafe(self._take_over(body, reply), loop)

        if self._replicas:
            self._replicas.listen(_TOPIC, hear)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if self._replicas is None or request.method != "POST":
            await self._transport.handle_post_message(owned_by(owner_of(request), scope), receive, send)
            return
        headers = [(name, value) for name, value in scope["headers"] if name in _HEADERS]
        post = _Post(scope["query_string"], headers, await request.body(), owner_of(request))
        answer = await self._deliver(post)
        if answer.status == _NOT_HERE:
            try:
                theirs = await anyio.to_thread.run_sync(
                    self._replicas.ask, _TOPIC, msgspec.msgpack.encode(post)
                )
                answer = msgspec.msgpack.decode(theirs, type=_Answer) if theirs else answer
            except UnavailableError:
                answer = _Answer(503, b"The stream's gateway gave no answer, and may or may not have this.")
        await PlainTextResponse(answer.body, answer.status)(scope, receive, send)

    async def _take_over(self, body: bytes, reply: Callable[[bytes | None], None]) -> None:
        answer = await self._deliver(msgspec.msgpack.decode(body, type=_Post))
        with suppress(UnavailableError):  # The other gateway tells its client.
            await anyio.to_thread.run_sync(
                reply, None if answer.status == _NOT_HERE else msgspec.msgpack.encode(answer)
            )

    async def _deliver(self, post: _Post) -> _Answer:
        answer = _Answer()

        async def receive() -> Message:
            return {"type": "http.request", "body": post.body}

        async def send(message: Message) -> None:
            answer.status = message.get("status", answer.status)
            answer.body += message.get("body", b"")

        scope = {
            "type": "http",
            "method": "POST",
            "path": PATH,
            "query_string": post.query,
            "headers": post.headers,
        }
        try:
            await self._transport.handle_post_message(owned_by(post.owner, scope), receive, send)
        except (anyio.ClosedResourceError, anyio.BrokenResourceError):
            return _Answer(body=b"The stream has ended.")
        return answer


def owner_of(request: Request) -> str | None:
    principal = principal_of(request)
    return principal.key if principal.has_bearer else None


def owned_by(owner: str | None, scope: Scope) -> Scope:
    """Marks a request, so that the SDK takes messages for a stream only from the token that opened it."""
    if owner:
        scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=owner, scopes=[]))
    return scope
