"""The two ways in which a client reaches Lorebank, and what each leads to."""

import os
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from lorebank_cli import aliases
from lorebank_cli.main import stdio_flags
from lorebank_cli.options import deciding_where
from lorebank_cli.setup import variables
from lorebank_core.errors import InvalidInputError
from lorebank_core.settings import (
    Settings,
    flag_of,
    merge_settings,
    secret_of,
    without_secrets,
)
from lorebank_core.system.programs import find_program
from lorebank_server.gateway_address import endpoint, label_of, root_of, with_options
from lorebank_server.messages import Request
from lorebank_server.rpc_client import Transport, call_once

_PING_SECONDS = 5
_CAP = "max_reply_tokens"


@dataclass(frozen=True)
class Address:
    """A gateway that a client calls over HTTP."""

    url: str
    """The address of the gateway's /mcp endpoint, with its options."""
    token: str | None = None
    ca_file: Path | None = None

    @classmethod
    def of(cls, settings: Settings, url: str) -> "Address":
        token = secret_of(settings.token)
        return cls(endpoint(settings, url), token, settings.ca_file)

    @property
    def label(self) -> str:
        return label_of(self.url)

    def with_option(self, name: str, value: object) -> "Address":
        return replace(self, url=with_options(self.url, {name: value}))

    def with_reply_cap(self, tokens: int) -> "Address":
        return self.with_option(_CAP, tokens)

    def is_at(self, url: object) -> bool:
        """Whether an entry's address is this one, whatever cap either has."""
        try:
            return with_options(str(url), {_CAP: None}) == with_options(self.url, {_CAP: None})
        except InvalidInputError:
            return False

    def transport(self, seconds: float) -> Transport:
        from lorebank_server.http_client import HttpTransport  # The hook has no time to spare for it.

        return HttpTransport(self.url, self.token, self.ca_file, seconds)

    def ping(self) -> None:
        """Raises a LorebankError unless the gateway answers, and takes the token."""
        call_once(self.transport(_PING_SECONDS), Request("ping", {}))


@dataclass(frozen=True)
class Launch:
    """A command that a client starts, and talks to on stdio."""

    command: str
    args: list[str]
    env: dict[str, str] = field(default_factory=dict)
    inherits: bool = True
    """Whether the command also gets the environment variables of the client that starts it."""

    @property
    def program(self) -> str:
        return PureWindowsPath(self.command).stem.lower()

    def with_reply_cap(self, tokens: int) -> "Launch":
        return replace(self, args=[*self.args, flag_of(_CAP), str(tokens)])

    def has_arguments(self, args: object) -> bool:
        """Whether an entry's arguments are these, whatever cap either has."""
        return isinstance(args, list) and _without_cap(args) == _without_cap(self.args)

    def settings(self) -> Settings | None:
        """The command's settings as a client would start it, without this shell's variables. None unless
        the command runs natively on this machine."""
        if self.program != "lorebank":
            return None
        if (flags := stdio_flags(self.args)) is None:
            return None
        # DIR may be relative to the client's folder, or be a variable that only the client knows.
        flags = {name: value for name, value in deciding_where(flags).items() if name != "directory"}
        with variables.folders_as_in(self.env, inherits=self.inherits):
            return merge_settings(flags, self.env, aliases.fallbacks(flags, self.env))


Connection = Address | Launch


def own_program() -> str:
    """This program's full path, for desktop programs do not have the shell's PATH."""
    beside_python = find_program("lorebank", path=os.path.dirname(sys.executable))
    return os.path.abspath(beside_python or find_program("lorebank") or sys.argv[0])


def _without_cap(args: list[str]) -> list[str]:
    return [arg for at, arg in enumerate(args) if flag_of(_CAP) not in args[max(at - 1, 0) : at + 1]]


def direct(connection: Connection) -> Connection:
    """The connection itself or, for a bridge, the address behind it."""
    settings = connection.settings() if isinstance(connection, Launch) else None
    return Address.of(settings, settings.url) if settings and settings.url else connection


def store_of(connection: Connection) -> str:
    """Words that are the same for connections that share a store."""
    connection = direct(connection)
    if isinstance(connection, Address):
        return _server(connection.url)
    if settings := connection.settings():
        return local_store(settings)
    line = "\0".join(connection.args)
    if url := re.search(r"https?://[^\0]+", line):
        return _server(url[0])
    if volume := re.search(r"([^\0=]+):/data\b", line):
        return f"the Docker volume {volume[1]}"
    return "the compose stack" if "compose" in connection.args else f"whatever {connection.command} starts"


def local_store(settings: Settings) -> str:
    if settings.database_url:
        return f"the database {settings.store_label}"
    return f"the folder {settings.data_dir.resolve()}"


def _server(url: str) -> str:
    origin = root_of(without_secrets(url))
    return f"the server at {origin.replace('//localhost', '//127.0.0.1')}"


def local_gateway(port: int) -> str | None:
    """The address of a gateway on this machine, if one answers. ContextBridge has the same port and /health,
    but no /ready."""
    import httpx  # The hook has no time to spare for it.

    url = f"http://127.0.0.1:{port}"
    try:
        answer = httpx.get(f"{url}/ready", timeout=httpx.Timeout(5, connect=1), trust_env=False).json()
    except (httpx.HTTPError, ValueError):
        return None
    return url if isinstance(answer, dict) and "parts" in answer else None
