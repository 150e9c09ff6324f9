"""Reading and editing Lorebank's entry in a client's list of servers."""

import contextlib
import json
import os
import re
import tomllib
from collections.abc import MutableMapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lorebank_cli.setup import variables
from lorebank_cli.setup.clients import Client
from lorebank_cli.setup.connections import Address, Connection, Launch
from lorebank_cli.setup.text_files import Edit, TextFile, backups_of
from lorebank_core import jsonc
from lorebank_core.errors import UnreadableFileError
from lorebank_core.settings import placeholder_for

NAME = "lorebank"
OUR_TOKEN = re.compile(r"lorebank_(?:owner_)?[0-9a-f]{48}")

_URL_KEYS = ("url", "serverUrl", "httpUrl")
_HEADER_KEYS = ("headers", "http_headers")
_STDIO_KEYS = ("command", "args", "env", "env_vars", "cwd")
_HTTP_KEYS = (*_URL_KEYS, *_HEADER_KEYS, "bearer_token_env_var", "env_http_headers")
_OUR_TABLE = re.compile(
    rf"(?:^\r?\n)?^\[mcp_servers\.{NAME}[].].*\n(?:(?:#.*\n)*+[^[#\r\n].*\n?)*", re.MULTILINE
)
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


def entry_edit(client: Client, path: Path, connection: Connection | None) -> Edit:
    """Returns the edit that writes our entry. Without a connection, it removes the entry."""

    def rewrite(text: str) -> str:
        old = _entry_in(client, path, text)
        new = None
        if connection:
            new = _new_entry(client, connection, old if isinstance(old, dict) else {})
        if new == old:
            return text
        if path.suffix == ".toml":
            return _edit_toml(text, client.servers_key, old, new)
        return _edit_json(text, client.servers_key, old, new)

    edit = Edit(path, rewrite, is_private=_may_hold_secret(connection))
    return edit if connection else replace(edit, for_backup=partial(_without_secrets, client, path))


def backup_edits(client: Client, path: Path) -> list[Edit]:
    """The edits that take our entry's secrets out of the backups of a client's file."""
    return [
        Edit(backup, partial(_without_secrets, client, path), needs_backup=False)
        for backup in backups_of(path)
    ]


def _without_secrets(client: Client, path: Path, text: str) -> str:
    """A text that a client's file has had, with our entry's token and keys blanked out."""
    # If it cannot be parsed, a token is still known by its form.
    with contextlib.suppress(ValueError, RecursionError, TypeError, AttributeError):
        entry = _entry_in(client, path, text) or {}
        secrets = [value for name, value in entry.get("env", {}).items() if name in variables.KEYS]
        secrets += [
            value
            for key in _HEADER_KEYS
            for name, value in entry.get(key, {}).items()
            if name.lower() == "authorization"
        ]
        for secret in secrets:
            if secret and not _VARIABLE.search(secret):
                for quoted in (json.dumps(secret), json.dumps(secret, ensure_ascii=False), f"'{secret}'"):
                    text = text.replace(quoted, '""')
    return OUR_TOKEN.sub("", text)


def _may_hold_secret(connection: Connection | None) -> bool:
    if isinstance(connection, Address):
        return bool(connection.token)
    return connection is not None and not connection.env.keys().isdisjoint(variables.KEYS)


def configured(client: Client, path: Path) -> Connection | None:
    """Returns the connection that a client's file has for Lorebank, if any. Raises UnreadableFileError."""
    try:
        entry = _entry_in(client, path, TextFile.read(path).text)
        if entry is None:
            return None
        url = next((entry[key] for key in _URL_KEYS if entry.get(key)), None)
        if url:
            headers = {
                name.lower(): value for key in _HEADER_KEYS for name, value in entry.get(key, {}).items()
            }
            token = _expand_variables(headers.get("authorization", "")).removeprefix("Bearer").strip()
            return Address(
                _expand_variables(url), token or os.environ.get(entry.get("bearer_token_env_var", ""))
            )
        return Launch(
            _expand_variables(entry["command"]),
            [_expand_variables(arg) for arg in entry.get("args", [])],
            _environment_of(entry),
            inherits=client.passes_on == "all",
        )
    except (ValueError, RecursionError) as error:
        raise UnreadableFileError(f"cannot be parsed: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UnreadableFileError(f"its entry {NAME!r} is neither a command nor an address") from error


def _environment_of(entry: dict[str, Any]) -> dict[str, str]:
    """The variables that an entry gives its server, if the client is started from this shell."""
    listed = {name: value for name, value in os.environ.items() if name in entry.get("env_vars", [])}
    given = {name: _expand_variables(value) for name, value in entry.get("env", {}).items()}
    return listed | {name: value for name, value in given.items() if value != placeholder_for(name)}


def _expand_variables(value: object) -> str:
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], match[2] or match[0]), str(value))


def _entry_in(client: Client, path: Path, text: str) -> Any:
    document = tomllib.loads(text) if path.suffix == ".toml" else jsonc.loads(text)
    servers = document.get(client.servers_key) if isinstance(document, dict) else []
    if not isinstance(servers, dict | None):
        raise ValueError(f"{client.servers_key} is not an object at the top level")
    return (servers or {}).get(NAME)


def _new_entry(client: Client, connection: Connection, old: dict[str, Any]) -> dict[str, Any]:
    """Builds the new entry from the old. What the user has added, such as approvals and variables, stays."""
    ours: dict[str, Any]
    if isinstance(connection, Address):
        ours = {"type": client.http_type, client.url_key or "": connection.url}
        if connection.token:
            ours[client.headers_key] = {"Authorization": f"Bearer {connection.token}"}
        outdated = set(_STDIO_KEYS)
        # A token is never carried over to another address.
        if not connection.is_at(old.get(client.url_key or "")):
            outdated.update(_HTTP_KEYS)
    else:
        env = dict(old["env"]) if isinstance(old.get("env"), dict) else {}
        if not connection.has_arguments(old.get("args")):
            env.pop("LOREBANK_TOKEN", None)
        ours = {"type": client.stdio_type, "command": connection.command, "args": connection.args}
        env |= connection.env
        if client.passes_on == "placeholders":
            env |= {name: placeholder_for(name) for name in variables.to_pass_on() if name not in env}
        ours["env"] = env or None
        if client.passes_on == "listed":
            # Every key is listed, so that one which is set only later arrives too.
            listed = old["env_vars"] if isinstance(old.get("env_vars"), list) else []
            wanted = dict.fromkeys([*variables.KEYS, *variables.to_pass_on()])
            ours["env_vars"] = [*listed, *(name for name in wanted if name not in listed)]
        outdated = set(_HTTP_KEYS)
    kept = {key: value for key, value in old.items() if key not in outdated and key not in ours}
    return {key: value for key, value in ours.items() if value is not None} | client.extras | kept


def _edit_json(text: str, servers_key: str, old: object, new: dict[str, Any] | None) -> str:
    path = [servers_key, NAME]
    if new is None:
        return jsonc.remove(text, path)
    if not isinstance(old, dict):
        return jsonc.put(text, path, new)
    for key, value in new.items():
        text = jsonc.put(text, [*path, key], value)
    for key in old.keys() - new.keys():
        text = jsonc.remove(text, [*path, key])
    return text


def _edit_toml(text: str, servers_key: str, old: object, new: dict[str, Any] | None) -> str:
    """Replaces the entry in a TOML text, by whole lines if that gives the right result.

    To tomlkit, a table owns the comments up to the next one's heading, which they are more likely to be
    about.
    """
    import tomlkit  # The hook, which only reads, has no time to spare for it.
    from tomlkit.exceptions import TOMLKitError

    expected = tomllib.loads(text)
    _edit_document(expected, servers_key, old, new)
    try:
        document = tomlkit.parse(text)
        _edit_document(document, servers_key, old, new)
    except TOMLKitError as error:
        raise ValueError(error) from error
    if new is None:
        by_lines = _OUR_TABLE.sub("", text)
    else:
        table = tomlkit.dumps({servers_key: {NAME: new}})
        by_lines = f"{text}\n{table}" if text else table
    for result in (by_lines, tomlkit.dumps(document)):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if {servers_key: {}} | tomllib.loads(result) == expected:
                return re.sub(r"\r?\n", "\r\n", result) if "\r\n" in text else result
    raise ValueError(f"{servers_key} is written in a form that cannot be edited safely")


def _edit_document(
    document: MutableMapping[str, Any], key: str, old: object, new: dict[str, Any] | None
) -> None:
    if key not in document:
        document[key] = {NAME: new}
    elif new is None:
        del document[key][NAME]
    elif isinstance(old, dict):
        for name in old.keys() - new.keys():
            del document[key][NAME][name]
        document[key][NAME].update({name: value for name, value in new.items() if old.get(name) != value})
    else:
        document[key][NAME] = new
