"""Messages between a stack's gateways. Redis passes them on, and keeps none."""

import logging
import queue
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any, cast

import msgspec
from redis import RedisError

from lorebank_core.errors import QueueUnavailableError
from lorebank_core.stack.connection import RedisConnection

log = logging.getLogger(__name__)

Reply = Callable[[bytes | None], None]
Listener = Callable[[bytes, Reply], None]

_POLL_SECONDS = 0.2
_PING_SECONDS = 5.0
_ANSWER_SECONDS = 5.0
_ANSWER = "answer"


class _Message(msgspec.Struct):
    sender: str
    topic: str
    body: bytes | None
    question: str = ""
    """The id of the question that this message asks or answers."""


class GatewayChannel:
    def __init__(self, connection: RedisConnection, store_id: str) -> None:
        self._redis = connection
        self._id = secrets.token_hex(8)
        self._everyone = connection.key("gateways", store_id)
        self._listeners: dict[str, Listener] = {}
        self._answers: dict[str, queue.SimpleQueue[bytes | None]] = {}
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="gateways", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def listen(self, topic: str, listener: Listener) -> None:
        """Registers a topic's listener. It is called on the channel's only thread, so it must not block."""
        self._listeners[topic] = listener

    def tell(self, topic: str, body: bytes) -> None:
        self._publish(self._everyone, _Message(self._id, topic, body))

    def ask(self, topic: str, body: bytes) -> bytes | None:
        """The first answer of another gateway. None if each of them has none."""
        question, deadline = secrets.token_hex(8), time.monotonic() + _ANSWER_SECONDS
        answers = self._answers[question] = queue.SimpleQueue[bytes | None]()
        try:
            for _ in range(self._publish(self._everyone, _Message(self._id, topic, body, question))):
                if (answer := answers.get(timeout=max(deadline - time.monotonic(), 0))) is not None:
                    return answer
        except queue.Empty as error:
            raise QueueUnavailableError("Another gateway does not answer.") from error
        finally:
            del self._answers[question]
        return None

    def _publish(self, channel: str, message: _Message) -> int:
        with self._redis.use() as redis:
            return redis.publish(channel, msgspec.msgpack.encode(message))

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._receive()
            except (RedisError, QueueUnavailableError) as error:
                log.debug("The other gateways cannot be heard: %s", error)  # `status` reports Redis.
                self._stopping.wait(_POLL_SECONDS)

    def _receive(self) -> None:
        with self._redis.connect() as client, cast(Any, client).pubsub() as subscription:
            subscription.subscribe(self._everyone, f"{self._everyone}:{self._id}")
            ping_at = time.monotonic() + _PING_SECONDS
            while not self._stopping.is_set():
                received = subscription.get_message(timeout=_POLL_SECONDS)
                if received and received["type"] == "message":
                    self._take(msgspec.msgpack.decode(received["data"], type=_Message))
                if time.monotonic() > ping_at:
                    subscription.ping()  # A connection that only listens would not notice its loss.
                    ping_at = time.monotonic() + _PING_SECONDS

    def _take(self, message: _Message) -> None:
        def reply(answer: bytes | None) -> None:
            if message.question:
                answering = _Message(self._id, _ANSWER, answer, message.question)
                self._publish(f"{self._everyone}:{message.sender}", answering)

        if message.topic == _ANSWER:
            if answers := self._answers.get(message.question):
                answers.put(message.body)
        elif message.sender != self._id and (listener := self._listeners.get(message.topic)):
            listener(message.body or b"", reply)
        else:
            reply(None)
