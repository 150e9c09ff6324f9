"""The JSON-RPC client by which the bridge, the hook and `doctor` call another Lorebank.

It does without the MCP SDK, which is slow to import.
"""

import json
import re
import ssl
import subprocess
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path
from typing import Any, Protocol

import anyio.to_thread
import httpx

from lorebank_core import __version__
from lorebank_core.errors import InvalidInputError, RefusedError, UnavailableError
from lorebank_core.text import one_line
from lorebank_server.gateway_address import is_local, label_of

Message = dict[str, Any]

_PROTOCOL_VERSION = "2025-06-18"
_PROXY_FAILURES = (502, 503, 504)


class RemoteError(RefusedError):
    """The other side's own JSON-RPC error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotSentError(UnavailableError):
    """The request never left, so it is safe to repeat."""


class Transport(Protocol):
    """Carries one request to a server, and its answer back."""

    label: str

    async def exchange(self, request: Message, client: str | None) -> object:
        """The answer as JSON. `client` is the program on whose behalf the request is made."""

    async def aclose(self) -> None: ...


async def call(transport: Transport, method: str, params: Message, client: str | None = None) -> Any:
    """Sends one request, and returns its result. Raises a LorebankError."""
    answer: Any = await transport.exchange(_message(method, params, id_=1), client)
    try:
        if "error" not in answer:
            return answer["result"]
        code, message = int(answer["error"]["code"]), str(answer["error"]["message"])
    except (ValueError, KeyError, TypeError) as error:
        raise RefusedError(f"{transport.label} answered: {one_line(json.dumps(answer))}") from error
    raise RemoteError(code, message)


def call_once(transport: Transport, method: str, params: Message) -> Any:
    """As `call`, from code that is not asynchronous. It closes the transport."""

    async def call_and_close() -> Any:
        async with aclosing(transport):
            return await call(transport, method, params)

    try:
        return anyio.run(call_and_close)
    except NotSentError as error:
        raise UnavailableError(f"{error} Check that it is running.") from error


class HttpTransport:
    """Streamable HTTP to a gateway, which keeps no sessions, so that each request stands alone."""

    def __init__(
        self, url: httpx.URL, token: str | None, ca_file: Path | None, timeout: httpx.Timeout
    ) -> None:
        if token and not re.fullmatch(r"[!-~]+", token):
            raise InvalidInputError("LOREBANK_TOKEN has characters that no token has. Copy it again.")
        self.label = label_of(str(url))
        self._url = url
        headers = {"Accept": "application/json, text/event-stream"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._client = httpx.AsyncClient(
            headers=headers,
            verify=_tls_context(ca_file) if url.scheme == "https" else False,
            trust_env=not is_local(url),
            timeout=timeout,
            # On a connection kept from before a restart, nobody could tell whether a write had arrived.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    async def check_alive(self) -> None:
        health = self._url.copy_with(path=f"{self._url.path.removesuffix('/mcp')}/health", query=None)
        await self._send("GET", health)

    async def exchange(self, request: Message, client: str | None) -> object:
        headers = {"User-Agent": f"{re.sub('[^!-.0-~]+', '-', client)}/{__version__}"} if client else {}
        response = await self._send("POST", self._url, json=request, headers=headers)
        if response.status_code == 401:
            raise RefusedError(
                f"{self.label} needs a valid token. Set LOREBANK_TOKEN to one that is not revoked or expired."
            )
        try:
            return response.json()
        except ValueError as error:
            said = one_line(response.text) or response.reason_phrase
            raise RefusedError(f"{self.label} answered {response.status_code}: {said}") from error

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _send(self, verb: str, url: httpx.URL, **options: Any) -> httpx.Response:
        try:
            response = await self._client.request(verb, url, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise RefusedError(
                    f"{self.label} has a certificate that is not trusted ({error}). "
                    "Give its CA with --ca-file."
                ) from error
            raise NotSentError(f"{self.label} cannot be reached ({str(error) or 'time-out'}).") from error
        except httpx.HTTPError as error:
            raise UnavailableError(f"{self.label} did not answer ({type(error).__name__}).") from error
        if response.status_code in _PROXY_FAILURES:
            raise UnavailableError(f"{self.label} is down ({response.status_code}).")
        return response


class StdioTransport:
    """A server that is started for one request. It ends with its input, and so with this process."""

    def __init__(
        self, command: list[str], folder: str | None, environment: Mapping[str, str], client: str
    ) -> None:
        self.label = command[0]
        self._command = command
        self._folder = folder
        self._environment = environment
        self._client = client

    async def exchange(self, request: Message, client: str | None) -> object:
        try:
            return await anyio.to_thread.run_sync(self._start_and_ask, request, client or self._client)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"{self.label} did not start. Run `lorebank doctor`.") from error

    async def aclose(self) -> None:
        """Nothing waits for the server to end: its answer is all that the caller has time for."""

    def _start_and_ask(self, request: Message, client: str) -> object:
        process = subprocess.Popen(
            self._command,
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
            "clientInfo": {"name": client, "version": __version__},
        }
        answer = None
        for message in (
            _message("initialize", hello, id_=0),
            _message("notifications/initialized", {}),
            request,
        ):
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            if "id" in message:
                answer = json.loads(process.stdout.readline())
        return answer


def _message(method: str, params: Message, id_: int | None = None) -> Message:
    """A request, or without an id a notification."""
    message: Message = {"jsonrpc": "2.0", "method": method, "params": params}
    return message if id_ is None else message | {"id": id_}


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise InvalidInputError(f"--ca-file {ca_file} is no readable PEM certificate: {error}") from error
    return context
