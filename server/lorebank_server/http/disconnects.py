"""Cancelling a request whose client has gone. Without sessions, that is how a client cancels a call."""

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send


async def until_disconnect(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Runs an app for one request, and cancels it if the connection closes before the answer is whole."""
    has_body, is_answered = anyio.Event(), False

    async def receive_body() -> Message:
        if has_body.is_set():
            await anyio.sleep_forever()  # All that can still come is for `watch`.
        message = await receive()
        if not message.get("more_body"):
            has_body.set()
        return message

    async def send_answer(message: Message) -> None:
        nonlocal is_answered
        is_answered = message["type"] == "http.response.body" and not message.get("more_body")
        await send(message)

    async def watch() -> None:
        await has_body.wait()
        while (await receive())["type"] != "http.disconnect":
            pass
        if not is_answered:
            tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        await app(scope, receive_body, send_answer)
        tasks.cancel_scope.cancel()
