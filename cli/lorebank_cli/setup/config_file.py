"""Changing our own files: one setting in the config file, and the terminal's server."""

from collections.abc import Mapping

import tomlkit
from pydantic import SecretStr
from tomlkit.exceptions import TOMLKitError

from lorebank_cli.flag_groups import SERVER
from lorebank_cli.setup.text_files import Edit
from lorebank_cli.terminal_server import terminal_file, terminal_server
from lorebank_core.errors import InvalidInputError, UnreadableFileError
from lorebank_core.settings import Settings, checked_settings, config_path, secret_of
from lorebank_server.offer import tool_names


def store_setting(name: str, text: str | None) -> None:
    """Writes a setting to the config file, or removes it if `text` is None."""
    value = None if text is None else _checked(name, text)

    def rewrite(old: str) -> str:
        try:
            document = tomlkit.parse(old)
        except TOMLKitError as error:
            raise ValueError(error) from error
        spellings = [key for key in document if key.replace("-", "_") == name] or [name.replace("_", "-")]
        for key in spellings:
            if value is None:
                document.pop(key, None)
            else:
                document[key] = value
        return tomlkit.dumps(document)

    edits = [Edit(config_path(), rewrite, is_private=True, needs_backup=False)]
    if name in SERVER and (kept := terminal_server()):
        # The terminal's own file would beat this setting.
        edits += terminal_edits({} if name == "url" else {key: kept[key] for key in kept if key != name})
    try:
        for edit in edits:
            edit.apply()
    except UnreadableFileError as error:
        raise InvalidInputError(f"{edit.path} was left alone: {error}.") from error


def server_settings(settings: Settings) -> dict[str, str]:
    """The server that these settings name, as the terminal's file holds it."""
    values = {"url": settings.url, "token": secret_of(settings.token), "ca_file": settings.ca_file}
    return {name: str(value) for name, value in values.items() if value and settings.url}


def terminal_edits(server: Mapping[str, str]) -> list[Edit]:
    """What gives the terminal this server, or none. With /dev/null for a config file, no file is wanted."""
    if config_path().is_char_device():
        return []
    return [Edit(terminal_file(), lambda _: tomlkit.dumps(server), is_private=True, needs_backup=False)]


def _checked(name: str, text: str) -> object:
    """Validates a setting's text, and returns the value to write."""
    settings = checked_settings({name: text})
    if name == "toolsets":
        tool_names(settings.toolsets)
    if isinstance(getattr(settings, name), SecretStr):
        return text  # A dump would mask it.
    return settings.model_dump(mode="json")[name]
