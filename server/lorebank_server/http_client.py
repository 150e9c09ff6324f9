"""Streamable HTTP to a gateway, which keeps no sessions, so that each request stands alone."""

import json
import re
import ssl
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from lorebank_core import __version__
from lorebank_core.errors import InvalidInputError, RefusedError, UnavailableError
from lorebank_core.system.local_socket import shut_down
from lorebank_core.system.owner_secret import FINGERPRINT_HEADER, PREFIX
from lorebank_core.text import one_line
from lorebank_server.gateway_address import NOT_BEGUN_HEADER, SIGN_IN_LINK_PATH, is_local, label_of
from lorebank_server.messages import Cancellation, Request, rpc_message
from lorebank_server.rpc_client import NotSentError, Transport

_CONNECT_SECONDS = 5
_FAILURES = (500, 502, 503, 504)
"""A gateway that is stopping answers 500 to the calls that it cuts off, and a proxy gives the others."""


class HttpTransport(Transport):
    def __init__(self, url: str, token: str | None, ca_file: Path | None, seconds: float) -> None:
        if token and not re.fullmatch(r"[!-~]+", token):
            raise InvalidInputError("LOREBANK_TOKEN has characters that no token has. Copy it again.")
        self.label = label_of(url)
        self._if_refused = (
            "The owner's secret has changed: run `lorebank configure` again."
            if token and token.startswith(PREFIX)
            else "Set LOREBANK_TOKEN to one that is not revoked or expired."
        )
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidInputError(f"--url cannot be used: {error}.") from error
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._client = httpx.Client(
            headers=headers,
            verify=_tls_context(ca_file) if self._url.scheme == "https" else False,
            trust_env=not is_local(url),
            timeout=httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            # On a connection kept from before a restart, nobody could tell whether a write had arrived.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def check_alive(self) -> None:
        self._send("GET", self._at("/health"), Cancellation())

    def owner_fingerprint(self) -> str | None:
        found: str | None = self._send("GET", self._at("/health"), Cancellation()).headers.get(
            FINGERPRINT_HEADER
        )
        return found

    def sign_in_link(self) -> str:
        """An address that signs one browser in to the dashboard, as this token."""
        answer = self._json(self._send("POST", self._at(SIGN_IN_LINK_PATH), Cancellation()))
        if not (isinstance(answer, dict) and isinstance(path := answer.get("path"), str)):
            raise RefusedError(f"{self.label} gave no link: {one_line(str(answer))}")
        return f"{self._at('/')}{path.lstrip('/')}"

    def exchange(self, request: Request) -> object:
        client = re.sub("[^!-.0-~]+", "-", request.client)
        body = json.dumps(rpc_message(request.method, request.params, 1), ensure_ascii=False)
        response = self._send(
            "POST",
            self._url,
            request.cancellation,
            content=body.encode(errors="replace"),
            headers={"User-Agent": f"{client}/{__version__}"} if client else {},
        )
        return self._json(response)

    def _at(self, path: str) -> httpx.URL:
        return self._url.copy_with(path=self._url.path.removesuffix("/mcp") + path, query=None)

    def _json(self, response: httpx.Response) -> object:
        if response.status_code == 401:
            raise RefusedError(f"{self.label} needs a valid token. {self._if_refused}")
        try:
            return response.json()
        except ValueError as error:
            said = one_line(response.text) or response.reason_phrase
            raise RefusedError(f"{self.label} answered {response.status_code}: {said}") from error

    def _send(self, verb: str, url: httpx.URL, cancellation: Cancellation, **options: Any) -> httpx.Response:
        def trace(event: str, info: dict[str, Any]) -> None:
            """Lets a cancellation end the connection, which is how the gateway hears of it."""
            if event.endswith("connect_tcp.complete"):
                # A copy, since TLS takes the original over.
                connection = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
                stack.enter_context(cancellation.calling(lambda: shut_down(connection)))

        try:
            with ExitStack() as stack:
                response = self._client.request(verb, url, extensions={"trace": trace}, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if _is_distrust(error):
                raise RefusedError(
                    f"{self.label} has a certificate that is not trusted ({error}). "
                    "Give its CA with --ca-file."
                ) from error
            raise NotSentError(f"{self.label} cannot be reached ({str(error) or 'time-out'}).") from error
        except httpx.HTTPError as error:
            raise UnavailableError(f"{self.label} did not answer ({type(error).__name__}).") from error
        if response.status_code == 503 and NOT_BEGUN_HEADER in response.headers:
            raise NotSentError(f"{self.label} cannot reach its database.")
        if response.status_code in _FAILURES:
            raise UnavailableError(f"{self.label} is down ({response.status_code}).")
        return response


def _is_distrust(error: BaseException | None) -> bool:
    """Whether an error goes back to a certificate that could not be verified."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError as error:
        raise InvalidInputError(f"--ca-file {ca_file} is no readable PEM certificate: {error}") from error
    return context
