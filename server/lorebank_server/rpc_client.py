"""The JSON-RPC client by which the relay, the hook and `doctor` call another Lorebank."""

import json
import subprocess
import time
from collections.abc import Mapping
from typing import Any, Protocol

import msgspec

from lorebank_core import __version__
from lorebank_core.errors import CancelledError, RefusedError, UnavailableError
from lorebank_core.system.programs import find_program
from lorebank_core.text import one_line
from lorebank_core.values.client_folder import META_KEY, ClientFolder
from lorebank_server.messages import Message, Request, RpcError, rpc_message

_PROTOCOL_VERSION = "2025-06-18"
_RESTART_SECONDS = 15.0
_LONGEST_PAUSE_SECONDS = 0.25


class NotSentError(UnavailableError):
    """The request never left or was never begun, so it is safe to repeat."""


class Transport(Protocol):
    """Carries requests to a server, and their answers back. Methods raise a LorebankError."""

    label: str
    remedy: str = "Check that it is running."

    def exchange(self, request: Request) -> object:
        """Sends a request, and returns the answer as decoded JSON."""

    def check_alive(self) -> None:
        """Has the server answer something that is safe to repeat."""
        return


def call(transport: Transport, request: Request) -> Message:
    """Sends one request, and returns its result. Raises a LorebankError."""
    answer: Any = transport.exchange(request)
    try:
        if "error" not in answer:
            return dict(answer["result"])
        code, message = int(answer["error"]["code"]), str(answer["error"]["message"])
    except (ValueError, KeyError, TypeError) as error:
        raise RefusedError(f"{transport.label} answered: {one_line(json.dumps(answer))}") from error
    raise RpcError(code, message)


def call_once(transport: Transport, request: Request) -> Message:
    """Like `call`, for callers that will not retry: a request that was not sent raises UnavailableError."""
    try:
        return call(transport, request)
    except NotSentError as error:
        raise UnavailableError(f"{error} {transport.remedy}") from error


def call_patiently(transport: Transport, request: Request, *, may_repeat: bool) -> Message:
    """Waits out a restart. What may not be repeated is sent once, right after a sign of life."""
    first_failure = None
    while not request.cancellation.is_set():
        is_sent = False
        try:
            if not may_repeat:
                transport.check_alive()
            is_sent = True
            return call(transport, request)
        except UnavailableError as error:
            if is_sent and not may_repeat and not isinstance(error, NotSentError):
                raise UnavailableError(
                    f"{error} The write may or may not have been saved, and was not repeated. "
                    "Look for it before you try again."
                ) from error
            first_failure = first_failure or time.monotonic()
            if time.monotonic() - first_failure > _RESTART_SECONDS:
                raise UnavailableError(f"{error} Nothing was changed. {transport.remedy}") from error
            time.sleep(min(time.monotonic() - first_failure, _LONGEST_PAUSE_SECONDS))
    raise CancelledError("The call was cancelled.")


def with_folder(params: Message, folder: ClientFolder | None) -> Message:
    return params | {"_meta": {META_KEY: msgspec.to_builtins(folder)}} if folder else params


class StdioTransport(Transport):
    """A server that is started for one request. It ends with its input, and so with this process."""

    def __init__(self, command: list[str], folder: str | None, environment: Mapping[str, str]) -> None:
        self.label = command[0]
        self._command = command
        self._folder = folder
        self._environment = environment

    def exchange(self, request: Request) -> object:
        try:
            return self._start_and_ask(request)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"{self.label} did not start. Run `lorebank doctor`.") from error

    def _start_and_ask(self, request: Request) -> object:
        name, *arguments = self._command
        if not (program := find_program(name, self._environment.get("PATH"))):
            raise FileNotFoundError(name)
        process = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Whoever started us would wait for anything that still holds our own streams.
            stderr=subprocess.DEVNULL,
            cwd=self._folder,
            env=self._environment,
        )
        assert process.stdin
        assert process.stdout
        hello = {
            "protocolVersion": _PROTOCOL_VERSION,
            "capabilities": {},
            "clientInfo": {"name": request.client, "version": __version__},
        }
        answer = None
        for message in (
            rpc_message("initialize", hello, id_=0),
            rpc_message("notifications/initialized", {}),
            rpc_message(request.method, request.params, id_=1),
        ):
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            if "id" in message:
                answer = json.loads(process.stdout.readline())
        return answer
