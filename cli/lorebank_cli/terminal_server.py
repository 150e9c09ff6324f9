"""The server that `configure --url` gave the clients, kept so that the terminal uses it too.

It is apart from the config file, which the servers that clients start read as well.
"""

from pathlib import Path
from typing import Any

from lorebank_cli.flag_groups import SERVER
from lorebank_core.settings import config_path, read_config
from lorebank_server.gateway_address import root_of


def terminal_file() -> Path:
    return config_path().with_name("lorebank-terminal.toml")


def terminal_server(named_url: str | None = None) -> dict[str, Any]:
    """Returns the saved server's settings; none if another server is named, which must not get the token."""
    kept = {name: value for name, value in read_config(terminal_file()).items() if name in SERVER}
    url = kept.get("url")
    return kept if url and _server_of(named_url or str(url)) == _server_of(str(url)) else {}


def _server_of(url: str) -> str:
    return root_of(url.partition("?")[0])
