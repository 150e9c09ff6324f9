"""The two ways in which a client reaches Lorebank, and what each leads to."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import click
import httpx

from lorebank_cli import aliases
from lorebank_cli.options import given_flags, with_settings
from lorebank_core.errors import InvalidInputError, UnavailableError
from lorebank_core.settings import (
    ENV_PREFIX,
    Settings,
    checked_settings,
    config_path,
    read_config,
    secret_of,
    variable_of,
    without_secrets,
)
from lorebank_server.remote import endpoint, http_options, label_of, result_of, root_of


@dataclass(frozen=True)
class Address:
    url: str
    """Of /mcp, with its options."""
    token: str | None = None
    ca_file: Path | None = None

    @classmethod
    def of(cls, settings: Settings, url: str) -> "Address":
        token = secret_of(settings.token)
        return cls(str(endpoint(settings, url)), token, settings.ca_file)

    @property
    def label(self) -> str:
        return label_of(self.url)

    def ask(self, method: str, params: dict[str, Any], seconds: float) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        options = http_options(httpx.URL(self.url), self.token, self.ca_file)
        try:
            with httpx.Client(timeout=seconds, **options) as client:
                return result_of(client.post(self.url, json=message), self.label)
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"{self.label} does not answer ({error or 'time-out'}). Check that it is running"
                f"{', and give a private CA with --ca-file' * self.url.startswith('https')}."
            ) from error


@dataclass(frozen=True)
class Launch:
    command: str
    args: list[str]
    env: dict[str, str] = field(default_factory=dict)

    @property
    def program(self) -> str:
        return PureWindowsPath(self.command).stem.lower()

    def settings(self) -> Settings | None:
        """As a client would start it, without this shell's variables. None unless it runs here, natively."""
        if self.program != "lorebank":
            return None
        command = click.command(context_settings={"allow_extra_args": True})(with_settings()(lambda _: None))
        try:
            flags = given_flags(command.make_context("lorebank", aliases.translated(self.args)))
        except click.ClickException as error:
            raise InvalidInputError(f"Its arguments are wrong: {error.format_message()}") from error
        variables = {
            name: value for name in Settings.model_fields if (value := self.env.get(variable_of(name)))
        }
        config = Path(self.env.get(f"{ENV_PREFIX}CONFIG") or config_path())
        given = read_config(config) | aliases.fallbacks(flags, self.env) | variables | flags
        return checked_settings(given)


Connection = Address | Launch


def direct(connection: Connection) -> Connection:
    """For a bridge, the address behind it."""
    settings = connection.settings() if isinstance(connection, Launch) else None
    return Address.of(settings, settings.url) if settings and settings.url else connection


def store_of(connection: Connection) -> str:
    """Words that are the same for connections that share a store."""
    connection = direct(connection)
    if isinstance(connection, Address):
        return _server(connection.url)
    if settings := connection.settings():
        return f"the folder {settings.data_dir.resolve()}"
    line = "\0".join(connection.args)
    if url := re.search(r"https?://[^\0]+", line):
        return _server(url[0])
    if volume := re.search(r"([^\0=]+):/data\b", line):
        return f"the Docker volume {volume[1]}"
    return "the compose stack" if "compose" in connection.args else f"whatever {connection.command} starts"


def _server(url: str) -> str:
    origin = root_of(without_secrets(url))
    return f"the server at {origin.replace('//localhost', '//127.0.0.1')}"


def local_gateway(port: int) -> str | None:
    """ContextBridge has the same port and /health, but no /ready."""
    url = f"http://127.0.0.1:{port}"
    try:
        answer = httpx.get(f"{url}/ready", timeout=httpx.Timeout(5, connect=1), trust_env=False).json()
    except (httpx.HTTPError, ValueError):
        return None
    return url if isinstance(answer, dict) and "parts" in answer else None
