"""Calling a JSON API over HTTP: with retries, within its rate limits, and keeping its key out of messages."""

import contextlib
import random
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from lorebank_core.errors import InvalidInputError, UnavailableError
from lorebank_core.settings import spellings_of, without_secrets
from lorebank_core.text import one_line

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_FIRST_PAUSE_SECONDS = 0.2
_CONNECT_SECONDS = 10
_MAX_ATTEMPTS = 5
_MAX_RETRY_AFTER_SECONDS = 300


@dataclass(frozen=True)
class Service:
    """A service's address and key, the settings that they come from, and the error to raise when it fails."""

    name: str
    url: str
    url_setting: str
    key: str | None = field(repr=False)
    key_setting: str
    key_header: str
    failure: type[UnavailableError]
    api_version: str | None = None


class RejectionError(Exception):
    """The service finds fault with the request itself. For its caller to turn into one of our errors."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class WebApi:
    """The HTTP client for one Service. It retries transient failures, and honours Retry-After."""

    def __init__(self, service: Service) -> None:
        self.label = f"{service.name} at {without_secrets(service.url)}"
        self._service = service
        self._not_before = 0.0
        headers = {"Content-Type": "application/json"}
        if key := service.key:
            if not re.fullmatch("[ -~]+", key):
                raise InvalidInputError(
                    f"{spellings_of(service.key_setting)} has characters that no key has."
                )
            headers[service.key_header] = f"Bearer {key}" if service.key_header == "Authorization" else key
        self._client = httpx.Client(
            base_url=service.url,
            params={"api-version": service.api_version} if service.api_version else None,
            headers=headers,
            # Plain HTTP is for hosts on the local network, which no proxy knows.
            trust_env=service.url.startswith("https"),
        )

    def call(
        self, method: str, path: str, body: object = None, *, seconds: float, retries_500: bool = True
    ) -> Any:
        """Makes a request within `seconds`, and returns its decoded JSON. It must be safe to repeat.

        Raises RejectionError, or the service's kind of failure. Without `retries_500`, that is a rejection.
        """
        deadline = time.monotonic() + seconds
        problem = "is limiting our requests. Try again shortly"
        content = None if body is None else msgspec.json.encode(body)
        for attempt in range(_MAX_ATTEMPTS):
            pause = max(self._not_before - time.monotonic(), back_off(attempt))
            if time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
            try:
                response = self._send(method, path, content, deadline - time.monotonic())
            except httpx.ReadTimeout:
                problem = f"did not answer within {seconds:.0f} s. Try again shortly"
                break
            except httpx.HTTPError as error:
                reason = self.scrubbed(str(error)) or type(error).__name__
                setting = spellings_of(self._service.url_setting)
                problem = f"cannot be reached ({reason}). Check that it is running, and {setting}"
                if attempt > 0:
                    break
                continue
            status = response.status_code
            if status not in _TRANSIENT_STATUSES or (status == 500 and not retries_500):
                return self._decode(response)
            self._not_before = max(self._not_before, time.monotonic() + _retry_after(response))
            problem = f"is busy or failing ({self._error_detail(response)}). Try again shortly"
        raise self._service.failure(f"{self.label} {problem}.")

    def scrubbed(self, text: str) -> str:
        """Returns a text on one line and without our key: some services echo the key that they refuse."""
        if self._service.key:
            text = text.replace(self._service.key, "***")
        return one_line(text).rstrip(".")

    def close(self) -> None:
        self._client.close()

    def _send(self, method: str, path: str, content: bytes | None, seconds: float) -> httpx.Response:
        if self._client.is_closed:
            raise self._service.failure("Lorebank is shutting down.")
        timeout = httpx.Timeout(max(seconds, 1), connect=min(max(seconds, 1), _CONNECT_SECONDS))
        return self._client.request(method, path, content=content, timeout=timeout)

    def _decode(self, response: httpx.Response) -> Any:
        service = self._service
        if response.status_code in (401, 403):
            verb = "refuses our key. Check" if service.key else "needs a key. Set"
            raise service.failure(f"{self.label} {verb} {spellings_of(service.key_setting)}.")
        if not response.is_success:
            raise RejectionError(
                response.status_code, f"{self.label} answered {self._error_detail(response)}."
            )
        try:
            return msgspec.json.decode(response.content or b"null")
        except (msgspec.DecodeError, RecursionError) as error:
            raise service.failure(
                f"{self.label} does not answer in JSON. Check {spellings_of(service.url_setting)}."
            ) from error

    def _error_detail(self, response: httpx.Response) -> str:
        text = response.text or response.reason_phrase
        with contextlib.suppress(ValueError, KeyError, TypeError):
            text = str(response.json()["error"]["message"])
        return f"{response.status_code}: {self.scrubbed(text)}"


def back_off(attempt: int) -> float:
    """Returns the seconds to wait before an attempt: none before the first, then doubling, with jitter."""
    if attempt == 0:
        return 0.0
    return float(_FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(1, 1.5))


def _retry_after(response: httpx.Response) -> float:
    """Returns the seconds that a response asks us to wait, by the most exact of its headers."""
    text, seconds = response.headers.get("retry-after", ""), 0.0
    with contextlib.suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    with contextlib.suppress(ValueError):
        seconds = float(text)
    with contextlib.suppress(ValueError, KeyError):
        seconds = float(response.headers["retry-after-ms"]) / 1000
    return min(seconds, _MAX_RETRY_AFTER_SECONDS) if seconds > 0 else 0.0
