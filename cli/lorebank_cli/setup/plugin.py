"""The Claude Code plugin beside `configure`. Where both have set Lorebank up, the plugin stands aside."""

from lorebank_cli.setup.clients import Client, known_clients
from lorebank_cli.setup.entries import NAME, configured
from lorebank_cli.setup.text_files import TextFile
from lorebank_core import jsonc
from lorebank_core.errors import UnreadableFileError

_CLIENT = "claude-code"


def has_plugin(client: Client) -> bool:
    if client.name != _CLIENT or client.hooks is None:
        return False
    try:
        enabled = jsonc.loads(TextFile.read(client.hooks).text).get("enabledPlugins") or {}
        return any(name.partition("@")[0] == NAME and is_on for name, is_on in enabled.items())
    except (UnreadableFileError, ValueError, AttributeError):
        return False  # `configure` reports that file when it comes to change it.


def should_stand_aside() -> bool:
    """Whether the user has an entry of their own, which has their settings."""
    client = next(each for each in known_clients() if each.name == _CLIENT)
    try:
        return configured(client, client.files[0]) is not None
    except UnreadableFileError:
        return False  # Then Claude Code cannot use it either.
